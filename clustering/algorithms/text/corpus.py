"""Builds the document-term matrix of a collection, with the surface forms that labeling needs."""

import sys
from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from clustering.algorithms.text.citations import LineIndex
from clustering.algorithms.text.introductions import Introduction, extract_introduction
from clustering.algorithms.text.language import (
    MAX_TEXT_LENGTH,
    detect_languages,
    stem_tokens,
    strip_clitics,
    tokenize_chunk,
)
from clustering.algorithms.text.links import build_link_matrix
from clustering.algorithms.types import Breadcrumb, Document, Embeddings, IntArray

MAX_LEAD_TOKENS = 250
LANGUAGE_SAMPLE_FORMS = 10_000
MAX_CACHED_CHUNKS = 500_000
LINE_BREAK = " ¶ "

# Indexes into `SurfaceForms.forms`.
FormIds = NDArray[np.int32]
Value = TypeVar("Value")


@dataclass(frozen=True)
class SurfaceForms:
    """The tokens as written, before case folding and stemming. Topic labels are extracted from them."""

    forms: tuple[str, ...]
    # Per form: its collection frequency, and its column in `Corpus.counts`.
    # The column is -1 for stop words, numbers and punctuation.
    frequencies: IntArray
    stem_ids: IntArray
    # Per page: its lead (the title's tokens, then those of the first lines), and the title's token count.
    leads: tuple[FormIds, ...]
    title_lengths: IntArray


@dataclass(frozen=True, eq=False)
class Corpus:
    urls: tuple[str, ...]
    titles: tuple[str, ...]
    # Term frequencies, shape (pages, stems). Stems are in alphabetical order.
    counts: sparse.csr_array
    stems: tuple[str, ...]
    # The most frequent surface form of each stem.
    words: tuple[str, ...]
    # The word count of each page, including stop words.
    lengths: IntArray
    language: str
    surface_forms: SurfaceForms
    # Shape (pages, pages): `[i, j]` is True if page `i` lists the title of page `j`.
    citations: sparse.csr_array
    # The same for hyperlinks.
    links: sparse.csr_array
    breadcrumbs: tuple[tuple[Breadcrumb, ...], ...]
    tags: tuple[tuple[str, ...], ...]
    # Empty for a page without links, which cannot introduce a section.
    introductions: tuple[Introduction, ...]
    embeddings: Embeddings | None

    def __len__(self) -> int:
        return len(self.urls)

    @cached_property
    def url_ranks(self) -> IntArray:
        """Each page's index when pages are sorted by URL, then title."""
        return np.argsort(sorted(range(len(self)), key=lambda page: (self.urls[page], self.titles[page])))

    def sort_by_url(self) -> "Corpus":
        """Return the corpus in URL order, so that tie-breaking and rounding are independent of row order."""
        return self._sorted_copy or self

    @cached_property
    def _sorted_copy(self) -> "Corpus | None":
        """None if already sorted: caching `self` would create a reference cycle."""
        order = np.argsort(self.url_ranks)
        if np.array_equal(order, np.arange(len(self))):
            return None
        surface_forms = replace(
            self.surface_forms,
            leads=tuple(self.surface_forms.leads[page] for page in order),
            title_lengths=self.surface_forms.title_lengths[order],
        )
        embeddings = self.embeddings and self.embeddings._replace(vectors=self.embeddings.vectors[order])
        return replace(
            self,
            urls=tuple(self.urls[page] for page in order),
            titles=tuple(self.titles[page] for page in order),
            counts=self.counts[order],
            lengths=self.lengths[order],
            surface_forms=surface_forms,
            citations=self.citations[order][:, order],
            links=self.links[order][:, order],
            breadcrumbs=tuple(self.breadcrumbs[page] for page in order),
            tags=tuple(self.tags[page] for page in order),
            introductions=tuple(self.introductions[page] for page in order),
            embeddings=embeddings,
        )


def wrap_with_corpus_cache(compute: Callable[[Corpus], Value]) -> Callable[[Corpus], Value]:
    """Memoize `compute` for the lifetime of each corpus. Its result must not reference the corpus."""
    cache: WeakKeyDictionary[Corpus, Value] = WeakKeyDictionary()

    @wraps(compute)
    def get_cached(corpus: Corpus) -> Value:
        if corpus not in cache:
            cache[corpus] = compute(corpus)
        return cache[corpus]

    return get_cached


class _FormEncoder(dict[str, bytes]):
    """Encodes text as form IDs. Most whitespace-delimited chunks repeat, so their IDs are cached."""

    def __init__(self) -> None:
        self.form_ids: dict[str, int] = {}

    def __missing__(self, chunk: str) -> bytes:
        form_ids = self.form_ids
        ids = [form_ids.setdefault(token, len(form_ids)) for token in tokenize_chunk(chunk)]
        self[chunk] = encoded = array("i", ids).tobytes()
        return encoded

    def encode_text(self, text: str) -> FormIds:
        if len(self) > MAX_CACHED_CHUNKS:
            self.clear()
        chunks = text.replace("\n", LINE_BREAK).split()
        return np.frombuffer(b"".join(map(self.__getitem__, chunks)), dtype=np.int32)


