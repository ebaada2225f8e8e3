import json
import logging
import re
import subprocess
import sys

import pytest

from clustering.models import Page
from geniusfilter.utils.progress import show_progress_bars
from tests.support.corpus import export_rows, run_command
from tests.support.factories import make_page
from tracker.bulk_visits import ImportedVisit, store_visits

# A window title, a screen erase in its 7-bit and 8-bit forms, a backspace and DEL.
UNTRUSTED_TEXT = "otter \x1b]0;title\x07 \x1b[2J \x9b2J \x08\x7f \\\x9b"
CONTROL_CHARACTER = re.compile("[\x07\x08\x1b\x7f\x9b]")
PAGE_URL = "https://example.org/otter"


@pytest.fixture
def page(db):
    page = make_page("Otter", "The otter swims in the river.")
    Page.objects.update_with_revision(title=UNTRUSTED_TEXT)
    store_visits([ImportedVisit(page.pk, "visitor", 20, query=UNTRUSTED_TEXT)])
    return page


@pytest.mark.parametrize(
    "arguments",
    [
        ("export", "pages"),
        ("export", "pages", "--format", "csv"),
        ("export", "visits"),
        ("export", "visits", "--format", "csv"),
        ("explain", PAGE_URL),
        ("search", "otter"),
        ("search", "otter", "--json"),
    ],
    ids=" ".join,
)
def test_commands_escape_control_characters(page, arguments):
    output = run_command(*arguments)
    assert r"\u001b[2J" in output
    assert not CONTROL_CHARACTER.search(output)


def test_json_output_is_lossless(page):
    assert export_rows("visits")[0]["query"] == UNTRUSTED_TEXT
    assert json.loads(run_command("search", "otter", "--json"))["results"][0]["title"] == UNTRUSTED_TEXT


def test_csv_keeps_crlf_and_joiners_but_escapes_a_lone_carriage_return(page):
    Page.objects.update_with_revision(title="می\u200cروم\rx")
    assert run_command("export", "pages", "--format", "csv").split("\r\n")[1].split(",")[1] == (
        '"می\u200cروم\\u000dx"'
    )


def test_progress_bars_escape_the_stage(capsys):
    with show_progress_bars() as progress:
        progress("Reading \x1b[2J", 1, 2)
    assert r"Reading \u001b[2J" in capsys.readouterr().err


def test_log_records_are_escaped():
    (handler,) = [handler for handler in logging.getLogger().handlers if handler.name == "stderr"]
    error_info = (ValueError, ValueError(UNTRUSTED_TEXT), None)
    output = handler.format(logging.makeLogRecord({"msg": UNTRUSTED_TEXT, "exc_info": error_info}))
    assert output.count(r"\u001b[2J") == 2
    assert not CONTROL_CHARACTER.search(output)


@pytest.mark.parametrize("error_class", ["UserError", "ValueError"])
def test_error_messages_and_tracebacks_are_escaped(error_class):
    program = (
        "from unittest.mock import Mock; from geniusfilter import cli; "
        "from clustering.common.errors import UserError; "
        f"cli._run_command = Mock(side_effect={error_class}({UNTRUSTED_TEXT!r})); cli.main()"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert r"\u001b[2J" in result.stderr
    assert not CONTROL_CHARACTER.search(result.stderr)
