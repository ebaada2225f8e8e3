"""Find the pages that most visitors leave quickly, however they reached them."""

import numpy as np

from clustering import snapshot_cache
from tracker import counters, feedback

MIN_VISITORS = 5
MIN_BOUNCE_RATIO = 0.7
MAX_PAGES = 50


def find_high_bounce_pages() -> list[dict[str, float]]:
    """Return the pages in descending order of bounces. This scans every visit, so run it as a job."""
    rows = feedback.load_page_feedback()
    is_live = snapshot_cache.get_published_snapshot().is_live
    is_bounce = rows.longest_seconds * 1000 < counters.LONG_DWELL_MS
    visitor_counts = np.bincount(rows.page, rows.weight, len(is_live))
    bounce_counts = np.bincount(rows.page, rows.weight * is_bounce, len(is_live))
    page_ids = np.flatnonzero(
        is_live & (visitor_counts >= MIN_VISITORS) & (bounce_counts >= MIN_BOUNCE_RATIO * visitor_counts)
    )
    results = []
    for page_id in page_ids[np.argsort(-bounce_counts[page_ids], kind="stable")[:MAX_PAGES]].tolist():
        is_page = rows.page == page_id
        # These keys are stored, in the result of the job.
        results.append(
            {
                "id": page_id,
                "readers": int(visitor_counts[page_id]),
                "left": int(bounce_counts[page_id]),
                "median": float(
                    np.median(np.repeat(rows.longest_seconds[is_page], rows.visitor_count[is_page]))
                ),
            }
        )
    return results
