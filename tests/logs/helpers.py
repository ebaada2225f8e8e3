"""Build log lines, and read the statistics that their import stores."""

import time

import numpy as np

from tracker.access_logs.models import LogSettings, LogStatistics

START_TIMESTAMP = 1_697_000_000
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:120.0) Gecko/20100101 Firefox/120.0"
SECTIONS = ("news", "shop", "help", "events")


def make_line(
    at=0,
    path="/a.html",
    client="192.0.2.1",
    status=200,
    user_agent=FIREFOX,
    method="GET",
    size=512,
    suffix="",
):
    time_text = time.strftime("%d/%b/%Y:%H:%M:%S", time.gmtime(START_TIMESTAMP + at))
    request_line = f"{method} {path} HTTP/1.1"
    return f'{client} - - [{time_text} +0000] "{request_line}" {status} {size} "-" "{user_agent}"{suffix}'


def make_session(dwell_times, client="192.0.2.1", at=0, **fields):
    """Return a line for each `(path, seconds)` in `dwell_times`, and then one for /end.html."""
    lines = []
    for path, seconds in [*dwell_times, ("/end.html", 0)]:
        lines.append(make_line(at, path, client, **fields))
        at += seconds
    return lines


def simulate_sessions(session_count, seed=0):
    """Yield sessions with equal view counts, which differ in the section with the longest dwell times."""
    rng = np.random.default_rng(seed)
    for index in range(session_count):
        order = rng.permutation(SECTIONS * 3)
        all_seconds = rng.lognormal(np.log(np.where(order == SECTIONS[index % 4], 90, 8)), 0.6)
        yield [
            (f"/{section}/{rng.integers(3)}.html", int(seconds))
            for section, seconds in zip(order, all_seconds, strict=True)
        ]


def simulate_log(session_count):
    sessions = enumerate(simulate_sessions(session_count))
    return [
        text
        for index, session in sessions
        for text in make_session(session, f"10.0.{index // 256}.{index % 256}")
    ]


def get_statistics(name="Whole site"):
    return LogStatistics.objects.filter(name=name).order_by("id").last()


def configure_logs(**values):
    LogSettings.objects.update_or_create(defaults=values)
