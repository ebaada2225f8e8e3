"""The click and dwell time models of simulated visitors."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from clustering.algorithms.types import BoolArray, Feedback, FloatArray, IntArray

VisitorModel = Literal["real", "trained", "noise"]

# A log-normal mixture: the (weight, median seconds, sigma) of each component.
Mixture = tuple[tuple[float, float, float], ...]
# The mixtures of relevant and of irrelevant pages. The real ones are fitted to the clicks that searchers
# rated useful (3 or 4) and useless (1) in THUIR's study (github.com/THUIR/UsefulnessUserStudyData).
REAL_MIXTURES: tuple[Mixture, Mixture] = (((0.09, 1.24, 0.49), (0.91, 33.4, 1.08)), ((1.0, 9.4, 1.27),))
TRAINED_MIXTURES: tuple[Mixture, Mixture] = (((1.0, 90.0, 0.6),), ((1.0, 8.0, 0.6),))
# The ratio of useful clicks among the study's useful and useless ones.
USEFUL_CLICK_RATIO = 0.59
POSITION_BIAS_EXPONENT = 0.7


@dataclass(frozen=True)
class MeasuredDwellTimes:
    """Empirical dwell times in seconds, sampled instead of `REAL_MIXTURES`."""

    useful: FloatArray
    useless: FloatArray


def sample_dwell_times(
    model: VisitorModel,
    is_relevant: BoolArray,
    rng: np.random.Generator,
    measured: MeasuredDwellTimes | None = None,
) -> FloatArray:
    """Return a dwell time in seconds for each element of `is_relevant`.

    `real` visitors follow a user study, or `measured` if given. `trained` visitors leave irrelevant pages
    quickly, and the dwell times of `noise` visitors are independent of relevance.
    """
    count = len(is_relevant)
    if model == "noise":
        is_relevant = rng.random(count) < USEFUL_CLICK_RATIO
    if measured and model != "trained":
        return np.where(is_relevant, rng.choice(measured.useful, count), rng.choice(measured.useless, count))
    useful, useless = TRAINED_MIXTURES if model == "trained" else REAL_MIXTURES
    return np.where(is_relevant, _sample_mixture(useful, count, rng), _sample_mixture(useless, count, rng))


def sample_clicks(
    target_topics: IntArray, page_topics: IntArray, rng: np.random.Generator, ranking: IntArray | None = None
) -> tuple[IntArray, IntArray]:
    """Sample a page from each visitor's topic in `target_topics`. Return the visitors and their pages.

    Visitors whose topic has no pages are omitted. Sampling is uniform, or position-biased if `ranking`
    gives the order in which pages are listed.
    """
    pages = np.full(len(target_topics), -1, dtype=np.int64)
    for topic in np.unique(target_topics[target_topics >= 0]):
        if ranking is None:
            listing, exponent = np.flatnonzero(page_topics == topic), 0.0
        else:
            listing, exponent = ranking[page_topics[ranking] == topic], POSITION_BIAS_EXPONENT
        if len(listing):
            weights = np.arange(1, len(listing) + 1) ** -exponent
            has_topic = target_topics == topic
            pages[has_topic] = rng.choice(listing, has_topic.sum(), p=weights / weights.sum())
    visitors = np.flatnonzero(pages >= 0)
    return visitors, pages[visitors]


def build_feedback(pages: IntArray, topics: IntArray, seconds: FloatArray) -> Feedback:
    """Return feedback in which every visit has its own visitor."""
    return Feedback(pages, topics, np.arange(len(pages)), np.ones_like(pages), seconds, seconds)


def _sample_mixture(mixture: Mixture, count: int, rng: np.random.Generator) -> FloatArray:
    weights, medians, sigmas = np.transpose(mixture)
    components = rng.choice(len(mixture), count, p=weights)
    return rng.lognormal(np.log(medians[components]), sigmas[components])
