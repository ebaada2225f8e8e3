"""Ranks the candidate phrases for the label of a group of pages."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clustering.algorithms.labeling.phrases import get_phrase_statistics
from clustering.algorithms.labeling.surface_text import choose_surface_text
from clustering.algorithms.text.corpus import Corpus, wrap_with_corpus_cache
from clustering.algorithms.types import Embeddings, FloatArray, IntArray
from clustering.algorithms.vectors.kmeans import normalize_rows

MAX_SAMPLE_PAGES = 150
MAX_CANDIDATES = 20
MIN_DOCUMENT_FREQUENCY = 3
# The weight of an occurrence in a page's first lines, relative to one in its title.
BODY_WEIGHT = 0.5
# By word count: "operating system" is more specific than "system", although fewer pages contain it.
LENGTH_BOOSTS = np.array([0, 1.0, 1.9, 2.0])
MIN_REPETITIONS = 2
MAX_TEXT_TO_LEAD_RATIO = 2.5
# The exponent of a phrase's stem weights in its quality, without and with embeddings.
DISTINCTIVENESS_EXPONENTS = (0.6, 0.3)
MEANING_EXPONENT = 1.5
MIN_COSINE = 0.05
CORPUS_MEAN_WEIGHT = 0.8
CORPUS_SAMPLE_PAGES = 2000
# A phrase with this coverage needs no second noun.
SUFFICIENT_COVERAGE = 0.7
MAX_COORDINATED_WORDS = 6
# The quality of the weaker of two coordinated words, relative to the other. A verb falls below it.
MIN_COORDINATION_BALANCE = 0.4
MIN_TITLE_RATIO = 0.18
# For a phrase that is in too few titles: if its cosine with the pages is below CLOSE_COSINE, and otherwise.
UNTITLED_DISCOUNTS = (0.5, 0.75)
CLOSE_COSINE = 0.55
# A longer phrase replaces a phrase in it, as "Capital Gains Tax" does "gains", from this relative coverage.
MIN_EXTENSION_RATIO = 0.8
EXTENSION_BOOST = 1.05


@dataclass(frozen=True)
class LabelCandidate:
    stem_ids: frozenset[int]
    text: str
    # Per sampled page, from 0 to 1: how clearly the page is about the phrase.
    support: FloatArray
    # From the phrase's distinctiveness, its noun phrase score and its meaning.
    quality: float
    # The ratio of the pages that have the phrase in their title.
    title_ratio: float
    # Of the embeddings of the phrase and of the pages. 0 without a model.
    cosine: float = 0
    # True for two related nouns and a conjunction, such as "landlords and tenants".
    is_coordination: bool = False

    @cached_property
    def coverage(self) -> float:
        return float(self.support.sum()) / len(self.support)

    @property
    def confidence(self) -> float:
        """The coverage, discounted unless titles confirm that the phrase is a subject."""
        if self.title_ratio >= MIN_TITLE_RATIO:
            return self.coverage
        return self.coverage * UNTITLED_DISCOUNTS[self.cosine >= CLOSE_COSINE]


def sample_evenly(pages: IntArray, max_count: int) -> IntArray:
    """Return up to `max_count` evenly spaced elements of `pages`."""
    return pages[np.linspace(0, len(pages) - 1, min(max_count, len(pages)), dtype=np.int64)]


def rank_candidates(corpus: Corpus, pages: IntArray, stem_weights: dict[int, float]) -> list[LabelCandidate]:
    """Return the label candidates of `pages`, best first.

    `stem_weights` maps the IDs of the group's distinctive stems to weights with a maximum of 1.
    """
    sample = _deduplicate_by_title(corpus, sample_evenly(pages, MAX_SAMPLE_PAGES))
    occurrences = get_phrase_statistics(corpus).find_occurrences(sample, np.array(list(stem_weights)))
    phrases, phrase_ids = _find_unique_rows(occurrences.stem_ids)
    coverage = np.zeros((len(phrases), len(sample)))
    prominence = np.where(occurrences.is_in_title, 1, BODY_WEIGHT)
    np.maximum.at(coverage, (phrase_ids, occurrences.page), prominence)
    weights = _compute_phrase_weights(phrases, stem_weights, len(corpus.stems))
    frequencies = np.count_nonzero(coverage, axis=1)
    weights *= frequencies >= min(MIN_DOCUMENT_FREQUENCY, len(sample) / 3, frequencies.max(initial=0))
    top_ids = np.argsort(-np.sqrt(coverage.sum(axis=1)) * weights, kind="stable")[:MAX_CANDIDATES]
    support = _compute_support(corpus, sample, phrases[top_ids], coverage[top_ids])
    exponent = DISTINCTIVENESS_EXPONENTS[corpus.embeddings is not None]
    is_titled = np.zeros(coverage.shape, dtype=bool)
    title_rows = occurrences.is_in_title & ~occurrences.is_in_identifier
    is_titled[phrase_ids[title_rows], occurrences.page[title_rows]] = True
    title_ratios = is_titled.mean(axis=1)
    candidates = []
    for phrase_id, page_support in zip(top_ids, support, strict=True):
        text, score = choose_surface_text(corpus, occurrences, np.flatnonzero(phrase_ids == phrase_id))
        if (quality := math.sqrt(score) * weights[phrase_id] ** exponent) > 0:
            stem_ids = frozenset(phrases[phrase_id].tolist()) - {-1}
            candidates.append(LabelCandidate(stem_ids, text, page_support, quality, title_ratios[phrase_id]))
    candidates = _sort_by_score(_extend_phrases(_weigh_by_meaning(corpus, sample, candidates)))
    return _sort_by_score([*candidates, *_iter_coordinations(corpus, sample, candidates)])


def _sort_by_score(candidates: list[LabelCandidate]) -> list[LabelCandidate]:
    return sorted(candidates, key=lambda candidate: -round(candidate.confidence * candidate.quality, 9))


def _extend_phrases(candidates: list[LabelCandidate]) -> list[LabelCandidate]:
    """Rank each phrase just above any shorter one that rarely occurs outside it."""
    extended: list[LabelCandidate] = []
    for phrase in sorted(candidates, key=lambda candidate: len(candidate.stem_ids)):
        qualities = [
            EXTENSION_BOOST * part.quality * part.coverage / phrase.coverage
            for part in extended
            if part.stem_ids < phrase.stem_ids
            and phrase.coverage >= MIN_EXTENSION_RATIO * part.coverage
            and phrase.title_ratio >= max(MIN_EXTENSION_RATIO * part.title_ratio, MIN_TITLE_RATIO)
        ]
        extended.append(replace(phrase, quality=max([phrase.quality, *qualities])))
    return extended


def _compute_support(
    corpus: Corpus, pages: IntArray, phrases: IntArray, prominence: FloatArray
) -> FloatArray:
    """Return the mean of each phrase's `prominence` in each page's lead and of its repetition in the text."""
    stem_ids, columns = np.unique(np.where(phrases >= 0, phrases, phrases[:, :1]), return_inverse=True)
    counts = corpus.counts[pages][:, stem_ids].toarray()
    is_repeated = counts.T[columns.reshape(phrases.shape)].min(axis=1) >= MIN_REPETITIONS
    # A page may contain the words of a longer phrase without the phrase, so its ratio in leads sets a limit.
    max_ratios = np.where(phrases[:, 1] >= 0, MAX_TEXT_TO_LEAD_RATIO * prominence.mean(axis=1), 1)
    scales = (max_ratios / is_repeated.mean(axis=1).clip(1e-9)).clip(max=1)
    return (prominence + is_repeated * scales[:, None]) / 2


def _weigh_by_meaning(
    corpus: Corpus, pages: IntArray, candidates: list[LabelCandidate]
) -> list[LabelCandidate]:
    """Scale each quality by the cosine of the phrase with what distinguishes `pages` from the corpus."""
    if not corpus.embeddings or not candidates:
        return candidates
    direction = _compute_mean_embedding(corpus.embeddings, pages) - CORPUS_MEAN_WEIGHT * _get_corpus_mean(
        corpus
    )
    vectors = corpus.embeddings.embed_texts([candidate.text for candidate in candidates])
    cosines = (normalize_rows(vectors) @ normalize_rows(direction)).clip(MIN_COSINE).tolist()
    pairs = zip(candidates, cosines, strict=True)
    return [
        replace(each, quality=each.quality * cosine**MEANING_EXPONENT, cosine=cosine)
        for each, cosine in pairs
    ]


def _compute_mean_embedding(embeddings: Embeddings, pages: IntArray) -> FloatArray:
    return normalize_rows(embeddings.vectors[pages].astype(np.float32)).mean(axis=0, dtype=np.float64)


@wrap_with_corpus_cache
def _get_corpus_mean(corpus: Corpus) -> FloatArray:
    assert corpus.embeddings
    pages = sample_evenly(np.argsort(corpus.url_ranks), CORPUS_SAMPLE_PAGES)
    return _compute_mean_embedding(corpus.embeddings, pages)


def _iter_coordinations(
    corpus: Corpus, pages: IntArray, candidates: list[LabelCandidate]
) -> Iterator[LabelCandidate]:
    """Yield the pairs of leading one-word `candidates` that `pages` themselves join with "and"."""
    words = [candidate for candidate in candidates if len(candidate.stem_ids) == 1][:MAX_COORDINATED_WORDS]
    if not words or candidates[0].coverage >= SUFFICIENT_COVERAGE:
        return
    word_by_stem = {min(word.stem_ids): word for word in words}
    for first_stem, conjunction, second_stem in get_phrase_statistics(corpus).find_coordinations(pages):
        first, second = word_by_stem.get(first_stem), word_by_stem.get(second_stem)
        if first and second and first is not second and _is_balanced(first, second):
            text, support = (
                f"{first.text} {conjunction} {second.text}",
                np.maximum(first.support, second.support),
            )
            quality = math.sqrt(first.quality * second.quality)
            title_ratio, cosine = first.title_ratio + second.title_ratio, min(first.cosine, second.cosine)
            yield LabelCandidate(
                first.stem_ids | second.stem_ids,
                text,
                support,
                quality,
                title_ratio,
                cosine,
                is_coordination=True,
            )


def _is_balanced(first: LabelCandidate, second: LabelCandidate) -> bool:
    return min(first.quality, second.quality) >= MIN_COORDINATION_BALANCE * max(first.quality, second.quality)


def _deduplicate_by_title(corpus: Corpus, pages: IntArray) -> IntArray:
    """Keep one page per title, so that a long thread or series does not dominate the label."""
    return np.array(list({corpus.titles[page] or page: page for page in pages.tolist()}.values()))


def _find_unique_rows(rows: IntArray) -> tuple[IntArray, IntArray]:
    """Return the unique `rows` in a deterministic order, and each row's index among them."""
    values, codes = np.unique(rows, return_inverse=True)
    keys = codes.reshape(rows.shape) @ len(values) ** np.arange(rows.shape[1])
    _, first_indexes, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first_indexes], inverse


def _compute_phrase_weights(phrases: IntArray, stem_weights: dict[int, float], stem_count: int) -> FloatArray:
    """Return each phrase's mean stem weight times its length boost, or 0 if it repeats a stem."""
    # The extra element is the weight of the padding value -1.
    weights = np.zeros(stem_count + 1)
    weights[list(stem_weights)] = list(stem_weights.values())
    word_counts = (phrases >= 0).sum(axis=1)
    has_repeat = ((phrases == np.roll(phrases, 1, axis=1)) & (phrases >= 0)).any(axis=1)
    return weights[phrases].sum(axis=1) / word_counts * LENGTH_BOOSTS[word_counts] * ~has_repeat
