"""The time of `add`, search latency against OpenSearch, and the memory of `serve`, on long pages.

    python -m benchmarks.long_pages DIRECTORY --state DIRECTORY [--opensearch PREFIX] [--baseline CHECKOUT]

DIRECTORY holds pages.jsonl.gz and queries.jsonl. PREFIX is made by
`micromamba create -p PREFIX -c conda-forge opensearch`. The engines take turns on each query, over one
connection each. No query repeats, warm-up queries included, and OpenSearch's caches are disabled.
"""

import argparse
import resource
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

from benchmarks import opensearch
from benchmarks.http_client import HttpClient
from benchmarks.measure import (
    PROJECT_ROOT,
    create_temporary_install,
    get_install_environment,
    measure_command,
    measure_megabytes,
    print_table,
    read_records,
    start_server,
    wait_for_url,
)
from benchmarks.queries import generate_queries
from geniusfilter.evaluation.judged_queries import read_judged_queries

PRODUCT_NAME = "Genius Filter"
# The JVM compiles OpenSearch's search path during these.
WARM_UP_QUERY_COUNT = 600
GENERATED_QUERY_COUNT = 200
# A few queries are phrases or misspellings that correctly match nothing.
MIN_HIGHLIGHTED_RATIO = 0.8

# Sends a query and returns the response body.
Engine = Callable[[str], bytes]


def measure_add(checkout: Path, pages_path: Path, env: dict[str, str]) -> list[float]:
    """Return the seconds, CPU seconds and peak megabytes of `add` with the code in `checkout`."""
    start_cpu_seconds = _get_child_cpu_seconds()
    command = [sys.executable, checkout / "manage.py", "add", pages_path]
    result = measure_command(command, env | {"PYTHONPATH": str(checkout.resolve())})
    return [result.seconds, _get_child_cpu_seconds() - start_cpu_seconds, result.peak_megabytes]


def compare_add(pages_path: Path, env: dict[str, str], baseline: Path | None) -> None:
    figures = {PRODUCT_NAME: measure_add(PROJECT_ROOT, pages_path, env)}
    if baseline:
        with create_temporary_install() as baseline_env:
            figures["Baseline"] = measure_add(baseline, pages_path, baseline_env)
    rows = [[name, *(f"{value:.1f}" for value in values)] for name, values in figures.items()]
    if baseline:
        rows.append(["Ratio", *(f"{ratio:.2f}" for ratio in np.divide(*figures.values()))])
    print_table(["`add`", "Seconds", "CPU seconds", "Peak MB"], rows)


def measure_latencies(engines: dict[str, Engine], queries: list[str]) -> dict[str, np.ndarray]:
    """Return each engine's median and p95 in milliseconds. The engine that goes first rotates."""
    names = list(engines)
    latencies: dict[str, list[float]] = {name: [] for name in names}
    highlighted_counts = dict.fromkeys(names, 0)
    for index, query in enumerate(queries):
        for name in np.roll(names, index).tolist():
            start_time = time.perf_counter()
            response = engines[name](query)
            latencies[name].append(1000 * (time.perf_counter() - start_time))
            highlighted_counts[name] += b"<mark>" in response or b"<em>" in response
    if min(highlighted_counts.values()) < MIN_HIGHLIGHTED_RATIO * len(queries):
        raise RuntimeError(
            f"Too few of {len(queries)} queries had highlighted results: {highlighted_counts}."
        )
    return {name: np.percentile(values, [50, 95]) for name, values in latencies.items()}


def compare_search(
    directory: Path, env: dict[str, str], opensearch_prefix: Path, state_directory: Path
) -> None:
    pages, index_name = read_records(directory / "pages.jsonl.gz"), directory.name.lower()
    questions = _drop_duplicates([query.text for query in read_judged_queries(directory / "queries.jsonl")])
    generated = generate_queries(pages, WARM_UP_QUERY_COUNT + GENERATED_QUERY_COUNT)
    generated = _drop_duplicates(questions + generated)[len(questions) :]
    query_sets = {"Questions": questions, "Generated": generated[WARM_UP_QUERY_COUNT:]}
    with (
        start_server(env, "serve") as (base_url, server),
        opensearch.run_opensearch(opensearch_prefix, state_directory / "opensearch") as peer_url,
    ):
        opensearch.load_index(HttpClient(peer_url), index_name, pages)
        wait_for_url(f"{base_url}/healthz", server)
        engines: dict[str, Engine] = {PRODUCT_NAME: partial(_search_product, HttpClient(base_url))}
        for name, field in opensearch.TEXT_FIELDS.items():
            engines[name] = partial(opensearch.search_index, HttpClient(peer_url), index_name, field)
        measure_latencies(engines, generated[:WARM_UP_QUERY_COUNT])
        rows = []
        for set_name, queries in query_sets.items():
            figures = measure_latencies(engines, queries)
            for name, milliseconds in figures.items():
                cells = [f"{value:.1f}" for value in milliseconds]
                cells += [f"{ratio:.2f}" for ratio in figures[PRODUCT_NAME] / milliseconds]
                rows.append([f"{set_name}, {len(queries)}", name, *cells])
        print_table(["Queries", "Engine", "Median, ms", "p95, ms", "Median ratio", "p95 ratio"], rows)
        # One connection reaches one worker. New connections make the others load the index and the model.
        for query in questions:
            _search_product(HttpClient(base_url), query)
        print(f"\nMemory of `serve` (PSS): {measure_megabytes(server.pid):.0f} MB")


def _search_product(client: HttpClient, query: str) -> bytes:
    return client.send_request(f"/api/v1/search?{urlencode({'q': query})}")


def _drop_duplicates(queries: list[str]) -> list[str]:
    """Drop each query that differs from an earlier one only in case or spacing."""
    unique: dict[tuple[str, ...], str] = {}
    for query in queries:
        unique.setdefault(tuple(query.casefold().split()), query)
    return list(unique.values())


def _get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--state", type=Path, required=True, help="keeps the install and OpenSearch's index")
    parser.add_argument(
        "--opensearch", type=Path, metavar="PREFIX", help="without it, only `add` is measured"
    )
    parser.add_argument("--baseline", type=Path, metavar="CHECKOUT", help="another version, for `add`")
    parser.add_argument("--skip-add", action="store_true", help="search the install of the previous run")
    options = parser.parse_args()
    state_directory = options.state.resolve()
    data_directory = state_directory / f"install-{options.directory.name}"
    state_directory.mkdir(parents=True, exist_ok=True)
    env = get_install_environment(data_directory)
    if not options.skip_add:
        shutil.rmtree(data_directory, ignore_errors=True)
        compare_add(options.directory / "pages.jsonl.gz", env, options.baseline)
    if options.opensearch:
        print()
        compare_search(options.directory, env, options.opensearch, state_directory)


if __name__ == "__main__":
    main()
