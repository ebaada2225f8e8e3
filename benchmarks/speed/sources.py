"""Benchmarks on an empty install: adding an HTML directory, crawling a site, and the first start."""

import json
import tempfile
import time
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path

from benchmarks.http_client import HttpClient
from benchmarks.measure import measure_command, measure_megabytes, sample_memory, start_server, wait_for_url
from benchmarks.speed import baselines
from benchmarks.speed.corpora import SMALL
from benchmarks.speed.crawl_setup import STOCK_SPIDER, TUNED_SPIDER, run_scrapy, serve_directory
from benchmarks.speed.installs import BenchmarkInstall
from benchmarks.speed.table import Benchmark, Measurement, assert_true, find_executable, make_baseline

# Both manuals have more pages.
MIN_PAGE_COUNT = 500
# The jobs that the first start enqueues finish within this time.
STARTUP_JOB_SECONDS = 4


def _measure_pagefind(install: BenchmarkInstall) -> Measurement:
    candidates = install.corpus.peers_directory.glob("lib/*/site-packages/pagefind_bin/pagefind")
    executable = find_executable(next(candidates, "pagefind"))
    with tempfile.TemporaryDirectory() as output_directory:
        result = measure_command(
            [
                executable,
                "--site",
                install.corpus.html_directory,
                "--output-path",
                output_directory,
                "--silent",
            ]
        )
        page_count = len(list(Path(output_directory, "fragment").iterdir()))
    assert_true(page_count > MIN_PAGE_COUNT, f"Pagefind indexed only {page_count} pages.")
    return Measurement.from_result(result)


def _measure_scrapy(spider_source: str, install: BenchmarkInstall) -> Measurement:
    python = find_executable(install.corpus.peers_directory / "bin/python")
    with serve_directory(install.corpus.html_directory) as url:
        result = run_scrapy(python, url, spider_source)
    assert_true(int(result.stdout) > MIN_PAGE_COUNT, f"Scrapy fetched only {int(result.stdout)} pages.")
    return Measurement.from_result(result)


@cache
def _add_twice(install: BenchmarkInstall, over_http: bool) -> list[Measurement]:
    """Measure the first `add` of the HTML directory, and a second one that finds no changes."""
    directory = install.corpus.html_directory
    with (
        serve_directory(directory) if over_http else nullcontext(directory) as location,
        install.create_sibling() as sibling,
    ):
        results = [sibling.run_command("add", location, "--json") for _ in range(2)]
    first, second = (json.loads(result.stdout) for result in results)
    assert_true(
        MIN_PAGE_COUNT < first["added"] == second["unchanged"], f"Unexpected counts: {first}, {second}"
    )
    return list(map(Measurement.from_result, results))


def _measure_first_start(install: BenchmarkInstall, *arguments: str | Path) -> Measurement:
    """Measure the time until a search returns topics, and the memory at the peak and when idle."""
    with install.create_sibling() as sibling:
        start_time = time.perf_counter()
        with (
            start_server(sibling.env, *arguments) as (base_url, server),
            sample_memory(server.pid) as samples,
        ):
            wait_for_url(f"{base_url}/healthz", server)
            response = json.loads(HttpClient(base_url).send_request("/api/v1/search?q=function"))
            assert_true(response["topics"], "The search response has no topics.")
            seconds = time.perf_counter() - start_time
            time.sleep(STARTUP_JOB_SECONDS)
            note = f"idle {measure_megabytes(server.pid):.0f} MB"
            return Measurement(seconds, peak_megabytes=max(samples), note=note)


def _make_scrapy_baseline(name: str, description: str, spider_source: str) -> Benchmark:
    measure = partial(_measure_scrapy, spider_source)
    return make_baseline(name, description, measure, install_filter=[SMALL], is_database_independent=True)


_PAGEFIND = make_baseline(
    "Pagefind", "it indexes the folder", _measure_pagefind, is_database_independent=True
)
_STOCK_SCRAPY = _make_scrapy_baseline("CrawlSpider", "Scrapy's usual spider fetches the site", STOCK_SPIDER)
_TUNED_SCRAPY = _make_scrapy_baseline("Tuned Scrapy", "the same, with links picked by hand", TUNED_SPIDER)
BENCHMARKS = [
    Benchmark("`add FOLDER`", lambda install: _add_twice(install, over_http=False)[0], _PAGEFIND),
    Benchmark(
        "`add FOLDER` again",
        lambda install: _add_twice(install, over_http=False)[1],
        baselines.DJANGO_STARTUP,
    ),
    Benchmark(
        "`serve FOLDER`, until a search answers with topics",
        lambda install: _measure_first_start(install, "serve", install.corpus.html_directory),
        _PAGEFIND,
        ["command serve"],
        install_filter=[SMALL],
    ),
    Benchmark(
        "`demo`, the same on its own pages",
        lambda install: _measure_first_start(install, "demo"),
        _PAGEFIND,
        ["command demo"],
        install_filter=[f"{SMALL}, SQLite"],
    ),
    _STOCK_SCRAPY,
    Benchmark(
        "`add URL`: crawl and index",
        lambda install: _add_twice(install, over_http=True)[0],
        _TUNED_SCRAPY,
        install_filter=[SMALL],
    ),
    Benchmark(
        "`add URL` again",
        lambda install: _add_twice(install, over_http=True)[1],
        _TUNED_SCRAPY,
        install_filter=[SMALL],
    ),
]
