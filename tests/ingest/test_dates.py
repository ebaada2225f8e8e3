import os
import random
from datetime import UTC, date, datetime, timedelta

import pytest

from geniusfilter.ingest.models import SourceEntry
from geniusfilter.utils.dates import find_partial_date
from tests.support.corpus import add_records, generate_text, run_command

pytestmark = pytest.mark.django_db


def write_file(path, head="", modified_at="2020-06-01T12:00:00"):
    path.parent.mkdir(exist_ok=True, parents=True)
    text = generate_text("garden", path.name, 24)
    path.write_text(f"{head}<main><p>{text}</main>" if path.suffix == ".html" else f"{head}\n{text}")
    timestamp = datetime.fromisoformat(modified_at).replace(tzinfo=UTC).timestamp()
    os.utime(path, (timestamp, timestamp))


def get_dates():
    return {url.rpartition("/")[2]: date for url, date in SourceEntry.objects.values_list("url", "date")}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("minutes 5.3.2024", "2024-03-05"),
        ("Minutes March 2024", "2024-03"),
        ("policy_2022_final.docx", "2022"),
        ("policy2022.pdf", "2022"),
        ("Handbook 2023-24", "2023"),
        ("2024-13-45", "2024"),
        ("rfc2045.txt", ""),
        ("order 120245", ""),
    ],
)
def test_a_date_is_found_in_a_name(name, expected):
    assert find_partial_date(name) == expected


def test_any_day_is_found_in_each_spelling():
    rng = random.Random(0)
    for day in (date(1995, 1, 1) + timedelta(rng.randrange(11_000)) for _ in range(100)):
        for spelling in ("%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%b %d, %Y"):
            assert find_partial_date(f"notes_{day.strftime(spelling)}.txt") == day.isoformat()


def test_metadata_precedes_the_name_which_precedes_the_modification_time(tmp_path):
    meta = '<meta name="date" content="{}"><meta property="article:modified_time" content="{}">'
    write_file(tmp_path / "meta-2001.html", meta.format("2018-01-01", "2019-02-03T23:30:00-08:00"))
    write_file(tmp_path / "json.html", '<script>{"datePublished": "2017-04-05"}</script>')
    write_file(tmp_path / "time.html", '<time datetime="2016-07-08">then</time>')
    write_file(tmp_path / "future.html", '<meta name="date" content="2999-01-01">', "2011-01-01")
    write_file(tmp_path / "front.md", "---\ndate: 2014-01-01\nupdated: 'March 5, 2015'\n---")
    write_file(tmp_path / "2012" / "05" / "name.txt", modified_at="2021-01-01")
    write_file(tmp_path / "plain.txt", modified_at="2013-09-10T08:00:00")
    run_command("add", tmp_path)
    assert get_dates() == {
        **{"meta-2001.html": "2019-02-03", "json.html": "2017-04-05", "time.html": "2016-07-08"},
        **{"future.html": "2011-01-01", "front.md": "2015-03-05", "name.txt": "2012-05"},
        "plain.txt": "2013-09-10",
    }


def test_the_time_of_a_copy_or_a_template_is_no_date(tmp_path):
    for index in range(3):
        head = '<meta name="date" content="2013-12-23T23:15:00">'
        write_file(tmp_path / f"{index}.html", head, f"2020-06-01T12:00:0{index}")
    write_file(tmp_path / "edited.txt", modified_at="2022-02-02T10:00:00")
    run_command("add", tmp_path)
    expected = {"0.html": "", "1.html": "", "2.html": "", "edited.txt": "2022-02-02"}
    assert get_dates() == expected
    write_file(tmp_path / "edited.txt", modified_at="2023-03-03T10:00:00")
    run_command("add", tmp_path)
    assert get_dates() == expected
    write_file(tmp_path / "edited.txt", "A new line.", "2024-04-04T10:00:00")
    run_command("add", tmp_path)
    assert get_dates()["edited.txt"] == "2024-04-04"


def test_a_record_may_give_its_date(tmp_path):
    dates = {"a": "2020-01-02T10:00:00Z", "b": "2020-01-02T10:00:00Z", "c": "2020-01-02T10:00:01", "d": [1]}
    add_records(
        tmp_path, [{"url": f"https://example.org/{n}", "text": n, "date": d} for n, d in dates.items()]
    )
    assert get_dates() == {"a": "2020-01-02", "b": "2020-01-02", "c": "2020-01-02", "d": ""}
