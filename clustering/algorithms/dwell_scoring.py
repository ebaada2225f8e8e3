"""The feedback score of a dwell time, shared by topic refinement and search ranking."""

import numpy as np

from clustering.algorithms.types import FloatArray


def score_dwell_time(
    seconds: FloatArray,
    threshold: FloatArray | float,
    *,
    min_seconds: float,
    log_scale: float,
    is_smooth: bool,
) -> FloatArray:
    """Return a score in [-1, 1] for each of `seconds`: positive above `threshold`, negative below it.

    The score is `log(seconds / threshold) / log_scale`, saturated with tanh if `is_smooth` and clipped
    otherwise. Dwell times below `min_seconds` are raised to it, which keeps the logarithm finite.
    """
    log_ratio = np.log(np.maximum(seconds, min_seconds) / threshold) / log_scale
    return np.tanh(log_ratio) if is_smooth else np.clip(log_ratio, -1, 1)
