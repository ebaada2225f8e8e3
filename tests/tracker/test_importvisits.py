import csv
import gzip
import io
import json
import random

import pytest
from django.core.management import call_command

from clustering.common.errors import UserError
from geniusfilter.utils import csv_io
from tests.tracker.helpers import make_visitor_request, simulate_visit
from tracker import feedback, keys, visits
from tracker.bulk_visits import ImportedVisit, store_visits
from tracker.models import ImportedRow, Visit

URL = "https://example.org/tennis"


@pytest.fixture
def import_text(tmp_path, topic):
    def import_text(text, *options, encoding="utf-8"):
        path, output = tmp_path / "visits.csv", io.StringIO()
        path.write_bytes(text.replace("URL", URL).encode(encoding))
        call_command("importvisits", path, "--json", *options, stdout=output, stderr=io.StringIO())
        return json.loads(output.getvalue())

    return import_text


def make_csv(name, *values):
    cells = {"url": "URL", "visitor": "a", "seconds": "5"}
    rows = [";".join((cells | {name: value}).values()) for value in values]
    return "\n".join([";".join(cells | {name: ""}), *rows])


def export_visits(file_format="csv"):
    output = io.StringIO()
    call_command("export", "visits", "--format", file_format, stdout=output)
    return output.getvalue()


def test_row_without_a_topic_informs_ranking_only(import_text):
    import_text("url,visitor,seconds,topic,query,position\nURL,a,5,sport,,\nURL?utm_source=x,b,7,,balls,3\n")
    assert feedback.load_topic_feedback().total_seconds.tolist() == [5]
    assert (
        feedback.load_query_feedback().total_seconds,
        feedback.load_query_feedback().position,
    ) == (7, 3)


def test_repeats_count_within_a_file_but_not_across_imports(import_text):
    assert import_text(make_csv("seconds", "5", "5"))["imported"] == 2
    assert import_text(make_csv("seconds", "5", "5"))["known"] == 2
    assert import_text(make_csv("seconds", "6", "5", "5", "5"))["imported"] == 2


@pytest.mark.parametrize("file_format", ["csv", "jsonl"])
def test_export_and_import_round_trip(import_text, page, topic, clock, file_format):
    simulate_visit(clock, make_visitor_request(), page, 1.234, topic, '-ssl, "図書館"', 4)
    visits.mark_wrong_topic(simulate_visit(clock, make_visitor_request(), page, None, topic))
    store_visits([ImportedVisit(page.pk, "=1+1", 9)] * 2, simulated=True)
    import_text(make_csv("at", "2020-02-03"))
    exported = export_visits(file_format)
    assert import_text(exported) == {"imported": 0, "known": 5, "skipped": 0, "problems": []}
    Visit.objects.all().delete()
    ImportedRow.objects.all().delete()
    assert import_text(exported)["imported"] == 5
    assert export_visits(file_format) == exported


@pytest.mark.parametrize("broken", ['{"url": "URL", "vis', "[1]", "[" * 100_000], ids=["cut", "list", "deep"])
def test_json_lines_with_a_broken_line_import_nothing(import_text, broken):
    with pytest.raises(UserError, match="Line 3 is not a JSON object"):
        import_text('{"url": "URL", "visitor": "a", "seconds": 5}\r\n\r\n' + broken)
    assert not Visit.objects.exists()


def test_an_invalid_byte_in_json_lines_affects_only_its_record(tmp_path, topic):
    record = json.dumps(
        {"url": URL, "visitor": "a", "seconds": 5, "query": "café 図書館"}, ensure_ascii=False
    )
    invalid_record = record.encode().replace("é".encode(), b"\xe9")
    path, output = tmp_path / "visits.jsonl", io.StringIO()
    path.write_bytes(b"\n".join([record.encode(), invalid_record, record.encode()]))
    call_command("importvisits", path, "--json", stdout=output, stderr=io.StringIO())
    (problem,) = json.loads(output.getvalue())["problems"]
    assert problem["line"] == 2 and "not valid UTF-8" in problem["cause"]
    assert [json.loads(line)["query"] for line in export_visits("jsonl").splitlines()] == ["café 図書館"] * 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_lines_in_unicode_encodings(import_text, encoding):
    import_text('{"url": "URL", "visitor": "a", "seconds": 5, "query": "café"}', encoding=encoding)
    assert json.loads(export_visits("jsonl"))["query"] == "café"


def test_bad_rows_are_reported_by_line_and_cause(import_text):
    rows = {
        "https://example.org/other,a,5": "is not a page",
        "URL,,5": "visitor is empty",
        "URL,1.2E+17,5": "rounded by a spreadsheet",
        "URL,a": "seconds is empty",
        "URL,a,-1": "is not from 0",
        "URL,a,1e99": "is not from 0",
        "URL,a,inf": "is not a number",
        "URL,a,5,cooking": "“cooking” is not the slug",
        "URL,a,5,,1.5": "whole number",
        "URL,a,5,,,March": "is not a date",
        "URL,a,5,,,2999-01-01": "future",
        "URL,a,5,,,,surplus": "more cells",
    }
    result = import_text("\n".join(["url,visitor,seconds,topic,position,at", *rows, "URL,a,5,SPORT"]))
    assert result["imported"] == 1
    for line, (problem, cause) in enumerate(zip(result["problems"], rows.values(), strict=True), 2):
        assert problem["line"] == line and cause in problem["cause"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("url,visitor,seconds\r\nURL,Zoë,12.5\r\n", "utf-8-sig"),
        ("sep=;\nReading, March\n\n Seconds ;Url;Visitor;Note\n;;\n12,5;URL;Zoë;x\n", "cp1252"),
        ("url\tvisitor\tseconds\rURL\tZoë\t0:00:12.5\rurl\tvisitor\tseconds", "utf-16"),
        ('"url", "visitor", "seconds",,\n"URL", "Zoë", "12.5 s",,', "utf-8"),
        ('[\n {\n  "Url": "URL", "Visitor": "Zoë", "Seconds": 12.5\n },\n]\n', "utf-8"),
    ],
)
def test_spreadsheet_and_editor_formats_are_imported(import_text, text, encoding):
    assert import_text(text, encoding=encoding)["skipped"] == 0
    assert list(Visit.objects.values_list("visitor", "ms")) == [("Zoë", 12_500)]


