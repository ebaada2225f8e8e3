"""Estimate the languages of the collection from evenly spaced pages."""

from collections.abc import Iterator

from django.db.models.functions import Left

from clustering.algorithms.text.language import detect_language
from clustering.models import Page
from geniusfilter.search.index.analysis import get_stemmer_language

# This prefix of a page is enough to determine its language and the collection's common terms.
MAX_SAMPLED_LENGTH = 8000
LANGUAGE_SAMPLE_SIZE = 60
MIN_LANGUAGE_DETECTION_LENGTH = 200
MIN_ASCII_RATIO = 0.9


def list_live_ids() -> list[int]:
    return sorted(Page.objects.filter_live().values_list("id", flat=True))


def sample_pages(page_ids: list[int], sample_size: int) -> Iterator[tuple[str, str, str]]:
    """Yield the language, title and text prefix of up to `sample_size` of `page_ids`."""
    pages = Page.objects.filter(id__in=page_ids[:: len(page_ids) // sample_size + 1]).order_by("id")
    return pages.values_list("language", "title", Left("text", MAX_SAMPLED_LENGTH)).iterator()


def detect_languages(page_ids: list[int]) -> list[str]:
    """Return the main language of `page_ids`, then every other stemmed language in a sample of them."""
    texts = _sample_texts(page_ids)
    languages = {
        get_stemmer_language(detect_language([text]))
        for text in texts
        if len(text) > MIN_LANGUAGE_DETECTION_LENGTH
    }
    return list(dict.fromkeys([detect_language(texts), *sorted(filter(None, languages))]))


def estimate_english_ratio(page_ids: list[int]) -> float:
    texts = _sample_texts(page_ids)
    return sum(map(_is_english, texts)) / max(1, len(texts))


def _is_english(text: str) -> bool:
    # `detect_language` also returns English for a language without a stop word list.
    return (
        len(text.encode("ascii", "ignore")) >= MIN_ASCII_RATIO * len(text) and detect_language([text]) == "en"
    )


def _sample_texts(page_ids: list[int]) -> list[str]:
    return [text for _, _, text in sample_pages(page_ids, LANGUAGE_SAMPLE_SIZE)]
