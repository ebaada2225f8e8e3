"""Among the sections of a result that match the query, let the one that visitors read best lead."""

import numpy as np

from geniusfilter.ingest.sections import get_section_name
from geniusfilter.search.highlighting.excerpts import Excerpt
from geniusfilter.search.ranking.dwell_statistics import DwellStatistics
from tracker.bulk_visits import compute_section_key

# Converts a section's mean feedback score to the scale of passage scores, on which the best BM25 score is 1.
SECTION_FEEDBACK_WEIGHT = 0.5


def rerank_excerpts(
    page_id: int, excerpts: list[Excerpt], statistics: DwellStatistics | None
) -> list[Excerpt]:
    """Return the page's `excerpts`, with another one first if its feedback outweighs the first's margin."""
    if len(excerpts) < 2 or not statistics or not (scores_by_key := statistics.get_section_scores(page_id)):
        return excerpts
    passages = (excerpt.passage for excerpt in excerpts)
    names = (
        get_section_name(passage.section_title, passage.anchor, passage.page_number) for passage in passages
    )
    scores = SECTION_FEEDBACK_WEIGHT * np.array(
        [scores_by_key.get(compute_section_key(name), 0) for name in names]
    )
    scores[0] += excerpts[0].margin
    if not (best := int(scores.argmax())):
        return excerpts
    promoted = excerpts[best]._replace(margin=float(scores[best] - scores[0]))
    return [promoted, *excerpts[:best], *excerpts[best + 1 :]]
