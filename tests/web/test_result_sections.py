from io import StringIO

import pytest
from django.core.management import call_command

from geniusfilter.search.responses import SectionLink
from geniusfilter.search.section_labels import format_section_label
from tests.support.factories import make_page
from tests.web.support import get_texts, make_sectioned_page, select_nodes


@pytest.fixture
def guide(db):
    return make_sectioned_page()


def test_a_result_shows_its_best_section_and_three_more(browser_client, guide):
    assert get_texts(browser_client.get("/search?q=shears"), ".best-section") == ["Shears <and> knives"]
    response = browser_client.get("/search?q=sharpen")
    [result] = browser_client.get("/api/v1/search?q=sharpen").json()["results"]
    assert len(result["more_sections"]) == 3
    assert [(link.text(), link.attributes["href"]) for link in select_nodes(response, ".section-link")] == [
        (section["title"], section["open_url"]) for section in [result["section"], *result["more_sections"]]
    ]
    assert get_texts(response, ".section-snippet mark") == ["Sharpen"] * 3


def test_an_answer_is_shown_as_text_with_a_link_to_its_source(browser_client, guide):
    answer = "A school lunch costs <b>3 euros</b> a day."
    text = f"Menus\nSoup is served daily.\nWhat does lunch cost?\n{answer}"
    make_page("Canteen", text, headings="Menus\nWhat does lunch cost?")
    response = browser_client.get("/search?q=how+much+does+lunch+cost")
    assert get_texts(response, ".answer blockquote, .answer a") == [answer, "Canteen › What does lunch cost?"]
    assert len({link.attributes["href"] for link in select_nodes(response, ".answer a, .title")}) == 1
    assert not select_nodes(browser_client.get("/search?q=lunch"), ".answer")
    call_command("search", "how much does lunch cost", stdout=(output := StringIO()))
    assert f"Possible answer, from result 1:\n   {answer}\n" in output.getvalue()


def test_the_search_command_names_the_sections(guide):
    call_command("search", "shears", stdout=(output := StringIO()))
    assert "\n   > Shears <and> knives\n" in output.getvalue()
    call_command("search", "sharpen", stdout=(output := StringIO()))
    assert output.getvalue().count("   Also: ") == 3


@pytest.mark.parametrize(
    ("title", "page_number", "expected"),
    [
        ("Tool care", None, ""),
        ("Tool", None, "Tool"),
        ("Tool care", 1, "Page 1"),
        ("", 12, "Page 12"),
        ("Rust", 12, "Rust · Page 12"),
    ],
)
def test_a_section_label_has_the_page_number_and_no_repeated_title(title, page_number, expected):
    section = SectionLink(title, "", page_number, "", "")
    assert format_section_label(section, "Tool care | The garden") == expected
