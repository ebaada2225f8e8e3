"""Searches and time reports per second from 16 clients, against the views of `baseline_server`.

    python -m benchmarks.throughput PAGES.jsonl.gz [--database postgres://…/EMPTY_DATABASE]

The two servers receive the same requests in alternating rounds. Every visitor is simulated.
"""

import argparse
import json
import random
import re
import selectors
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from benchmarks.http_client import USER_AGENT, HttpClient
from benchmarks.measure import (
    GENIUSFILTER,
    PROJECT_ROOT,
    create_temporary_install,
    find_free_port,
    print_table,
    read_records,
    run_in_background,
    run_server,
    wait_for_url,
)
from benchmarks.queries import generate_queries

CLIENT_COUNT = 16
TIMED_ROUNDS = 4
VISITOR_COUNT = 100
TIME_REPORT_COUNT = 4000
SEARCH_PATH = "/api/v1/search"
SCENARIO_NAMES = [
    "Searches, none repeated",
    "The same, the floor making snippets too",
    "Searches by visitors, so recorded; none repeated",
    "Searches, the popular ones repeated",
    "Time reports",
]


class Workload(NamedTuple):
    base_url: str
    requests: list[bytes]


def encode_request(path: str, cookie: str = "", body: str = "") -> bytes:
    lines = [f"{'POST' if body else 'GET'} {path} HTTP/1.1", "Host: 127.0.0.1", f"User-Agent: {USER_AGENT}"]
    lines += [f"Cookie: {cookie}"] if cookie else []
    lines += ["Content-Type: application/json", f"Content-Length: {len(body)}"] if body else []
    return "\r\n".join([*lines, "", body]).encode()


def build_search_workload(
    base_url: str, path: str, queries: list[str], cookies: Sequence[str] = ("",)
) -> Workload:
    paths = [f"{path}?{urlencode({'q': query})}" for query in queries]
    return Workload(base_url, list(map(encode_request, paths, cycle(cookies))))


def send_requests(base_url: str, requests: list[bytes]) -> float:
    """Send `requests` over `CLIENT_COUNT` connections, and return the elapsed seconds.

    It uses raw sockets, because an HTTP library would cost as much CPU as the baseline server.
    """
    url, remaining_requests = urlsplit(base_url), iter(requests)
    with ExitStack() as stack, selectors.DefaultSelector() as selector:
        start_time = time.perf_counter()
        for request in islice(remaining_requests, CLIENT_COUNT):
            client = stack.enter_context(socket.create_connection((url.hostname, url.port)))
            selector.register(client, selectors.EVENT_READ, bytearray())
            client.sendall(request)
        while selector.get_map():
            for (client, _, _, response), _ in selector.select():
                response += client.recv(1 << 20) or b"connection closed\r\n\r\n"
                if _is_complete(response):
                    response.clear()
                    if next_request := next(remaining_requests, None):
                        client.sendall(next_request)
                    else:
                        selector.unregister(client)
        return time.perf_counter() - start_time


def _is_complete(response: bytearray) -> bool:
    """Return True if all of `response` has arrived. Raise `RuntimeError` unless its status is 20x."""
    headers, separator, body = response.partition(b"\r\n\r\n")
    if separator and not headers.startswith(b"HTTP/1.1 20"):
        raise RuntimeError(f"Expected status 20x, got {bytes(response[:300])!r}")
    if b"transfer-encoding: chunked" in headers:
        return body.endswith(b"0\r\n\r\n")
    content_length = re.search(rb"content-length: (\d+)", headers)
    return bool(separator) and len(body) >= int(content_length[1] if content_length else 0)


def measure_rates(*workloads: Workload) -> list[float]:
    """Return the requests per second of each of `workloads`. They alternate, after one warm-up round."""
    request_counts, seconds = [0] * len(workloads), [0.0] * len(workloads)
    for round_index in range(TIMED_ROUNDS + 1):
        for index, workload in enumerate(workloads):
            requests = workload.requests[round_index :: TIMED_ROUNDS + 1]
            round_seconds = send_requests(workload.base_url, requests)
            if round_index:
                request_counts[index] += len(requests)
                seconds[index] += round_seconds
    return [count / elapsed for count, elapsed in zip(request_counts, seconds, strict=True)]


@contextmanager
def run_baseline_server(env: dict[str, str]) -> Iterator[str]:
    port = find_free_port()
    with tempfile.TemporaryDirectory() as index_directory:
        command = [sys.executable, "-m", "benchmarks.baseline_server", index_directory, str(port)]
        with run_in_background(command, env=env, cwd=PROJECT_ROOT) as server:
            wait_for_url(f"http://127.0.0.1:{port}/titles?q=a", server)
            yield f"http://127.0.0.1:{port}"


