"""Searches for inputs with superlinear time or memory cost, by repeating a fragment inside a seed."""

import random
import resource
import signal
import time

# From one size to the next, linear time grows by `SIZE_RATIO` and quadratic time by its square.
SIZE_RATIO = 4
INPUT_SIZES = (8_000, 32_000, 128_000)
MAX_TIME_RATIO = 9
# Shorter times are too noisy to compare.
MIN_SIGNIFICANT_SECONDS = 0.25
TIMEOUT_SECONDS = 10
MAX_MEMORY_GROWTH_MB = 200


class CpuTimeout(BaseException):
    """Not an `Exception`, so that the code under test cannot catch it."""


def search_superlinear_inputs(target, seconds):
    """Search for `seconds`, print each finding, and return True if there are any."""
    signal.signal(signal.SIGPROF, _raise_timeout)
    rng, deadline = random.Random(), time.monotonic() + seconds
    attempt_count, reported_fragments = 0, set()
    for seed in target.seeds:
        target(seed)
    while time.monotonic() < deadline:
        seed = rng.choice(target.seeds)
        offset = rng.randint(0, len(seed))
        candidates = [rng.choice(target.tokens), seed[offset : offset + rng.randint(1, 12)]]
        fragment = b"".join(rng.choices(candidates, k=rng.randint(1, 2)))
        attempt_count += 1
        if not fragment or fragment in reported_fragments:
            continue
        if finding := _detect_superlinear_cost(target, seed[:offset], fragment, seed[offset:]):
            reported_fragments.add(fragment)
            print(f"{fragment[:40]!r} repeated after {seed[:offset][-40:]!r}: {finding}", flush=True)
    print(f"{attempt_count:,} repetitions tried, {len(reported_fragments)} too costly.", flush=True)
    return bool(reported_fragments)


def _detect_superlinear_cost(target, prefix, fragment, suffix):
    """Return a description of the cost of repeating `fragment`, or None if it is acceptable."""
    previous_seconds = 0
    for size in INPUT_SIZES:
        initial_peak_mb = _get_peak_mb()
        seconds = _measure_cpu_seconds(target, prefix + fragment * (size // len(fragment)) + suffix)
        if (growth_mb := _get_peak_mb() - initial_peak_mb) > MAX_MEMORY_GROWTH_MB:
            return f"{growth_mb} MB for {size:,} bytes"
        max_seconds = max(MAX_TIME_RATIO * previous_seconds, MIN_SIGNIFICANT_SECONDS)
        if seconds >= TIMEOUT_SECONDS or (previous_seconds and seconds > max_seconds):
            previous_cost = f"{previous_seconds:.2f} s for {size // SIZE_RATIO:,}"
            return f"{seconds:.2f} s for {size:,} bytes, after {previous_cost}"
        previous_seconds = seconds
    return None


def _measure_cpu_seconds(target, data):
    start_time = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, TIMEOUT_SECONDS)
    try:
        target(data)
    except CpuTimeout:
        return TIMEOUT_SECONDS
    except Exception as error:
        error.add_note(f"Input of {len(data):,} bytes: {data[:500]!r} … {data[-200:]!r}")
        raise
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return time.process_time() - start_time


def _raise_timeout(*_):
    raise CpuTimeout


def _get_peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
