"""Helpers that all benchmarks share: measuring commands, running servers and printing Markdown tables."""

import gzip
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

PROJECT_ROOT = Path(__file__).resolve().parents[1]
GENIUSFILTER = [sys.executable, str(PROJECT_ROOT / "manage.py")]
MEMORY_SAMPLE_INTERVAL_SECONDS = 0.25


@dataclass(frozen=True)
class CommandResult:
    seconds: float
    # The peak proportional set size of the process and its descendants.
    peak_megabytes: float
    stdout: str


def measure_megabytes(pid: int) -> float:
    """Return the proportional set size of process `pid` and its descendants."""
    total_bytes = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                total_bytes += process.memory_full_info().pss
    return total_bytes / 1e6


@contextmanager
def sample_memory(pid: int) -> Iterator[list[float]]:
    """Yield a list to which a thread appends `measure_megabytes(pid)` periodically."""
    samples, stop_event = [0.0], threading.Event()

    def collect_samples() -> None:
        while not stop_event.wait(MEMORY_SAMPLE_INTERVAL_SECONDS):
            samples.append(measure_megabytes(pid))

    threading.Thread(target=collect_samples, daemon=True).start()
    try:
        yield samples
    finally:
        stop_event.set()


def measure_command(command: Sequence[str | Path], env: dict[str, str] | None = None) -> CommandResult:
    """Run `command` to completion. Raise `CalledProcessError` if it fails."""
    with tempfile.TemporaryFile("w+") as stdout:
        start_time = time.perf_counter()
        with (
            subprocess.Popen(command, env=env, stdout=stdout) as process,
            sample_memory(process.pid) as samples,
        ):
            process.wait()
            seconds = time.perf_counter() - start_time
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        stdout.seek(0)
        return CommandResult(seconds, max(samples), stdout.read())


def get_install_environment(data_directory: str | Path) -> dict[str, str]:
    """Return the environment variables of a SQLite install in `data_directory`."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GENIUSFILTER_")}
    return env | {"GENIUSFILTER_DATA_DIR": str(data_directory)}


@contextmanager
def create_temporary_install() -> Iterator[dict[str, str]]:
    """Yield the environment variables of an empty SQLite install in a temporary data directory."""
    with tempfile.TemporaryDirectory() as data_directory:
        yield get_install_environment(data_directory)


def find_free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for_url(url: str, server: subprocess.Popen, timeout_seconds: float = 600) -> None:
    """Poll `url` until it responds with success. Raise `RuntimeError` on timeout or if `server` exits."""
    deadline = time.monotonic() + timeout_seconds
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), urllib.request.urlopen(url, timeout=5):
            return
        time.sleep(0.05)
    raise RuntimeError(f"No response from {url} (timeout {timeout_seconds} s, exit status {server.poll()}).")


@contextmanager
def run_in_background(command: Sequence[str | Path], **popen_options: Any) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **popen_options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def start_server(env: dict[str, str], *arguments: str | Path) -> Iterator[tuple[str, subprocess.Popen]]:
    """Start the `serve` or `demo` command in `arguments`. Yield its base URL and process without waiting."""
    port = find_free_port()
    with run_in_background([*GENIUSFILTER, *arguments, "--port", str(port)], env=env) as server:
        yield f"http://127.0.0.1:{port}", server


@contextmanager
def run_server(env: dict[str, str], *sources: str | Path) -> Iterator[str]:
    """Run `serve` on `sources`, and yield its base URL once it is healthy."""
    with start_server(env, "serve", *sources) as (base_url, server):
        wait_for_url(f"{base_url}/healthz", server)
        yield base_url


def read_records(path: Path) -> list[dict[str, Any]]:
    """Read a gzipped JSON Lines file of benchmark data."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print_row(row)
