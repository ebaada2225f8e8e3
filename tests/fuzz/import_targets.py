"""Fuzz targets for the files that `importvisits`, `importlog`, `evaluate` and `restore` read."""

import io
import json
import math
import struct
import zlib
from contextlib import suppress

from django.conf import settings

from clustering.common.errors import UserError
from clustering.models import Page
from geniusfilter.evaluation.inputs import read_corpus, read_dwell_times
from geniusfilter.transfer.dates import parse_date
from geniusfilter.transfer.numbers import AmbiguousValueError, parse_number
from geniusfilter.utils import csv_io
from tests.fuzz.target import assert_storable, make_target, write_input
from tests.logs.test_formats import SAMPLE_LINES
from tests.support import corpus
from tests.support.factories import make_page
from tracker.access_logs import url_table
from tracker.access_logs.block_parser import parse_block
from tracker.access_logs.log_reader import LogReader
from tracker.access_logs.request_filter import FilterRules

URL = corpus.make_url("otter")
DATE_TOKENS = "T Z UTC GMT+2 +24:00 -0530 PM Feb Sat 31 1970 0001 9999 / h m s of"


def _ensure_page():
    if not Page.objects.filter(url=URL).exists():
        make_page("Otter", "Otters eat crayfish.")


@make_target("a;b\n1;'=2", '"a,b",c', tokens=['""', "'=", "\r\n"], test_iterations=1000)
def check_table(data):
    """Any text splits into rows or is rejected, and any cell survives a round trip."""
    text, output = data.decode(errors="ignore").strip(), io.StringIO()
    csv_io.write_csv(output, ["a", "b"], [(f"{text}.", "end")])
    (row,) = csv_io.read_table(output.getvalue(), {"a": (), "b": ()}, ["a"])
    assert row.cells == {"a": f"{text}.", "b": "end"}
    for separator in csv_io.SEPARATORS:
        line_numbers = [line_number for line_number, _ in csv_io.split_rows(text, separator)]
        assert line_numbers == sorted(set(line_numbers))


@make_target("1,250.5", "1 250,5", "１２．５e3", tokens="000 e E − ’", test_iterations=2000)
def check_number(data):
    for decimal_mark in (".", ",", None):
        with suppress(ValueError, AmbiguousValueError):
            value = parse_number(data.decode(errors="ignore"), decimal_mark)
            assert not math.isnan(value)
            assert math.isinf(value) or parse_number(repr(value), ".") == value


@make_target(
    *("2024-02-03T14:00:00+02:00", "2/3/24 12:00 PM", "Sat, 3 Feb 2024 14:00 GMT+2", "1706961600", "45325,5"),
    tokens=DATE_TOKENS,
    test_iterations=1000,
)
def check_date(data):
    with suppress(ValueError, AmbiguousValueError):
        timestamp = parse_date(data.decode(errors="ignore"), "dmy")
        assert parse_date(timestamp.isoformat(), None) == timestamp


@make_target(
    f"Title\nurl;visitor;seconds;query;position;at;note\n{URL};a;1,5;b c;2;03.02.2024;d\n{URL};::1;0:00:05",
    json.dumps({"url": URL, "visitor": "a", "seconds": 5, "query": "b", "wrong_topic": False}),
    tokens=DATE_TOKENS,
    test_iterations=50,
)
def check_visits(data):
    _ensure_page()
    path = write_input("visits.csv", data)
    first, second = (corpus.run_command("importvisits", path, "--json") for _ in range(2))
    assert_storable(first)
    first, second = json.loads(first), json.loads(second)
    assert (second["imported"], second["known"]) == (0, first["imported"] + first["known"])


@make_target(
    *("".join(f"{line}\n" for line in [*lines, lines[-1]]) for lines in SAMPLE_LINES.values()),
    tokens=['] "', " [", '\\"', "\\x", "#Fields: ", "rt=", "ms", "http://", ";a=", '" "', "\\n"],
    seed_glob="logs/formats/*",
    test_iterations=400,
)
def check_log(data):
    for block in LogReader(io.BytesIO(data), "access.log").iter_blocks():
        lines = parse_block(block, FilterRules(b"secret", "id", ""))
        assert len(lines.hashes) == len(lines.kinds) <= block.text.count("\n") + 1
        assert all(0 <= timestamp < 1e10 for timestamp in lines.timestamps)
        assert_storable(*lines.views.urls, *(line.reason + line.shape for line in lines.rejections))
        assert url_table.unpack_table(url_table.pack_table(lines.views)).urls == lines.views.urls


@make_target(
    "\n".join(json.dumps({"url": URL, "title": "A", "text": f"B {n}", "label": n}) for n in ("c", 1, 1)),
    tokens=['"label":', "true", "1.5"],
)
def check_corpus(data):
    labeled = read_corpus(write_input("corpus.jsonl", data))
    assert len(labeled.classes) == len(labeled.document_indexes)
    assert labeled.document_indexes.max() == len(labeled.documents) - 1
    assert len(set(labeled.class_names)) == labeled.classes.max() + 1 > 1
    for document in labeled.documents:
        (document.url + document.title + document.text).encode()


@make_target(
    "dwell_seconds,label\n1.5,1\n30,4\n", "Study\nLabel;dwell_seconds\n1;1,5\n3;30", seed_glob="dwell/*"
)
def check_dwell(data):
    for times in vars(read_dwell_times(write_input("dwell.csv", data))).values():
        assert len(times) and all(0 <= seconds < math.inf for seconds in times)


@make_target(b"", test_iterations=5)
def check_backup(data):
    """Each four bytes of `data` encode an offset in a valid backup, and the byte to write there."""
    backup_path = settings.DATA_DIR / "valid.backup"
    if not backup_path.exists():
        _ensure_page()
        corpus.run_command("backup", backup_path)
    content, expected_pages = bytearray(backup_path.read_bytes()), corpus.export_rows("pages")
    # Most of a small database is padding.
    nonzero_offsets = [offset for offset, byte in enumerate(content) if byte]
    for offset_seed, byte in struct.iter_unpack("3sB", data[: len(data) // 4 * 4]):
        content[nonzero_offsets[zlib.crc32(offset_seed) % len(nonzero_offsets)]] = byte
    with suppress(*[UserError] * bool(data)):
        corpus.run_command("restore", write_input("corrupt.backup", content), "--overwrite")
    assert corpus.export_rows("pages") == expected_pages
