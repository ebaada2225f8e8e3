import gzip
import io
import json

import pytest
from django.core.management import call_command


@pytest.fixture
def write_log(tmp_path):
    def write_log(lines, name="access.log"):
        data = (lines if isinstance(lines, str) else "".join(f"{line}\n" for line in lines)).encode()
        path = tmp_path / name
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return str(path)

    return write_log


@pytest.fixture
def run_json(db):
    """A function that runs a command with --json and returns the parsed output."""

    def run_json(*arguments):
        output = io.StringIO()
        call_command(*arguments, "--json", stdout=output, stderr=io.StringIO())
        return json.loads(output.getvalue())

    return run_json


@pytest.fixture
def import_lines(run_json, write_log):
    return lambda lines, name="access.log": run_json("importlog", write_log(lines, name))
