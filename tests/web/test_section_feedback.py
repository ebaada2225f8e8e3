import re
from datetime import timedelta

import pytest
from django.test import Client

from clustering.models import Page
from geniusfilter.ingest.sections import OutlineEntry, encode_outline
from tests.support.browser import USER_AGENT
from tests.support.corpus import run_command
from tests.support.factories import make_page
from tests.tracker.helpers import make_ip_address
from tracker import retention

SECTIONS = {"Staff": "A permit costs ten pounds a year.", "Guests": "A permit costs two pounds for each day."}


def build_columns(sections):
    lines = ["Parking", *(line for section in sections.items() for line in section)]
    entries = [OutlineEntry(1 + 2 * index, 2, title, title.lower()) for index, title in enumerate(sections)]
    return {"text": "\n".join(lines), "outline": encode_outline(entries)}


@pytest.fixture
def page(db):
    return make_page("Parking", **build_columns(SECTIONS))


def list_sections(query="permit"):
    [result] = Client().get("/api/v1/search", {"q": query}).json()["results"]
    assert result["open_url"] == result["section"]["open_url"]
    return [result["section"], *result["more_sections"]]


def test_a_well_read_section_leads_its_result_after_an_edit_and_after_expiry(page, clock):
    first, second = list_sections()
    for _ in range(5):
        client = Client(headers={"User-Agent": USER_AGENT}, REMOTE_ADDR=make_ip_address())
        client.get("/")
        token = re.search(r'data-visit="([^"]+)"', client.get(second["open_url"]).text)[1]
        clock.add_seconds(90)
        client.post(f"/api/v1/visits/{token}/time", {"ms": 90_000}, "application/json")
    expected = [second["title"], first["title"]]
    assert [section["title"] for section in list_sections()] == expected
    Page.objects.update_with_revision(**build_columns({"Bicycles": "They are free."} | SECTIONS))
    clock.add_seconds(2 * 86_400)
    assert retention.expire_events(timedelta(days=1))["visits"] == 5
    assert [section["title"] for section in list_sections()] == expected


def test_an_imported_visit_credits_the_section_in_its_fragment(page, tmp_path):
    first, second = list_sections()
    rows = [f"{page.url}#{second['anchor']},v{number},90" for number in range(5)]
    (tmp_path / "visits.csv").write_text("\n".join(["url,visitor,seconds", *rows]))
    run_command("importvisits", tmp_path / "visits.csv")
    assert list_sections()[0]["title"] == second["title"]
    assert list_sections(f"{first['title']} permit")[0]["title"] == first["title"]
