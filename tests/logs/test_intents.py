import base64
import re

import pytest
from defusedxml import ElementTree

from clustering.common.errors import UserError
from tests.logs.helpers import (
    SECTIONS,
    START_TIMESTAMP,
    configure_logs,
    get_statistics,
    make_line,
    make_session,
    simulate_log,
    simulate_sessions,
)
from tests.support.factories import make_page, publish_topics
from tracker.access_logs.models import IntentAnalysis
from tracker.models import Visit


def get_findings():
    return IntentAnalysis.objects.get().findings


def make_section_pages():
    return {
        (section, number): make_page(
            f"{section} {number}", url=f"https://example.org/{section}/{number}.html"
        )
        for section in SECTIONS
        for number in range(3)
    }


@pytest.mark.slow
def test_simulated_intents_are_found_and_named(import_lines, run_json):
    import_lines([*simulate_log(80), *make_session([("/news/0.html", 5)], "192.0.2.1")])
    output = run_json("intents")
    assert output["sessions"] == 80 and [group["size"] for group in output["groups"]] == [20] * 4
    assert {group["top_pages"][0].split("/")[1] for group in output["groups"]} == set(SECTIONS)
    assert all(
        sum(section in group["name"] for group in get_findings()["groups"]) == 1 for section in SECTIONS
    )
    assert get_findings()["short_sessions"] == 1 and run_json("intents") == output
    assert len(run_json("intents", "--groups", "2")["groups"]) == 2


def test_timed_visits_are_grouped_when_there_are_no_logs(run_json):
    pages = {page.url.removeprefix("https://example.org"): page for page in make_section_pages().values()}
    Visit.objects.bulk_create(
        Visit(
            visitor_key=visitor,
            page=pages[path],
            at=START_TIMESTAMP * 1000,
            ms=seconds * 1000,
            simulated=True,
        )
        for visitor, dwell_times in enumerate(simulate_sessions(40))
        for path, seconds in dwell_times
    )
    assert [group["size"] for group in run_json("intents")["groups"]] == [10] * 4
    assert get_findings()["simulated"] and IntentAnalysis.objects.get().source == "visits"
    with pytest.raises(UserError, match="no session of 3 or more page views in the access logs"):
        run_json("intents", "--source", "logs")


@pytest.mark.parametrize(
    ("granularity", "feature"), [("auto", "Words"), ("section", "/news/"), ("page", "/news/0.html")]
)
@pytest.mark.slow
def test_granularity(import_lines, run_json, granularity, feature):
    pages = list(make_section_pages().values())
    publish_topics({"Words": pages[:6], "Deeds": pages[6:]})
    configure_logs(granularity=granularity)
    import_lines(simulate_log(40))
    run_json("intents")
    assert feature in {name for group in get_findings()["groups"] for name, _ in group["profile"]}
    assert (
        get_statistics("Words").views
        == get_statistics("/news/").views + get_statistics("/shop/").views
        == 240
    )


@pytest.mark.parametrize("groups", ["0", "51"])
def test_an_invalid_group_count_is_rejected(run_json, groups):
    with pytest.raises(UserError, match="from 1 to 50"):
        run_json("intents", "--groups", groups)


def test_dwell_times_can_be_normalized_by_words_or_bytes(import_lines):
    for name, words in (("short", 100), ("middle", 200), ("long", 400)):
        make_page(name, words=words)
    configure_logs(normalise_length=True)
    import_lines(
        [
            *make_session([("/short", 40), ("/middle", 40), ("/long", 40)]),
            make_line(-40, "/unknown", size=2048),
        ]
    )
    assert [get_statistics(name).prepared["mean"] for name in ("/short", "/long", "/unknown")] == [80, 20, 10]


def test_the_report_is_self_contained_and_escapes_text(import_lines, run_json, tmp_path, tab):
    pages = list(make_section_pages().values())
    publish_topics({"<i>$\\bad$ 図書館": pages[:6], "_Deeds": pages[6:]})
    import_lines(simulate_log(20))
    run_json("intents", "--report", str(report := tmp_path / "report.html"))
    html, requests = report.read_text(), []
    charts = [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall(r'base64,([^"]+)', html)]
    assert "<i>$\\bad$ 図書館" in "".join(charts[0].itertext())
    tab.on("request", lambda request: requests.append(request.url))
    tab.set_content(html)
    assert tab.evaluate("[...document.images].filter(image => image.naturalWidth).length") == len(charts) > 9
    assert not tab.query_selector("i") and "By frequency only" in tab.inner_text("main")
    assert all(url.startswith("data:") for url in requests)


@pytest.mark.slow
def test_sessions_without_any_time_still_make_a_report(import_lines, run_json, tmp_path):
    configure_logs(outliers="farzan")
    import_lines(make_session([("/a/", 1), ("/b/", 1)]))
    assert run_json("intents", "--report", str(tmp_path / "report.html"))["groups"][0]["size"] == 1
