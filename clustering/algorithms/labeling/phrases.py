"""Extracts candidate phrases (n-grams) from the titles and first lines of pages."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from clustering.algorithms.text import english
from clustering.algorithms.text.corpus import LINE_BREAK, Corpus, wrap_with_corpus_cache
from clustering.algorithms.text.language import UNSPACED, get_noun_markers, get_verb_markers
from clustering.algorithms.types import BoolArray, FloatArray, IntArray

MAX_PHRASE_WORDS = 3
# An acronym must be this frequent relative to its lowercase form, and its title-case form this rare.
ACRONYM_RATIO = 0.15
MIN_CAPITALIZED_TITLE_RATIO = 0.2
# A noun is countable if its plural has this relative frequency, or occurs at all and the noun follows "a"
# in this ratio of its occurrences.
MIN_PLURAL_RATIO = 0.08
MIN_ARTICLE_RATIO = 0.02
CONJUNCTIONS = {"de": "und", "en": "and", "es": "y", "fr": "et", "it": "e", "nl": "en", "pt": "e"}
# Tokens that join words into a compound or an identifier.
CONNECTORS = {"-", "_", "__", "=", "()"}
IDENTIFIER_MARKS = {"_", "__", "::", "."}
# For a phrase that is only the prefix of a run of words, or part of a proper name, compound or identifier.
FRAGMENT_PENALTY = 0.3
# Overlapping character bigrams form one word if the rarer exceeds MIN_BIGRAM_RATIO of the other's
# frequency, and the adjacent bigrams stay below MAX_ADJACENT_BIGRAM_RATIO of the rarer's.
MIN_BIGRAM_RATIO = 0.25
MAX_ADJACENT_BIGRAM_RATIO = 0.8
NOUN_SAMPLE_PAGES = 5000
# The ratio of a typical noun's occurrences that are in a noun context, and the pseudo-count that smooths it.
NOUN_CONTEXT_RATIO = 0.08
PRIOR_OCCURRENCES = 8
MIN_NOUN_SCORE = 0.2
VERB_CONTEXT_PENALTY = 0.5
BOILERPLATE_SAMPLE_PAGES = 500
MIN_BOILERPLATE_RATIO = 0.02
MIN_BOILERPLATE_PAGES = 4


@dataclass(frozen=True)
class PhraseOccurrences:
    """Columns with one row per occurrence of a phrase."""

    # MAX_PHRASE_WORDS columns, padded with -1.
    stem_ids: IntArray
    form_ids: IntArray
    # An index into the `pages` argument of `find_occurrences`.
    page: IntArray
    is_in_title: BoolArray
    # The phrase is part of an identifier, such as "const_fn" or "os.path".
    is_in_identifier: BoolArray
    # From 0 to 1: how likely the occurrence is a complete noun phrase.
    noun_phrase_scores: FloatArray


class PhraseStatistics:
    """Corpus statistics for phrase extraction: noun likelihood, letter case and boilerplate lines."""

    def __init__(self, corpus: Corpus) -> None:
        self._surface_forms = corpus.surface_forms
        forms = corpus.surface_forms.forms
        self._line_break_id = forms.index(LINE_BREAK.strip())
        self._is_connector = np.array([form in CONNECTORS for form in forms])
        conjunction = CONJUNCTIONS.get(corpus.language)
        self._conjunction_ids = [index for index, form in enumerate(forms) if form == conjunction]
        self._is_identifier_mark = np.array([form in IDENTIFIER_MARKS for form in forms])
        self._is_bigram = np.array([len(form) == 2 and bool(UNSPACED.match(form)) for form in forms])
        self._is_capitalized = np.array([form[0].isupper() for form in forms])
        # The appended 0 is the frequency of stem ID -1.
        self._stem_frequencies = np.append(corpus.counts.sum(axis=0), 0)
        self._form_frequencies = Counter(
            dict(zip(forms, corpus.surface_forms.frequencies.tolist(), strict=True))
        )
        # A lowercase first word is informative only if the corpus capitalizes its titles.
        capitalized_count = sum(title[:1].isupper() for title in corpus.titles)
        has_cased_titles = capitalized_count > len(corpus) * MIN_CAPITALIZED_TITLE_RATIO
        self._first_title_words = {title.partition(" ")[0] for title in corpus.titles if has_cased_titles}
        rng = np.random.default_rng(0)
        shuffled_pages = rng.permutation(np.argsort(corpus.url_ranks))
        self._form_hashes = rng.integers(2**63, size=len(forms))
        self._boilerplate_hashes = self._find_boilerplate_lines(shuffled_pages[:BOILERPLATE_SAMPLE_PAGES])
        sample_form_ids = self._join_leads(shuffled_pages[:NOUN_SAMPLE_PAGES])[0]
        self._noun_scores = self._compute_noun_scores(sample_form_ids, corpus.language)
        self._countable_nouns = self._find_countable_nouns(sample_form_ids)

    def restore_acronym(self, word: str) -> str:
        """Map "xml" to "XML" and "urls" to "URLs" if the corpus often has that form, and rarely "Xml"."""
        frequencies = self._form_frequencies
        acronym = max(word.upper(), word[:-1].upper() + word[-1], key=frequencies.__getitem__)
        threshold = max(frequencies[word] * ACRONYM_RATIO, frequencies[word.title()] / ACRONYM_RATIO)
        return acronym if word.islower() and frequencies[acronym] > threshold else word

    def pluralize_noun(self, word: str) -> str:
        """Return the plural of the English `word` if it is countable in the corpus, or else `word`."""
        if not (word.islower() or word.istitle()):
            return word
        noun, frequencies = word.lower(), self._form_frequencies
        plural = english.pluralize_noun(noun)
        min_ratio = 0 if noun in self._countable_nouns else MIN_PLURAL_RATIO
        is_countable = frequencies[plural] > min_ratio * (frequencies[noun] + frequencies[noun.title()])
        return plural if is_countable else word

    def find_coordinations(self, pages: IntArray) -> list[tuple[int, str, int]]:
        """Return each distinct (stem ID, conjunction, stem ID) in the leads of `pages`, as in "X and Y"."""
        form_ids = self._join_leads(pages)[0]
        positions = np.flatnonzero(np.isin(form_ids, self._conjunction_ids))
        stem_ids, forms = self._surface_forms.stem_ids[form_ids], self._surface_forms.forms
        conjunctions = [forms[form_id] for form_id in form_ids[positions]]
        return sorted(
            {
                *zip(
                    stem_ids[positions - 1].tolist(),
                    conjunctions,
                    stem_ids[positions + 1].tolist(),
                    strict=True,
                )
            }
        )

    def has_fixed_case(self, word: str) -> bool:
        """Return True if `word` starts a title verbatim and never occurs in title case, like "urllib"."""
        return word in self._first_title_words and not self._form_frequencies[word.title()]

    def find_occurrences(self, pages: IntArray, required_stem_ids: IntArray) -> PhraseOccurrences:
        """Return the phrases in the leads of `pages` that contain one of `required_stem_ids`.

        A phrase is a unigram or bigram of content words, or a trigram that is a whole run of content words.
        """
        form_ids, token_pages, is_in_title = self._join_leads(pages)
        line_hashes, token_lines = self._hash_lines(form_ids)
        is_boilerplate = np.isin(line_hashes, self._boilerplate_hashes)[token_lines] & ~is_in_title
        stem_ids = np.where(is_boilerplate, -1, self._surface_forms.stem_ids[form_ids])
        run_ids = np.cumsum(stem_ids < 0)
        starts = np.flatnonzero(stem_ids >= 0)
        trigram_starts = starts[stem_ids[starts - 1] < 0]
        trigram_starts = trigram_starts[stem_ids[trigram_starts + MAX_PHRASE_WORDS] < 0]
        first = np.concatenate([starts, starts, trigram_starts])
        last = np.concatenate([starts, starts + 1, trigram_starts + MAX_PHRASE_WORDS - 1])
        required_counts = np.cumsum(np.isin(stem_ids, required_stem_ids))
        is_valid = (run_ids[first] == run_ids[last]) & (required_counts[last] > required_counts[first - 1])
        first, last = first[is_valid], last[is_valid]
        positions = first[:, None] + np.arange(MAX_PHRASE_WORDS)
        is_in_phrase = positions <= last[:, None]
        return PhraseOccurrences(
            stem_ids=np.where(is_in_phrase, stem_ids[positions], -1),
            form_ids=np.where(is_in_phrase, form_ids[positions], -1),
            page=token_pages[first],
            is_in_title=is_in_title[first],
            is_in_identifier=self._is_identifier_mark[form_ids[np.stack([first - 1, last + 1])]].any(axis=0),
            noun_phrase_scores=self._score_noun_phrases(form_ids, stem_ids, first, last, is_in_title),
        )

    def _score_noun_phrases(
        self, form_ids: IntArray, stem_ids: IntArray, first: IntArray, last: IntArray, is_in_title: BoolArray
    ) -> FloatArray:
        """Score the token spans from `first` to `last`, inclusive, by their last word and boundaries."""
        is_proper = self._is_capitalized[form_ids] & (stem_ids >= 0) & ~is_in_title
        is_fragment = (
            (stem_ids[last + 1] >= 0)
            | self._is_connector[form_ids[last + 1]]
            | self._is_connector[form_ids[first - 1]]
            | (is_proper[first - 1] & is_proper[first])
        )
        # Zero for every token that is not a character bigram.
        frequencies = self._stem_frequencies[stem_ids] * self._is_bigram[form_ids]
        lowest = np.minimum(frequencies[first], frequencies[last])
        highest = np.maximum(frequencies[first], frequencies[last])
        adjacent = np.maximum(frequencies[first - 1], frequencies[last + 1])
        is_whole_word = (adjacent < lowest * MAX_ADJACENT_BIGRAM_RATIO) & (
            lowest > highest * MIN_BIGRAM_RATIO
        )
        completeness = np.where(lowest > 0, is_whole_word, np.where(is_fragment, FRAGMENT_PENALTY, 1))
        return self._noun_scores[form_ids[last]] * completeness

    def _join_leads(self, pages: IntArray) -> tuple[IntArray, IntArray, BoolArray]:
        """Concatenate the leads of `pages`, padded with line breaks.

        Return each token's form ID, its index into `pages`, and whether it is in a title.
        """
        padding = np.full(MAX_PHRASE_WORDS, self._line_break_id)
        leads = [np.concatenate([padding[:1], self._surface_forms.leads[page], padding]) for page in pages]
        lengths = np.array([len(lead) for lead in leads])
        token_pages = np.repeat(np.arange(len(pages)), lengths)
        positions = np.arange(len(token_pages)) - (lengths.cumsum() - lengths)[token_pages]
        is_in_title = positions <= self._surface_forms.title_lengths[pages][token_pages]
        return np.concatenate(leads), token_pages, is_in_title

    def _hash_lines(self, form_ids: IntArray) -> tuple[IntArray, IntArray]:
        """Return the hash of each line in `form_ids`, and each token's line index."""
        is_break = form_ids == self._line_break_id
        return np.add.reduceat(self._form_hashes[form_ids], np.flatnonzero(is_break)), is_break.cumsum() - 1

    def _find_boilerplate_lines(self, pages: IntArray) -> IntArray:
        """Return the hashes of lines that many of `pages` repeat, such as menus, notices and signatures."""
        form_ids, token_pages, _ = self._join_leads(pages)
        line_pages = token_pages[form_ids == self._line_break_id]
        unique_pairs = np.unique(np.stack([self._hash_lines(form_ids)[0], line_pages]), axis=1)
        hashes, page_counts = np.unique(unique_pairs[0], return_counts=True)
        return hashes[page_counts >= max(MIN_BOILERPLATE_PAGES, MIN_BOILERPLATE_RATIO * len(pages))]

    def _find_countable_nouns(self, form_ids: IntArray) -> set[str]:
        """Return the forms that often follow an English indefinite article and end a phrase in `form_ids`."""
        forms = self._surface_forms.forms
        follows_article = np.array([form in ("a", "an") for form in forms])[form_ids[:-2]]
        nouns = form_ids[1:-1][follows_article & (self._surface_forms.stem_ids[form_ids[2:]] < 0)]
        min_counts = MIN_ARTICLE_RATIO * np.bincount(form_ids, minlength=len(forms))
        return {
            forms[form_id]
            for form_id in np.flatnonzero(np.bincount(nouns, minlength=len(forms)) > min_counts)
        }

    def _compute_noun_scores(self, form_ids: IntArray, language: str) -> FloatArray:
        """Estimate each form's likelihood of being a noun from its contexts in the text `form_ids`.

        A noun context is after a noun marker and before a non-content token. A verb marker counts against it.
        """
        vocabulary: dict[str, int] = {}
        word_ids = np.array(
            [vocabulary.setdefault(form.lower(), len(vocabulary)) for form in self._surface_forms.forms]
        )
        follows_noun_marker, follows_verb_marker = (
            np.isin(word_ids[form_ids[:-2]], [vocabulary[marker] for marker in markers & vocabulary.keys()])
            for markers in (get_noun_markers(language), get_verb_markers(language))
        )
        is_noun_context = follows_noun_marker & (self._surface_forms.stem_ids[form_ids[2:]] < 0)
        weights = is_noun_context - follows_verb_marker * VERB_CONTEXT_PENALTY
        prior_count = NOUN_CONTEXT_RATIO / 2 * PRIOR_OCCURRENCES
        noun_counts = np.bincount(word_ids[form_ids[1:-1]], weights, len(vocabulary)) + prior_count
        ratios = noun_counts / (
            np.bincount(word_ids[form_ids], minlength=len(vocabulary)) + PRIOR_OCCURRENCES
        )
        return (ratios / NOUN_CONTEXT_RATIO).clip(MIN_NOUN_SCORE, 1)[word_ids]


@wrap_with_corpus_cache
def get_phrase_statistics(corpus: Corpus) -> PhraseStatistics:
    return PhraseStatistics(corpus)