def build_corpus(documents: Iterable[Document], embeddings: Embeddings | None = None) -> Corpus:
    """Analyze `documents` in a single pass. Only term counts and leads are kept, not the text."""
    encoder, line_index = _FormEncoder(), LineIndex()
    urls, titles, leads, title_lengths, length_scales = [], [], [], [], []
    breadcrumbs, links, tags, introductions = [], [], [], []
    indices, data, indptr = array("i"), array("i"), [0]
    for document in documents:
        text = document.text[:MAX_TEXT_LENGTH]
        title_tokens = encoder.encode_text(document.title[:MAX_TEXT_LENGTH])
        tokens = np.concatenate([title_tokens, encoder.encode_text(LINE_BREAK + text)])
        annotations = encoder.encode_text(" ".join([document.anchor_text, *document.tags]))
        form_ids, counts = np.unique(np.concatenate([tokens, annotations]), return_counts=True)
        indices.frombytes(form_ids.tobytes())
        data.frombytes(counts.astype(np.int32).tobytes())
        indptr.append(len(indices))
        line_index.add_page(text)
        urls.append(document.url)
        titles.append(document.title)
        breadcrumbs.append(document.breadcrumbs)
        links.append(tuple(map(sys.intern, document.links)))
        tags.append(document.tags)
        introductions.append(extract_introduction(document.title, text) if document.links else Introduction())
        leads.append(tokens[:MAX_LEAD_TOKENS].copy())
        title_lengths.append(min(len(title_tokens), MAX_LEAD_TOKENS))
        # Extrapolates the word count of a truncated page.
        length_scales.append(max(1.0, len(document.text) / MAX_TEXT_LENGTH))
    forms = tuple(encoder.form_ids)
    encoder.clear()
    form_counts = sparse.csr_array(
        (np.asarray(data), np.asarray(indices), np.array(indptr, dtype=np.int32)),
        shape=(len(urls), len(forms)),
    )
    frequencies = form_counts.sum(axis=0)
    # Ties are broken by the form itself, because form IDs depend on page order.
    by_frequency = sorted(range(len(forms)), key=forms.__getitem__, reverse=True)
    by_frequency.sort(key=frequencies.tolist().__getitem__, reverse=True)
    language, *other_languages = _detect_corpus_languages(
        {forms[form]: frequencies[form] for form in by_frequency[:LANGUAGE_SAMPLE_FORMS]}
    )
    stems, stem_ids = _build_vocabulary(stem_tokens(forms, language, other_languages))
    words = {stem_ids[form]: forms[form] for form in reversed(by_frequency)}
    is_word = np.array([form[0].isalnum() for form in forms], dtype=np.int32)
    return Corpus(
        urls=tuple(urls),
        titles=tuple(titles),
        counts=_sum_counts_by_stem(form_counts, stem_ids, len(stems)),
        stems=stems,
        words=tuple(strip_clitics(words[column]) for column in range(len(stems))),
        lengths=np.rint((form_counts @ is_word) * np.array(length_scales)).astype(np.int64),
        language=language,
        surface_forms=SurfaceForms(
            forms, frequencies, stem_ids, tuple(leads), np.array(title_lengths, dtype=np.int64)
        ),
        citations=line_index.build_citation_matrix(titles),
        links=build_link_matrix(urls, links),
        breadcrumbs=tuple(breadcrumbs),
        tags=tuple(tags),
        introductions=tuple(introductions),
        embeddings=embeddings,
    )


def _detect_corpus_languages(form_frequencies: dict[str, int]) -> list[str]:
    lowercase_frequencies: Counter[str] = Counter()
    for form, frequency in form_frequencies.items():
        lowercase_frequencies[form.lower()] += frequency
    return detect_languages(lowercase_frequencies)


def _build_vocabulary(form_stems: list[str]) -> tuple[tuple[str, ...], IntArray]:
    """Return the sorted distinct stems, and the index of each of `form_stems` among them (-1 for "")."""
    stems = tuple(sorted(set(form_stems) - {""}))
    columns = {stem: column for column, stem in enumerate(stems)}
    return stems, np.array([columns.get(stem, -1) for stem in form_stems], dtype=np.int64)


def _sum_counts_by_stem(
    form_counts: sparse.csr_array, stem_ids: IntArray, stem_count: int
) -> sparse.csr_array:
    form_ids = np.flatnonzero(stem_ids >= 0).astype(np.int32)
    form_to_stem = sparse.csr_array(
        (np.ones(len(form_ids), dtype=np.int32), (form_ids, stem_ids[form_ids].astype(np.int32))),
        shape=(len(stem_ids), stem_count),
    )
    counts = form_counts @ form_to_stem
    counts.sort_indices()
    return counts
