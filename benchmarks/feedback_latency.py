"""The CPU time of `search_pages` with many simulated visits, against the same site with none.

    python -m benchmarks.feedback_latency CORPUS.jsonl.gz [--visits 1000000]

A query is two or three words of a page. Its frequency is log-uniform, so the top one has 6% of the visits.
The visits to a measured query go to its results, and a tenth of them to random pages.
"""

import argparse
import os
import random
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import django

from benchmarks.measure import create_temporary_install, print_table, read_records

DISTINCT_QUERY_COUNT = 100_000
MEASURED_QUERY_COUNT = 100
RANDOM_CLICK_RATIO = 0.1
CACHED_ROUND_COUNT = 50
UNCACHED_ROUND_COUNT = 3


def generate_queries(texts: list[str], count: int, rng: random.Random) -> list[str]:
    word_lists = [
        words
        for text in texts
        if len(words := [word for word in text.split() if word.isalpha() and len(word) > 4]) > 3
    ]
    return [" ".join(rng.sample(rng.choice(word_lists), rng.choice([2, 3]))) for _ in range(count)]


def generate_visits(queries: list[str], count: int, rng: random.Random) -> Iterator[Any]:
    # These need `django.setup()`.
    from geniusfilter.pipeline.inputs import get_live_page_ids
    from geniusfilter.search.service import search_pages
    from tracker.bulk_visits import ImportedVisit

    page_ids = get_live_page_ids().tolist()
    result_ids = [
        [result.page_id for result in search_pages(query).results] for query in queries[:MEASURED_QUERY_COUNT]
    ]
    for index in range(count):
        query_index, rank = int(len(queries) ** rng.random()) - 1, int(11 ** rng.random()) - 1
        page_id = page_ids[(31 * query_index + rank) % len(page_ids)]
        if query_index < len(result_ids):
            is_random = rng.random() < RANDOM_CLICK_RATIO or rank >= len(result_ids[query_index])
            page_id = rng.choice(page_ids) if is_random else result_ids[query_index][rank]
        seconds = rng.lognormvariate(2.3 + page_id % 2, 1)
        yield ImportedVisit(page_id, f"v{index}", seconds, query=queries[query_index], position=rank + 1)


def measure_searches(queries: list[str], should_clear_cache: bool) -> float:
    """Return the CPU milliseconds of one search, in the fastest of several rounds."""
    from geniusfilter.search import preparation, service

    durations = []
    for _ in range(UNCACHED_ROUND_COUNT if should_clear_cache else CACHED_ROUND_COUNT):
        if should_clear_cache:
            preparation.get_query_cache.cache_clear()
        start_time = time.process_time()
        for query in queries:
            service.search_pages(query)
        durations.append(time.process_time() - start_time)
    return 1000 * min(durations) / len(queries)


def run_benchmark(corpus: Path, visit_count: int) -> None:
    django.setup()
    from geniusfilter.operations import install
    from geniusfilter.pipeline.ingestion import add_sources
    from geniusfilter.search.ranking import statistics_cache
    from tracker.bulk_visits import store_visits

    install.prepare_install()
    add_sources([str(corpus)])
    rng, texts = random.Random(0), [record["text"] for record in read_records(corpus)]
    queries = generate_queries(texts, DISTINCT_QUERY_COUNT, rng)
    popular = queries[:MEASURED_QUERY_COUNT]
    cases = {
        "The most frequent queries, cached": (popular, False),
        "The same, not cached": (popular, True),
        "New queries": (generate_queries(texts, MEASURED_QUERY_COUNT, rng), True),
    }
    baselines = [measure_searches(*case) for case in cases.values()]
    store_visits(generate_visits(queries, visit_count, rng), simulated=True)
    start_time = time.process_time()
    statistics_cache.refresh_dwell_statistics()
    print(f"Aggregating {visit_count:,} visits takes {time.process_time() - start_time:.1f} s.\n")
    rows = []
    for (name, case), baseline in zip(cases.items(), baselines, strict=True):
        duration = measure_searches(*case)
        rows.append([name, f"{baseline:.2f}", f"{duration:.2f}", f"{duration / baseline:.2f}×"])
    print_table(["CPU ms a search", "No visits", f"{visit_count:,} visits", "Ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--visits", type=int, default=1_000_000)
    options = parser.parse_args()
    with create_temporary_install() as env:
        os.environ.clear()
        os.environ.update(env, DJANGO_SETTINGS_MODULE="geniusfilter.settings")
        run_benchmark(options.corpus, options.visits)


if __name__ == "__main__":
    main()
