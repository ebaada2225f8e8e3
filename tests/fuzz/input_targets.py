"""Fuzz targets for queries, settings and time reports."""

import json
import re
from html import unescape

from django.test import Client

from clustering.common.errors import UserError
from clustering.models import Page
from geniusfilter.ingest.parsers.types import normalize_lines
from geniusfilter.models import parse_origins
from geniusfilter.operations import configuration
from geniusfilter.search.autocomplete import suggest_completions
from geniusfilter.search.highlighting.snippets import Highlighter
from geniusfilter.search.index.documents import DocumentBuilder, IndexedPage
from geniusfilter.search.index.schemas import StoredPassage
from geniusfilter.search.query import parser
from geniusfilter.search.service import search_pages
from tests.fuzz.target import assert_storable, decode_argument, make_target
from tests.support.browser import USER_AGENT
from tests.support.factories import make_page
from tests.tracker.helpers import make_visitor_request
from tracker.models import Visit
from tracker.visits import parse_visit_token

TEXTS = [
    "Otters\nDon't run <script>a && b</script> in C++ 3.11, or e-mail Löwis.",
    "東京都の図書館。أحمد हिन्दी ﬁsh " + "The otter swims on. " * 20 + "Crayfish hide.",
]
_HIGHLIGHTED_TEXT_PATTERN = re.compile(r"(?:[^<>]|<mark>[^<>]+</mark>)*")


def _ensure_pages():
    if not Page.objects.filter(title="Text 0").exists():
        for index, text in enumerate(TEXTS):
            make_page(f"Text {index}", text)
    return Page.objects.filter(title__startswith="Text ")


@make_target(
    *('otter OR crayfish -"c++ 3.11"', "site:example.org/text -type:pdf topic:a ottre", "図書館 don't"),
    tokens=[" OR ", " -", "site:", "topic:", "type:", "“", "*", "script", "the ", "C#", "’", "\u00ad"],
)
def check_query(data):
    page_count, text = _ensure_pages().count(), parser.normalize_query(decode_argument(data))
    assert parser.normalize_query(text) == parser.apply_corrections(text, {}) == text
    response = search_pages(decode_argument(data))
    assert_storable(response.query, response.corrected or "")
    assert len(response.results) == response.total <= max(page_count, Page.objects.count())
    assert all(_HIGHLIGHTED_TEXT_PATTERN.fullmatch(result.snippet) for result in response.results)
    suggest_completions(decode_argument(data))


@make_target(
    *TEXTS,
    tokens=["'s", "’", "++", "3.2", "_", "\u00ad", "\u3099", "。", "ǅ", "¨", "a" * 70],
    test_iterations=500,
)
def check_snippet(data):
    """Highlight one of the terms of a page whose text is `data`."""
    text, builder = (
        normalize_lines(data.decode(errors="ignore").replace("\0", " ")),
        DocumentBuilder(["en"], has_model=False),
    )
    page = IndexedPage(1, "key", "https://a.test/", "Title", "text", "en", 0, "", "", text)
    passage = StoredPassage.from_bytes(builder.build_documents(page).passages[-1]["stored"][0])
    analyzer = builder.select_analyzer("en", text)
    terms = passage.terms.partition("\n")[2].split()
    if not terms or (term := terms[len(data) % len(terms)]) in ("_", "titl"):
        return
    html, _ = Highlighter([(term,)]).highlight_passage(passage, from_start=False)
    assert _HIGHLIGHTED_TEXT_PATTERN.fullmatch(html)
    visible_text = "".join(unescape(re.sub("</?mark>", "", html)).split())
    assert re.sub("[…·]", "", visible_text) in re.sub(r"[…·\s]", "", text)
    for marked_text in re.findall("<mark>(.*?)</mark>", html)[:-1]:
        assert set(analyzer.extract_terms(unescape(marked_text))) == {term.lstrip(".")}, html


@make_target(
    '{"ms": 1500.5, "left": false}', tokens=["true", "Infinity", "-0", "9" * 200, "e308"], test_iterations=50
)
def check_time_report(data):
    client = Client(headers={"User-Agent": USER_AGENT})
    client.cookies.load(make_visitor_request().COOKIES)
    html = client.get(f"/open/{_ensure_pages()[0].key}/").text
    token = re.search(r'data-visit="([^"]+)"', html)[1]
    response = client.post(f"/api/v1/visits/{token}/time", data, "text/plain")
    assert response.status_code in (204, 400)
    ms = Visit.objects.filter(id=parse_visit_token(token)).values_list("ms", flat=True).first()
    assert ms is None or (response.status_code == 204 and 0 <= ms <= json.loads(data)["ms"] + 1)


@make_target(
    "https://WWW.example.org:443/a, http://[::1]:8080\nhttp://straße.example", tokens="@ :80 :0 // www."
)
def check_origins(data):
    origins = parse_origins(decode_argument(data))
    assert parse_origins(" ".join(origins)) == origins
    # Only this form can match a browser's Origin header.
    for origin in origins:
        assert re.fullmatch(r"https?://([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:\d+)?", origin), origin


@make_target(
    "0.5", "12", "on", "adaptive", "auto", "https://example.org", "a, b", tokens="inf e _", test_iterations=20
)
def check_setting(data):
    for name in configuration.FIELDS:
        try:
            value = configuration.parse_value(name, decode_argument(data))
        except UserError:
            continue
        configuration.set_value(name, decode_argument(data))
        assert configuration.get_values()[name] == value
        assert configuration.parse_value(name, "" if value is None else str(value)) == value
