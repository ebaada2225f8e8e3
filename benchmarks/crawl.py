"""The time of a static site's crawl with `--render auto`, against `--render never`.

    python -m benchmarks.crawl HTML_DIRECTORY [--runs 3]

The directory is served on loopback. Each run uses a new install without an embedding model.
"""

import argparse
import resource
import subprocess
import sys
from pathlib import Path
from statistics import median

from benchmarks.measure import (
    GENIUSFILTER,
    create_temporary_install,
    find_free_port,
    measure_command,
    print_table,
    run_in_background,
    wait_for_url,
)

RENDER_MODES = ("never", "auto")


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_crawl(url: str, mode: str) -> tuple[float, float]:
    """Return the wall-clock seconds and the CPU seconds of adding `url` with `--render mode`."""
    with create_temporary_install() as env:
        measure_command([*GENIUSFILTER, "config", "embedding_model", "off"], env)
        cpu_seconds = get_child_cpu_seconds()
        result = measure_command([*GENIUSFILTER, "add", url, "--render", mode], env)
        return result.seconds, get_child_cpu_seconds() - cpu_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    port = str(find_free_port())
    url = f"http://127.0.0.1:{port}/"
    command = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", arguments.directory, port]
    with run_in_background(command, stderr=subprocess.DEVNULL) as server:
        wait_for_url(url, server)
        runs = [{mode: measure_crawl(url, mode) for mode in RENDER_MODES} for _ in range(arguments.runs)]
    rows = []
    for index, measure in enumerate(("Median seconds", "Median CPU seconds")):
        never, auto = (median(run[mode][index] for run in runs) for mode in RENDER_MODES)
        rows.append([measure, f"{never:.1f}", f"{auto:.1f}", f"{auto / never:.2f}"])
    print_table(["", *RENDER_MODES, "Ratio"], rows)


if __name__ == "__main__":
    main()
