"""Chooses the spelling, letter case and number in which a phrase is written as a label."""

from collections import defaultdict

from clustering.algorithms.labeling.phrases import PhraseOccurrences, get_phrase_statistics
from clustering.algorithms.text import english
from clustering.algorithms.text.corpus import Corpus, wrap_with_corpus_cache
from clustering.algorithms.text.language import is_label_candidate, join_tokens, strip_clitics
from clustering.algorithms.types import IntArray

# Applied per capitalized word: a subject is a better label than the name of a person.
PROPER_NOUN_PENALTY = 0.75
# Titles usually state a page's subject.
TITLE_BOOST = 2
ABSTRACT_NOUN_BOOST = 4

# The form IDs of an occurrence, and whether it is in a title.
_Variant = tuple[tuple[int, ...], bool]


def choose_surface_text(corpus: Corpus, occurrences: PhraseOccurrences, rows: IntArray) -> tuple[str, float]:
    """Return the best surface text of the phrase at `rows` of `occurrences`, and its noun phrase score."""
    title_flags = occurrences.is_in_title[rows].tolist()
    variants = zip(map(tuple, occurrences.form_ids[rows].tolist()), title_flags, strict=True)
    texts = _get_variant_cache(corpus)
    text_scores: dict[str, float] = defaultdict(float)
    for variant, score in zip(variants, occurrences.noun_phrase_scores[rows].tolist(), strict=True):
        text, is_candidate = texts.get(variant) or texts.setdefault(variant, _spell_variant(corpus, *variant))
        text_scores[text] += score * is_candidate
    if corpus.language == "en":
        text = _choose_english_text(corpus, text_scores)
    else:
        text = max(sorted(text_scores), key=text_scores.__getitem__)
    is_title_phrase = sum(title_flags) > 1
    # Outside titles, uppercase and mixed-case words are mostly constants and identifiers.
    capitalized_count = sum(
        word.istitle() or not (is_title_phrase or word.islower()) for word in text.split()
    )
    quality = (sum(text_scores.values()) / len(rows)) ** 0.75
    return text, quality * PROPER_NOUN_PENALTY**capitalized_count * (TITLE_BOOST if is_title_phrase else 1)


def _choose_english_text(corpus: Corpus, text_scores: dict[str, float]) -> str:
    """Prefer an abstract noun, and write a countable noun in the plural."""

    def score_text(text: str) -> float:
        return text_scores[text] * (ABSTRACT_NOUN_BOOST if text.endswith(english.ABSTRACT_SUFFIXES) else 1)

    text = max(sorted(text_scores), key=score_text)
    if " " not in text:
        return get_phrase_statistics(corpus).pluralize_noun(text)
    return plural if text_scores.get(plural := english.pluralize_noun(text)) else text


@wrap_with_corpus_cache
def _get_variant_cache(corpus: Corpus) -> dict[_Variant, tuple[str, bool]]:
    return {}


def _spell_variant(corpus: Corpus, padded_form_ids: tuple[int, ...], is_in_title: bool) -> tuple[str, bool]:
    """Return the text in the case that the corpus normally uses, and whether it can be a label."""
    form_ids = [form_id for form_id in padded_form_ids if form_id >= 0]
    words = [strip_clitics(corpus.surface_forms.forms[form_id]) for form_id in form_ids]
    if is_in_title or all(word.islower() for word in words[1:]):
        # Title case and a sentence-initial capital do not indicate a proper noun.
        usual_forms = [corpus.words[corpus.surface_forms.stem_ids[form_id]] for form_id in form_ids]
        words = [
            word.lower() if word.istitle() and usual_form.islower() else word
            for word, usual_form in zip(words, usual_forms, strict=True)
        ]
    words = list(map(get_phrase_statistics(corpus).restore_acronym, words))
    return join_tokens(words), is_label_candidate(words, corpus.language)
