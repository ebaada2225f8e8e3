"""Translation groups on debian-handbook, which has one directory for each language.

    python -m benchmarks.translations HTML_DIRECTORY

It adds and clusters the pages in the installation that GENIUSFILTER_DATA_DIR names, preferably a new one.
Files with the same name are translations of each other, and en-US has the originals.
"""

import argparse
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import django
import numpy as np

from benchmarks.measure import PROJECT_ROOT

ORIGINAL_DIRECTORY = "en-US"
QUERY = "apt pinning"


def measure_groups(ids_by_path: dict[tuple[str, str], int]) -> None:
    from clustering.snapshot_cache import get_published_snapshot

    snapshot = get_published_snapshot()
    pairs = [
        (page_id, ids_by_path[ORIGINAL_DIRECTORY, name])
        for (directory, name), page_id in ids_by_path.items()
        if directory != ORIGINAL_DIRECTORY
    ]
    topic_ids = snapshot.topic_by_page[np.array(pairs)]
    shared_count = np.count_nonzero((topic_ids[:, 0] == topic_ids[:, 1]) & (topic_ids[:, 0] >= 0))
    print(f"Translations in their original's deepest topic: {shared_count} of {len(pairs)}")
    names = {page_id: name for (_, name), page_id in ids_by_path.items()}
    groups = snapshot.translations
    members = zip(groups.page_ids.tolist(), groups.original_ids.tolist(), strict=True)
    print(
        f"Pages in a wrong group: {sum(names.get(page_id) != names.get(other) for page_id, other in members)}"
    )
    print("Topics:", ", ".join(f"{topic.name} ({topic.count})" for topic in snapshot.get_children(None)))


def measure_search() -> None:
    from geniusfilter.search.service import search_pages

    results = search_pages(QUERY).results
    counts = Counter(result.url.rpartition("/")[2] for result in results)
    print(f"Results for {QUERY!r}: {dict(counts)}, first {results[0].url}")


def measure_embeddings(ids_by_path: dict[tuple[str, str], int]) -> None:
    """Match pages without their paths. Among disjoint halves of the book, every match is wrong."""
    from geniusfilter.ingest.translations.similarity import match_vectors
    from geniusfilter.pipeline.translations import have_similar_lengths
    from geniusfilter.search.context import open_search_context

    features = open_search_context().reader.features
    if not features.vectors.shape[1]:
        return
    names = {page_id: name for (_, name), page_id in ids_by_path.items()}
    original_ids = np.array([id_ for path, id_ in ids_by_path.items() if path[0] == ORIGINAL_DIRECTORY])

    def count_matches(page_ids: np.ndarray, other_ids: np.ndarray) -> Counter[bool]:
        rows, columns = match_vectors(features.get_vectors(page_ids), features.get_vectors(other_ids))
        pairs = zip(page_ids[rows].tolist(), other_ids[columns].tolist(), strict=True)
        return Counter(names[one] == names[other] for one, other in pairs if have_similar_lengths(one, other))

    complete, disjoint, page_count = Counter[bool](), Counter[bool](), 0
    for directory in sorted({directory for directory, _ in ids_by_path}):
        page_ids = np.array([id_ for path, id_ in ids_by_path.items() if path[0] == directory])
        page_ids = page_ids[features.content_languages[page_ids] != b"en"]
        page_count += len(page_ids)
        complete += count_matches(page_ids, original_ids)
        for half_ids in (original_ids[::2], original_ids[1::2]):
            half_names = {names[page_id] for page_id in half_ids.tolist()}
            disjoint += count_matches(page_ids[[names[id_] not in half_names for id_ in page_ids]], half_ids)
    print(f"By embeddings alone, of {page_count} pages: {complete[True]} right, {complete[False]} wrong")
    print(f"The same with each page's original removed: {disjoint[False]} wrong")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    arguments = parser.parse_args()
    if "GENIUSFILTER_DATA_DIR" not in os.environ:
        parser.error("GENIUSFILTER_DATA_DIR must name a directory for the benchmark's installation.")
    for command in (["add", arguments.directory], ["cluster"]):
        subprocess.run(
            [sys.executable, PROJECT_ROOT / "manage.py", *command], check=True, capture_output=True
        )
    os.environ["DJANGO_SETTINGS_MODULE"] = "geniusfilter.settings"
    django.setup()
    from clustering.models import Page

    rows = Page.objects.filter(url__endswith=".html").order_by("url").values_list("url", "duplicate_of", "id")
    ids_by_path = {
        (url.split("/")[-2], url.split("/")[-1]): canonical_id or page_id
        for url, canonical_id, page_id in rows
    }
    measure_groups(ids_by_path)
    measure_search()
    measure_embeddings(ids_by_path)


if __name__ == "__main__":
    main()
