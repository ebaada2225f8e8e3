"""The shared readers for gzip and JSON Lines."""

import gzip
import io
import os

import pytest

from clustering.common.errors import UserError
from geniusfilter.utils import files, json_lines

COMPRESSED = gzip.compress(b"otter " * 1000, mtime=0)


def read_records(data, max_line_length=1000):
    with files.open_input("records.jsonl.gz", gzip.compress(data)) as file:
        records = json_lines.iter_json_records(file, max_line_length, lambda: data)
        return [(record.location, type(record.error) if record.error else record.value) for record in records]


def test_decompress_gzip_accepts_exactly_max_bytes():
    assert files.decompress_gzip(COMPRESSED, 6000) == b"otter " * 1000
    with pytest.raises(files.SizeLimitError):
        files.decompress_gzip(COMPRESSED, 5999)


@pytest.mark.parametrize(
    "data",
    [COMPRESSED[:-9], COMPRESSED[:-8] + bytes(8), COMPRESSED[:10] + b"\xff" * 20],
    ids=["truncated", "checksum", "deflate"],
)
def test_every_gzip_failure_raises_corrupt_gzip_error(data):
    with pytest.raises(files.CorruptGzipError):
        files.decompress_gzip(data, 10_000)


@pytest.mark.parametrize("data", [COMPRESSED, b"otter " * 1000], ids=["gzip", "plain"])
def test_open_decompressed_reads_a_pipe(data):
    read_fd, write_fd = os.pipe()
    with os.fdopen(write_fd, "wb") as writer:
        writer.write(data)
    with os.fdopen(read_fd, "rb") as pipe:
        assert io.TextIOWrapper(files.open_decompressed(pipe)).read() == "otter " * 1000


def test_an_invalid_line_affects_no_other_record():
    data = b'{"a": 1}\n{"a"\n\n{"a": "\xe9"}\n"' + b"x" * 100 + b'"\n{"a": 2},'
    assert read_records(data, max_line_length=30) == [
        ("line 1", {"a": 1}),
        ("line 2", json_lines.JsonRecordError),
        ("line 4", json_lines.InvalidEncodingError),
        ("line 5", json_lines.RecordTooLongError),
        ("line 6", {"a": 2}),
    ]


def test_array_items_are_numbered():
    assert read_records(b'[{"a":\n1}, null, "\xe9"]') == [
        ("item 1", {"a": 1}),
        ("item 2", None),
        ("item 3", json_lines.InvalidEncodingError),
    ]


@pytest.mark.parametrize("ending", [b'{"a"', b'{"a"}]'])
def test_an_invalid_array_is_read_line_by_line(ending):
    assert read_records(b'[\n{"a": 1},\n' + ending)[1:] == [
        ("line 2", {"a": 1}),
        ("line 3", json_lines.JsonRecordError),
    ]


def test_objects_may_span_lines_and_any_other_value_is_an_error():
    objects = json_lines.iter_json_objects(b'{\n" URL": "a", "b": null\n}\n5')
    assert next(objects) == (1, {"url": "a"}, False)
    with pytest.raises(UserError, match="Line 4 is not a JSON object"):
        next(objects)
