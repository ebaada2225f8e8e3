import os
from datetime import UTC, datetime

import pytest

from clustering.models import Page
from geniusfilter.search.service import search_pages
from tests.search.helpers import generate_filler, search_titles
from tests.support.corpus import add_records, run_command
from tests.support.factories import make_page, publish_topics


def search_names(query, **options):
    return [result.url.rpartition("/")[2] for result in search_pages(query, **options).results]


def make_versions(names, shared_word_count):
    for index, name in enumerate(names):
        text = (
            f"The attendance policy. {generate_filler(0, shared_word_count)} {generate_filler(index + 1, 5)}"
        )
        make_page("Attendance", text + " Attendance." * (index == 0), url=f"https://example.org/{name}")


@pytest.mark.parametrize("shared_word_count", [0, 300])
def test_the_newest_version_leads_unless_the_query_names_another(shared_word_count):
    make_versions([f"policy-{year}.pdf" for year in (2022, 2021, 2025, 2024, 2023)], shared_word_count)
    response = search_pages("attendance policy")
    assert (search_names("attendance policy"), response.total) == (["policy-2025.pdf"], 1)
    assert response.results[0].collapsed_count == 4
    assert len(search_names("attendance policy", fold=False)) == 5
    assert search_names("attendance policy 2023") == ["policy-2023.pdf"]
    assert search_names("what was the attendance policy in 2023") == ["policy-2023.pdf"]


def test_a_topic_of_versions_lists_the_newest_first():
    make_versions([f"policy-{year}.pdf" for year in (2023, 2025, 2024)], 0)
    publish_topics({"Attendance": list(Page.objects.all())})
    expected = ["policy-2025.pdf", "policy-2024.pdf", "policy-2023.pdf"]
    assert search_names("attendance") == search_names("", topic="attendance") == expected


def test_version_numbers_and_statuses_are_ordered():
    make_versions(["policy v2.docx", "policy v10 draft.docx", "policy v10.docx", "policy.docx"], 0)
    assert search_names("attendance") == ["policy v10.docx"]
    assert search_names("attendance v2") == ["policy v2.docx"]


def test_a_series_and_other_directories_are_not_versions():
    make_versions(["minutes-2024-01-05.pdf", "minutes-2024-02-09.pdf", "art/plan-2023", "music/plan-2024"], 0)
    assert search_pages("attendance").total == 4


def test_an_old_version_with_the_answer_does_not_hide_the_current_one():
    make_page("Report 2021", "The school opened a swimming pool and a climbing wall.")
    make_page("Report 2025", "The school closed.")
    assert search_titles("when did the school open the swimming pool") == ["Report 2021", "Report 2025"]


def test_among_near_duplicates_the_latest_date_leads(tmp_path):
    text, dates = f"Attendance. {generate_filler(0, 300)}", {"a": "2020-01-01", "b": "2024-01-01", "c": ""}
    add_records(
        tmp_path, [{"url": f"https://x.org/{n}", "text": f"{text} {n}", "date": d} for n, d in dates.items()]
    )
    assert search_names("attendance") == ["b"]


@pytest.fixture
def two_sources(tmp_path):
    (directory := tmp_path / "drive").mkdir()
    for name, year in [("old.txt", 2019), ("new.md", 2024)]:
        (directory / name).write_text(f"Notice\n\nThe garden. {generate_filler(year)}")
        os.utime(directory / name, (0, datetime(year, 3, 5, 12, tzinfo=UTC).timestamp()))
    run_command("add", directory)
    rows = [
        {"url": f"https://x.org/{name}", "text": f"The garden {name}."} for name in ("plan-2021", "undated")
    ]
    add_records(tmp_path, rows)


def test_the_api_filters_counts_and_sorts(client, two_sources):
    def search(**parameters):
        payload = client.get("/api/v1/search", {"q": "garden"} | parameters).json()
        return [(result["url"].rpartition("/")[2], result["date"]) for result in payload["results"]]

    old, plan, new = ("old.txt", "2019-03-05"), ("plan-2021", "2021-01-01"), ("new.md", "2024-03-05")
    assert search(sort="date") == [new, plan, old, ("undated", None)]
    assert search(sort="date", limit=2, page=2) == [old, ("undated", None)]
    assert search(after="2021", before="2024-03-05") == search(q="garden after:2021 before:2022") == [plan]
    assert search(source="drive", type="md") == search(q="", after="2024-03-05") == [new]
    assert search(q="garden -source:drive after:2000") == [plan]
    assert (search(language="de"), len(search(language="en-GB"))) == ([], 4)
    facets = client.get("/api/v1/search", {"q": "garden"}).json()["facets"]
    assert facets["year"] == [{"value": year, "count": 1} for year in ("2024", "2021", "2019")]
    assert facets["type"] == [{"value": "text", "count": 3}, {"value": "markdown", "count": 1}]
    assert facets["source"][0] == {"value": "drive", "count": 2}


@pytest.mark.parametrize("path", ["/search", "/api/v1/search"])
def test_an_invalid_date_parameter_is_explained(client, path):
    response = client.get(path, {"q": "garden", "after": "2024-02-30"})
    assert response.status_code == 400
    assert "must be a date such as 2024-03-05" in response.text


def test_an_operator_without_a_date_is_searched_as_words():
    make_page("Selectors", "Use before:hover in a style sheet.")
    assert search_titles("before:hover") == ["Selectors"]


def test_the_results_page_shows_dates_and_menus_and_tells_equal_titles_apart(client, two_sources):
    html = client.get("/search", {"q": "garden"}).text
    assert '<time datetime="2024-03-05">5 March 2024</time>' in html
    assert '<time datetime="2021">2021</time>' in html
    assert 'href="?q=garden&amp;after=2019&amp;before=2020"' in html
    html = client.get("/search", {"q": "garden", "source": "drive"}).text
    assert "Source: <bdi>drive</bdi>" in html
    for name in ("art", "music"):
        make_page("Timetable", f"Lessons in {name}.", url=f"https://example.org/{name}/timetable")
    assert '<span class="qualifier">(<bdi>music</bdi>)</span>' in client.get("/search?q=lessons").text
