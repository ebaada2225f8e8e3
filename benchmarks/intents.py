"""Accuracy and scaling of `intents` on simulated sessions with four planted intents.

    python -m benchmarks.intents [--sessions 50000 500000]

Each session views the same four sections three times in random order. Dwell times are log-normal (σ 0.6),
with a median of 90 s in the section of its intent and 8 s in the others.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.measure import GENIUSFILTER, create_temporary_install, measure_command, print_table
from tracker.access_logs.algorithms import intents, outliers, sessionization, similarity

SECTIONS = ("news", "shop", "help", "events")
VIEWS_PER_SESSION = 3 * len(SECTIONS)
SCORED_SESSION_COUNT = 20_000


def simulate_sessions(session_count: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each session's intent, and the section and integer Unix time of each of its views."""
    rng = np.random.default_rng(seed)
    true_intents = rng.integers(len(SECTIONS), size=session_count)
    sections = rng.permuted(np.tile(np.arange(VIEWS_PER_SESSION) % len(SECTIONS), (session_count, 1)), axis=1)
    dwell_seconds = rng.lognormal(np.log(np.where(sections == true_intents[:, None], 90, 8)), 0.6)
    start_times = 1_700_000_000 + 2 * np.arange(session_count)[:, None]
    timestamps = start_times + dwell_seconds.cumsum(axis=1) - dwell_seconds
    return true_intents, sections, timestamps.astype(np.int64)


def score_variants(seed: int) -> dict[str, tuple[float, int]]:
    """Map each variant of the algorithm to its adjusted Rand index and group count."""
    true_intents, sections, timestamps = simulate_sessions(SCORED_SESSION_COUNT, seed)
    visitor_ids = np.repeat(np.arange(SCORED_SESSION_COUNT), VIEWS_PER_SESSION)
    views = sessionization.split_sessions(visitor_ids, sections.ravel(), timestamps.ravel().astype(float))
    views = outliers.replace_outliers(views, "hofgesang")
    view_counts, dwell_seconds = (
        similarity.sum_by_session(views.session, views.page, values, len(SECTIONS))
        for values in (np.ones(len(views.page)), np.nan_to_num(views.seconds))
    )
    composites = similarity.build_composites(view_counts, dwell_seconds)
    predictions = {
        "Default: 4 groups given": intents.cluster_sessions(composites, groups=4).labels,
        "Default: number of groups chosen": intents.cluster_sessions(composites).labels,
        "2 dimensions": intents.cluster_sessions(composites, groups=4, dimensions=2).labels,
        "2 dimensions and the printed similarity, as in the paper": intents.cluster_sessions(
            composites, groups=4, dimensions=2, printed=True
        ).labels,
        "Frequency only": intents.group_by_frequency(view_counts, np.arange(intents.SAMPLE_SIZE), 4),
    }
    expected = true_intents[views.visitor[sessionization.find_run_starts(views.session)]]
    return {
        name: (adjusted_rand_score(expected, groups), len(set(groups)))
        for name, groups in predictions.items()
    }


def write_log(path: Path, session_count: int, days_earlier: int = 0) -> None:
    """Write `session_count` simulated sessions to `path` in Common Log Format."""
    _, sections, timestamps = simulate_sessions(session_count, 0)
    timestamps -= 86_400 * days_earlier
    formatted_times = {
        timestamp: time.strftime("%d/%b/%Y:%H:%M:%S", time.gmtime(timestamp))
        for timestamp in np.unique(timestamps).tolist()
    }
    with path.open("w") as file:
        for index in range(session_count):
            ip_address = ".".join(map(str, ((10 << 24) + index).to_bytes(4)))
            file.writelines(
                f"{ip_address} - - [{formatted_times[timestamp]} +0000] "
                f'"GET /{SECTIONS[section]}/{timestamp % 200} HTTP/1.1" 200 900\n'
                for section, timestamp in zip(
                    sections[index].tolist(), timestamps[index].tolist(), strict=True
                )
            )


def measure_scaling(session_count: int) -> list[object]:
    """Run the `intents` command on `session_count` sessions, and return a table row."""
    with tempfile.TemporaryDirectory() as directory, create_temporary_install() as env:
        write_log(log_path := Path(directory, "access.log"), session_count)
        measure_command([*GENIUSFILTER, "importlog", log_path], env)
        result = measure_command([*GENIUSFILTER, "intents", "--json"], env)
    report = json.loads(result.stdout)
    return [
        f"{report['sessions']:,}",
        len(report["groups"]),
        f"{result.seconds:.1f}",
        f"{result.peak_megabytes:.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sessions", type=int, nargs="*", default=[50_000, 500_000])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    runs = [score_variants(seed) for seed in range(options.seeds)]
    rows = [
        [name, ", ".join(f"{run[name][0]:.3f}" for run in runs), ", ".join(str(run[name][1]) for run in runs)]
        for name in runs[0]
    ]
    print_table(
        [f"{SCORED_SESSION_COUNT:,} simulated sessions", "Adjusted Rand index by seed", "Groups"], rows
    )
    print()
    print_table(
        ["Sessions grouped", "Groups", "Seconds", "Peak MB"], list(map(measure_scaling, options.sessions))
    )


if __name__ == "__main__":
    main()
