"""Search over HTTP: single-client latency against Meilisearch, and the rates of `benchmarks.throughput`.

For latency, no query repeats. Both return ten results with snippets; only Genius Filter counts topics.
"""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from urllib.parse import urlencode

import numpy as np

from benchmarks import throughput
from benchmarks.http_client import HttpClient
from benchmarks.measure import (
    find_free_port,
    measure_megabytes,
    run_in_background,
    start_server,
    wait_for_url,
)
from benchmarks.queries import generate_queries
from benchmarks.speed import baselines
from benchmarks.speed.installs import BenchmarkInstall
from benchmarks.speed.table import (
    Benchmark,
    Measurement,
    assert_true,
    find_executable,
    format_quantity,
    make_baseline,
)

WARM_UP_QUERY_COUNT = 50
THROUGHPUT_QUERY_COUNT = 2400
# A few queries are phrases or misspellings that correctly match nothing.
MIN_MATCHING_QUERY_RATIO = 0.8
MEILISEARCH_OPTIONS = {
    "limit": 10,
    "attributesToRetrieve": ["url", "title"],
    "attributesToCrop": ["text"],
    "cropLength": 35,
    "attributesToHighlight": ["text"],
}


def _measure_latency(
    queries: list[str], send_query: Callable[[str], bytes], result_marker: bytes
) -> Measurement:
    """Return the median latency of `send_query`. A response with results contains `result_marker`."""
    latencies, matching_count = [], 0
    for query in queries:
        start_time = time.perf_counter()
        response = send_query(query)
        latencies.append(time.perf_counter() - start_time)
        matching_count += result_marker in response
    assert_true(
        matching_count >= MIN_MATCHING_QUERY_RATIO * len(queries),
        f"Only {matching_count} of {len(queries)} queries had results.",
    )
    median, p95 = np.percentile(latencies[WARM_UP_QUERY_COUNT:], [50, 95])
    return Measurement(median, note=f"p95 {format_quantity(p95, 's')}")


def _measure_meilisearch(install: BenchmarkInstall) -> Measurement:
    endpoint, pages = f"127.0.0.1:{find_free_port()}", install.corpus.pages
    command = [
        find_executable("meilisearch"),
        "--no-analytics",
        "--http-addr",
        endpoint,
        "--log-level",
        "OFF",
    ]
    with (
        tempfile.TemporaryDirectory() as directory,
        run_in_background(command, cwd=directory, stderr=subprocess.DEVNULL) as server,
    ):
        wait_for_url(f"http://{endpoint}/health", server)
        send_request = HttpClient(f"http://{endpoint}").send_request
        send_request("/indexes/pages/settings", {"searchableAttributes": ["title", "text"]}, "PATCH")
        send_request("/indexes/pages/documents", [{**page, "id": index} for index, page in enumerate(pages)])
        while json.loads(send_request("/tasks?statuses=enqueued,processing"))["results"]:
            time.sleep(0.5)
        indexed_count = json.loads(send_request("/indexes/pages/stats"))["numberOfDocuments"]
        assert_true(
            indexed_count == len(pages), f"Meilisearch indexed {indexed_count} of {len(pages)} pages."
        )
        return _measure_latency(
            install.corpus.queries,
            lambda query: send_request("/indexes/pages/search", {"q": query, **MEILISEARCH_OPTIONS}),
            b'"url"',
        )


@cache
def _measure_server(install: BenchmarkInstall, as_visitor: bool) -> dict[str, Measurement]:
    """Measure the results page if `as_visitor`, else the API. A new server ensures that caches are cold."""
    start_time = time.perf_counter()
    with start_server(install.env, "serve") as (base_url, server):
        wait_for_url(f"{base_url}/api/v1/search?q=value", server)
        startup = Measurement(time.perf_counter() - start_time)
        client = HttpClient(base_url)
        path = "/search" if as_visitor else "/api/v1/search"
        send_request = client.search_as_visitor if as_visitor else client.send_request
        latency = _measure_latency(
            install.corpus.queries, lambda query: send_request(f"{path}?{urlencode({'q': query})}"), b"/open/"
        )
        return {
            "startup": startup,
            "latency": latency,
            "memory": Measurement(measure_megabytes(server.pid), "MB"),
        }


def _select_metric(name: str, as_visitor: bool = False) -> Callable[[BenchmarkInstall], Measurement]:
    return lambda install: _measure_server(install, as_visitor)[name]


@cache
def _measure_throughput(install: BenchmarkInstall) -> dict[str, list[float]]:
    return throughput.compare_throughput(
        install.env, generate_queries(install.corpus.pages, THROUGHPUT_QUERY_COUNT)
    )


def _get_rate(scenario_name: str, install: BenchmarkInstall) -> Measurement:
    rate, baseline_rate = _measure_throughput(install)[scenario_name]
    return Measurement(rate, "a second", note=f"floor {baseline_rate:,.0f} ({rate / baseline_rate:.2f}×)")


_MEILISEARCH = make_baseline(
    "Meilisearch", "the median search", _measure_meilisearch, is_database_independent=True
)
LATENCY_BENCHMARKS = [
    Benchmark("`serve` again, until a search answers", _select_metric("startup"), baselines.DJANGO_STARTUP),
    Benchmark("The median search by API", _select_metric("latency"), _MEILISEARCH, reports_scaling=True),
    Benchmark("Memory of `serve` after these searches", _select_metric("memory"), reports_scaling=True),
    Benchmark(
        "The results page, with a cookie, so recorded",
        _select_metric("latency", as_visitor=True),
        _MEILISEARCH,
    ),
]
THROUGHPUT_BENCHMARKS = [Benchmark(name, partial(_get_rate, name)) for name in throughput.SCENARIO_NAMES]
