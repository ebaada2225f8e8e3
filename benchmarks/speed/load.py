"""Load test: 64 simulated visitors search and report dwell times during a crawl and repeated clustering."""

import asyncio
import random
import re
import subprocess
import time
from collections import Counter
from contextlib import suppress

import aiohttp

from benchmarks.http_client import USER_AGENT
from benchmarks.measure import GENIUSFILTER, run_in_background, run_server
from benchmarks.speed.corpora import SMALL
from benchmarks.speed.crawl_setup import serve_directory
from benchmarks.speed.installs import BenchmarkInstall
from benchmarks.speed.table import Benchmark, Measurement, assert_true

VISITOR_COUNT = 64
DURATION_SECONDS = 60
QUERY_TERMS = (
    "file",
    "string",
    "list",
    "socket",
    "thread",
    "class",
    "module",
    "error",
    "test",
    "time",
    "path",
)


async def simulate_visitor(base_url: str, seed: int, status_counts: Counter[str], deadline: float) -> None:
    """Search, open a result and report a time until `deadline`, counting responses in `status_counts`."""
    rng = random.Random(seed)
    # aiohttp accepts cookies from an IP address only with `unsafe`.
    cookie_jar = aiohttp.CookieJar(unsafe=True)
    async with aiohttp.ClientSession(
        base_url, headers={"User-Agent": USER_AGENT}, cookie_jar=cookie_jar
    ) as session:

        async def send_request(method: str, path: str, **options: object) -> aiohttp.ClientResponse:
            try:
                response = await session.request(method, path, **options)
                await response.read()
            except aiohttp.ClientError:
                status_counts["dropped"] += 1
                raise
            status_counts[f"{response.status // 100}xx"] += 1
            response.raise_for_status()
            return response

        while time.monotonic() < deadline:
            with suppress(aiohttp.ClientError):
                query = " ".join(rng.sample(QUERY_TERMS, 2))
                response = await send_request("GET", "/api/v1/search", params={"q": query})
                response = await send_request(
                    "GET", rng.choice((await response.json())["results"])["open_url"]
                )
                token = re.findall(r'data-visit="([^"]+)"', await response.text())[0]
                await send_request("POST", f"/api/v1/visits/{token}/time", json={"ms": rng.randrange(5000)})


async def cluster_until(deadline: float, env: dict[str, str]) -> int:
    """Run `cluster` repeatedly, and return the number of runs."""
    command, run_count = [*GENIUSFILTER, "cluster"], 0
    while time.monotonic() < deadline:
        await asyncio.to_thread(subprocess.run, command, env=env, check=True, stdout=subprocess.DEVNULL)
        run_count += 1
    return run_count


async def generate_load(base_url: str, env: dict[str, str]) -> tuple[Counter[str], int]:
    """Return the response counts by status class, and the number of clustering runs."""
    status_counts: Counter[str] = Counter()
    deadline = time.monotonic() + DURATION_SECONDS
    visitors = (simulate_visitor(base_url, seed, status_counts, deadline) for seed in range(VISITOR_COUNT))
    run_count, *_ = await asyncio.gather(cluster_until(deadline, env), *visitors)
    return status_counts, run_count


def _measure_load(install: BenchmarkInstall) -> Measurement:
    with (
        install.create_sibling() as sibling,
        run_server(sibling.env, install.corpus.html_directory) as base_url,
        serve_directory(install.corpus.fetch_manual("openjdk-17-doc")) as crawl_url,
        # The delay makes the crawl last longer than `DURATION_SECONDS`.
        run_in_background([*GENIUSFILTER, "add", crawl_url, "--delay=0.007"], env=sibling.env) as crawler,
    ):
        status_counts, run_count = asyncio.run(generate_load(base_url, sibling.env))
        assert_true(crawler.poll() is None, f"The crawl ended early, with exit status {crawler.returncode}.")
    assert_true(status_counts.keys() == {"2xx"}, f"Expected only 2xx responses, got {status_counts}.")
    return Measurement(status_counts["2xx"], "answers", note=f"no error, {run_count} clusterings")


BENCHMARKS = [
    Benchmark(
        f"{VISITOR_COUNT} clients for {DURATION_SECONDS} s, beside a crawl and `cluster`",
        _measure_load,
        install_filter=[SMALL],
    )
]
