"""The evidence that groups translations, and the look-alikes that must not."""

import numpy as np
import pytest

from geniusfilter.embeddings.model import normalize_vectors
from geniusfilter.ingest.translations.grouping import PageUrl, TranslationGrouper
from geniusfilter.ingest.translations.identification import identify_language
from geniusfilter.ingest.translations.similarity import match_vectors

ENGLISH = "This is the guide to all of the things that you should know about when you have a garden."
GERMAN = "Das ist die Anleitung für alles, was man über sie wissen sollte, wenn man auch einen Garten hat."


def group_paths(*page_urls):
    grouper = TranslationGrouper(page_urls)
    grouper.merge_parallel_paths()
    return grouper.list_groups()


@pytest.mark.parametrize(
    ("english_url", "german_url"),
    [
        ("https://example.org/en/guide", "https://example.org/de/guide"),
        ("https://example.org/", "https://example.org/de/index.html"),
        ("https://example.org/docs/en-US/guide/", "https://example.org/docs/de_DE/guide/"),
        ("https://www.example.org/guide", "https://de.example.org/guide"),
        ("https://example.org/guide.en.html", "https://example.org/guide.de.html"),
        ("https://example.org/guide.html.en", "https://example.org/guide.html.de"),
        ("/files/drive/guide.pdf", "/files/drive/guide_DE.pdf"),
        ("https://example.org/view?id=1", "https://example.org/view?lang=de&id=1"),
    ],
)
def test_urls_that_differ_in_a_language_marker_are_grouped(english_url, german_url):
    assert group_paths(PageUrl(1, english_url, "", "en"), PageUrl(2, german_url, "", "de")) == [[1, 2]]


@pytest.mark.parametrize(
    ("first_url", "second_url", "second_language"),
    [
        ("https://example.org/it/policy", "https://example.org/hr/policy", "en"),
        ("https://example.org/policy", "https://example.org/en/policy", "en"),
        ("https://example.org/en/policy", "https://example.org/de/prices", "de"),
        ("https://example.org/en/policy", "https://example.com/de/policy", "de"),
        ("https://example.fr", "https://example.de", "de"),
    ],
)
def test_other_similar_urls_are_not_grouped(first_url, second_url, second_language):
    assert group_paths(PageUrl(1, first_url, "", "en"), PageUrl(2, second_url, "", second_language)) == []


def test_notice_that_is_served_for_several_paths_joins_no_group():
    pages = [PageUrl(1, "/files/en/a", "", "en"), PageUrl(2, "/files/en/b", "", "en")]
    notices = [PageUrl(3, "/files/de/a", "", "de"), PageUrl(3, "/files/de/b", "", "de", is_duplicate=True)]
    assert group_paths(*pages, *notices) == []


@pytest.mark.parametrize(
    ("text", "declared_tag", "url", "expected"),
    [
        (ENGLISH, "de", "/files/de/a", "en"),
        (GERMAN, "en-US", "/files/a", "de"),
        (GERMAN, "", "/files/a", "de"),
        (ENGLISH, "", "/files/it/a", "en"),
        ("Kontakt", "de-AT", "/files/a", "de"),
        ("Kontakt", "", "/files/a", "en"),
        ("このコマンドはパッケージをインストールします。 to install it", "", "/files/a", "ja"),
        ("Это руководство о том, как и когда мы все будем ставить the package", "", "/files/ru/a", "ru"),
        ("ეს არის სახელმძღვანელო", "ka", "/files/a", "ka"),
    ],
)
def test_text_overrides_the_expected_language_only_if_clear(text, declared_tag, url, expected):
    assert identify_language(text, declared_tag, url, "en") == expected


def test_vectors_match_only_their_unrivaled_counterpart():
    random = np.random.default_rng(0)
    originals, language_offset = random.normal(size=(40, 64)), random.normal(size=64)
    # Page 1 is a rival of page 0, and the pages from 30 have no counterpart.
    originals[1] = originals[0] + 0.1 * random.normal(size=64)
    translations = originals + 0.3 * random.normal(size=(40, 64)) + language_offset
    rows, columns = match_vectors(normalize_vectors(translations), normalize_vectors(originals[:30]))
    assert rows.tolist() == columns.tolist() == list(range(2, 30))