@pytest.mark.parametrize(
    ("values", "options", "ms"),
    [
        (["1,250", "2,5"], [], 1250),
        (["1,250", "2.5"], [], 1_250_000),
        (["1.250"], ["--decimal", "comma"], 1_250_000),
        (["1 250,5"], [], 1_250_500),
        (["0,250"], [], 250),
        (["１２．５"], [], 12_500),
    ],
)
def test_numbers(import_text, values, options, ms):
    import_text(make_csv("seconds", *values), *options)
    assert Visit.objects.earliest("id").ms == ms


@pytest.mark.parametrize(
    "values",
    [
        ["2024-02-03T14:00:00+02:00"],
        ["2024/02/03 12:00"],
        ["03.02.2024 12:00"],
        ["03/02/2024 12:00", "25/02/2024"],
        ["2/3/24 12:00 PM", "2/25/24"],
        ["Sat, 3 Feb 2024 14:00:00 GMT+2"],
        ["February 3, 2024 12:00 UTC"],
        ["1706961600"],
        ["1706961600000"],
        ["45325,5"],
        ["1706961600000000"],
        ["Sat, 03/02/2024 12:00", "Sun, 25/02/2024"],
        ["12:00 03.02.2024"],
        ["03 02 2024 12:00", "25 02 2024"],
        ["3.2.2024 13.30+01:30"],
        ["3.2.2024 12.00.00"],
        ["2024-02-03 14:00 UTC +2"],
        ["Sat Feb 03 2024 13:00:00 GMT+0100 (Central European Standard Time)"],
        ["03/Feb/2024:13:00:00 +0100"],
        ["2024年2月3日 12:00"],
    ],
    ids=str,
)
def test_dates(import_text, values):
    import_text(make_csv("at", *values))
    assert keys.from_ms(Visit.objects.earliest("id").at).isoformat() == "2024-02-03T12:00:00+00:00"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (make_csv("seconds", "5", "1.250"), "Line 3: seconds “1.250” could be 1.25 or 1250"),
        (make_csv("at", "2024-01-01", "03/02/2024"), "Line 3: .* --dates dmy"),
        (make_csv("at", "25/02/2024", "02/25/2024", "03/02/2024"), "Line 4: .* --dates dmy"),
        (make_csv("at", "Sat, 03/02/2024"), "--dates dmy"),
        (make_csv("at", "030224"), "No row"),
        (make_csv("at", "3 Feb 2024 12:00 CST"), "time zone"),
        (make_csv("visitor", "a", '"b', "c"), "Line 3 .* never closed"),
        (make_csv("url", "https://example.org/other"), "No row"),
        ("url,visitor,ms\nURL,a,5", "Not found: seconds"),
        ("url,visitor,seconds,Seconds", "2 columns"),
        ("PK\3\4", "as CSV"),
        ("", "header"),
    ],
)
def test_ambiguous_or_malformed_file_imports_nothing(import_text, text, reason):
    with pytest.raises(UserError, match=reason):
        import_text(text)
    assert not Visit.objects.exists()


def test_a_gzipped_file_is_read(tmp_path, topic):
    (tmp_path / "visits.gz").write_bytes(gzip.compress(f"url,visitor,seconds\n{URL},a,5".encode()))
    call_command("importvisits", tmp_path / "visits.gz", stdout=io.StringIO())
    assert Visit.objects.get().ms == 5000


def test_ip_address_in_the_visitor_column_is_not_stored(import_text):
    import_text(make_csv("visitor", "192.0.2.7", "192.0.2.7", "2001:db8::1"))
    assert len(feedback.load_page_feedback()) == 2
    assert "192.0.2.7" not in export_visits() and "db8::" not in export_visits()


def test_csv_output_escapes_formulas_and_round_trips():
    rng = random.Random(0)
    texts = ["".join(rng.choices("=+-@'\",;\t\na1 ", k=rng.randint(0, 4))) + "x" for _ in range(500)]
    output = io.StringIO()
    csv_io.write_csv(output, ["text", "number"], [(text, -5) for text in texts])
    for text, number in list(csv.reader(io.StringIO(output.getvalue())))[1:]:
        assert not text.lstrip().startswith(tuple("=+-@")) and number == "-5"
    rows = csv_io.read_table(output.getvalue(), {"text": ()}, ["text"])
    for row, text in zip(rows, texts, strict=True):
        assert text != text.strip() or row.cells["text"] == text
