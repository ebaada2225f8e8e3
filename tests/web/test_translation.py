import re
from pathlib import Path

import pytest
from django.utils.translation import templatize, trans_real
from jinja2 import Environment
from jinja2.ext import extract_from_ast
from selectolax.lexbor import LexborHTMLParser

from geniusfilter.utils.environment import get_languages
from tests.web.support import get_texts, list_screen_urls, select_nodes

# Page content, text entered by an admin and query syntax are not translated.
UNTRANSLATED_SELECTOR = (
    "title, article, bdi, blockquote, pre, .title, .snippet, .section-snippet, .url, .topic-cards h3, "
    ".description, .key-pages ul, .notice, .answer-source"
)
TEMPLATE_DIRECTORY = Path(__file__).parents[2] / "templates/jinja2"
QUERY_SYNTAX = {"site:example.org", "type:pdf"}


@pytest.fixture
def pseudo_locale(monkeypatch, settings):
    """Activate a locale that wraps every message in brackets."""
    settings.LANGUAGE_CODE = "eo"
    settings.LANGUAGES = [("eo", "eo")]
    catalog = trans_real.translation("eo")
    monkeypatch.setattr(catalog, "gettext", lambda text: f"⟦{text}⟧")
    monkeypatch.setattr(
        catalog, "ngettext", lambda singular, plural, count: f"⟦{singular if count == 1 else plural}⟧"
    )


def test_every_word_of_the_site_goes_through_gettext(browser_client, collection, pseudo_locale):
    for url in list_screen_urls(collection):
        page = LexborHTMLParser(browser_client.get(url).text)
        assert "⟦" in page.body.text()
        for node in reversed(page.css(UNTRANSLATED_SELECTOR)):
            node.decompose()
        labels = [
            node.attributes[name] for name in ("aria-label", "placeholder") for node in page.css(f"[{name}]")
        ]
        text = " ".join([page.body.text(separator=" "), *labels])
        for _nesting in range(2):
            text = re.sub(r"⟦[^⟦⟧]*⟧", "", text)
        assert {word for word in text.split() if re.search("[a-zA-Z]", word)} <= QUERY_SYNTAX, url


def test_makemessages_extracts_every_message_of_the_jinja2_templates():
    """`makemessages` passes each template through `templatize`, which knows only Django's syntax."""
    message_count = 0
    for path in TEMPLATE_DIRECTORY.rglob("*.*"):
        source = path.read_text()
        extracted = [match[1] for match in re.findall(r""" _\((["'])(.*?)\1\) """, templatize(source))]
        expected = [message for _, _, message in extract_from_ast(Environment().parse(source))]
        assert sorted(extracted) == sorted(expected), path
        message_count += len(expected)
    assert message_count > 50


@pytest.mark.parametrize("url", ["/help/", "/nowhere"])
def test_each_request_gets_the_language_that_its_browser_prefers(browser_client, url):
    headings = set()
    for header, language, direction in [
        ("de-CH,de;q=0.9,en;q=0.8", "de", "ltr"),
        ("ar-EG", "ar", "rtl"),
        ("ja,es;q=0.4,fr;q=0.5", "fr", "ltr"),
        ("es-419", "es", "ltr"),
        ("ja", "en", "ltr"),
    ]:
        response = browser_client.get(url, headers={"Accept-Language": header})
        assert select_nodes(response, "html")[0].attributes == {"lang": language, "dir": direction}
        assert "Accept-Language" in response["Vary"]
        headings.update(get_texts(response, "h1"))
    assert len(headings) == 5


def test_only_a_translated_page_is_marked_as_model_translated(browser_client):
    german_response = browser_client.get("/help/", headers={"Accept-Language": "de"})
    assert "Sprachmodell" in get_texts(german_response, ".translation-notice")[0]
    assert not select_nodes(browser_client.get("/help/"), ".translation-notice")


def test_the_api_and_the_admin_panel_stay_in_english(admin_client):
    admin_client.defaults["HTTP_ACCEPT_LANGUAGE"] = "de"
    assert "There is no topic" in admin_client.get("/api/v1/search?topic=none").json()["detail"]
    assert select_nodes(admin_client.get("/admin/"), "html")[0].attributes["lang"] == "en"


def test_an_added_catalog_is_offered_unless_the_language_is_configured(tmp_path, monkeypatch):
    (tmp_path / "pt_BR/LC_MESSAGES").mkdir(parents=True)
    (tmp_path / "pt_BR/LC_MESSAGES/django.mo").touch()
    assert get_languages([tmp_path, tmp_path / "missing"]) == ["en", "pt-br"]
    monkeypatch.setenv("GENIUSFILTER_LANGUAGE", "de")
    assert get_languages([tmp_path]) == ["de"]