def start_visit(base_url: str, query: str) -> tuple[str, str]:
    """Open the first result of `query` as a new visitor. Return the cookie and the visit token."""
    client = HttpClient(base_url)
    response = json.loads(client.search_as_visitor(f"{SEARCH_PATH}?{urlencode({'q': query})}"))
    html = client.send_request(response["results"][0]["open_url"].partition("#")[0]).decode()
    [token] = re.findall(r'data-visit="([1-9][^"]+)"', html)
    return client.cookie, token


def compare_throughput(env: dict[str, str], queries: list[str]) -> dict[str, list[float]]:
    """Map each of `SCENARIO_NAMES` to the product's and the baseline's rate. `queries` must be distinct."""
    anonymous_queries, visitor_queries, popular_queries = (queries[offset::3] for offset in range(3))
    # Query popularity follows Zipf's law: the query at rank n is 1/n as frequent as the first.
    zipf_weights = [1 / rank for rank in range(1, len(popular_queries) + 1)]
    repeated_queries = random.Random(0).choices(popular_queries, zipf_weights, k=len(popular_queries))
    with run_server(env) as product_url, run_baseline_server(env) as baseline_url:
        product_rate, titles_rate, snippets_rate = measure_rates(
            build_search_workload(product_url, SEARCH_PATH, anonymous_queries),
            build_search_workload(baseline_url, "/titles", anonymous_queries),
            build_search_workload(baseline_url, "/snippets", anonymous_queries),
        )
        cookies, tokens = zip(*(start_visit(product_url, "the") for _ in range(VISITOR_COUNT)), strict=True)
        visitor_rates = measure_rates(
            build_search_workload(product_url, SEARCH_PATH, visitor_queries, cookies),
            build_search_workload(baseline_url, "/titles", visitor_queries, cookies),
        )
        repeated_rates = measure_rates(
            build_search_workload(product_url, SEARCH_PATH, repeated_queries),
            build_search_workload(baseline_url, "/titles", repeated_queries),
        )
        # The server caps a time at the visit's age, so each of these reports increases it and is written.
        reports = [
            (tokens[index % VISITOR_COUNT], json.dumps({"ms": 3_000_000 + index}))
            for index in range(TIME_REPORT_COUNT)
        ]
        random.Random(0).shuffle(reports)
        product_requests = [
            encode_request(f"/api/v1/visits/{token}/time", body=body) for token, body in reports
        ]
        baseline_requests = [encode_request(f"/time/{token}", body=body) for token, body in reports]
        report_rates = measure_rates(
            Workload(product_url, product_requests), Workload(baseline_url, baseline_requests)
        )
    anonymous_rates = [[product_rate, titles_rate], [product_rate, snippets_rate]]
    return dict(
        zip(SCENARIO_NAMES, [*anonymous_rates, visitor_rates, repeated_rates, report_rates], strict=True)
    )


def prepare_install(env: dict[str, str], pages_path: Path) -> None:
    """Add and cluster `pages_path`, unless an earlier run has done so, and update the index."""
    marker_path = Path(env["GENIUSFILTER_DATA_DIR"], "prepared")
    commands = [] if marker_path.exists() else [["add", pages_path], ["cluster"]]
    for arguments in [*commands, ["search", "anything"]]:
        subprocess.run([*GENIUSFILTER, *arguments], env=env, check=True, stdout=subprocess.DEVNULL)
    marker_path.touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pages", type=Path)
    parser.add_argument("--database", default="")
    parser.add_argument("--queries", type=int, default=4500)
    parser.add_argument("--keep", type=Path, help="a data directory that keeps the install for the next run")
    options = parser.parse_args()
    queries = generate_queries(read_records(options.pages), options.queries)
    with create_temporary_install() as env:
        env["GENIUSFILTER_DATABASE_URL"] = options.database
        if options.keep:
            env["GENIUSFILTER_DATA_DIR"] = str(options.keep)
        prepare_install(env, options.pages)
        rates = compare_throughput(env, queries)
    rows = [
        [name, f"{rate:,.0f}", f"{baseline_rate:,.0f}", f"{rate / baseline_rate:.2f}"]
        for name, (rate, baseline_rate) in rates.items()
    ]
    print_table(["Per second", "Genius Filter", "Floor", "Ratio"], rows)


if __name__ == "__main__":
    main()
