import gzip
import io
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from django.core.management import call_command

from clustering.common.errors import UserError
from geniusfilter.evaluation.inputs import read_corpus, read_dwell_times
from tests.refinement.synthetic_site import COMMON_WORDS, WORDS

UNSAFE_LABEL = "<script>$\\bad{$ 図書館\x1b"


def generate_records(labels=("printer", "garden", "football")):
    """Yield 20 records per class. Three mostly use the next class's words, so clustering misassigns them."""
    rng, subjects = np.random.default_rng(0), ("printer", "garden", "football")
    for number in range(60):
        own, other = WORDS[subjects[number % 3]].split(), WORDS[subjects[(number + 1) % 3]].split()
        words = [*own[:5], *other * 3] if number < 9 else own * 3
        text = " ".join(rng.choice(words + COMMON_WORDS.split(), 300))
        yield {"url": f"https://example.org/{number}", "title": "", "text": text, "label": labels[number % 3]}


def write_corpus(directory, rows):
    path = directory / "corpus.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def run_evaluate(path, *options):
    output = io.StringIO()
    call_command(
        "evaluate",
        path,
        "--report",
        path.parent / "report.html",
        *options,
        stdout=output,
        stderr=io.StringIO(),
    )
    return json.loads(output.getvalue()) if "--json" in options else output.getvalue()


@pytest.fixture(scope="module")
def full_evaluation(tmp_path_factory):
    directory = tmp_path_factory.mktemp("whole")
    result = run_evaluate(
        write_corpus(directory, generate_records(("printer", "garden", UNSAFE_LABEL))),
        "--json",
        "--seeds",
        "2",
    )
    return result, (directory / "report.html").read_text()


@pytest.mark.slow
def test_the_sweeps_and_controls_run_for_both_presets(full_evaluation):
    for preset in ("adaptive", "paper"):
        result = full_evaluation[0]["presets"][preset]
        names = {trial["name"] for trial in result["trials"]}
        assert names >= {"10 s", "50 s", "3, 5", "9, 10", "with", "without", "noise", "text alone"}
        assert names >= {"position-biased clicks", "a tenth of the traffic", "ten times the traffic"}
        assert names >= {"90% typed searches", "typed searches alone, 20 visits a page"}
        assert [list(each["phases"]) for each in result["classes"]] == [
            ["cluster", "filter", "recluster"]
        ] * 3


@pytest.mark.slow
def test_trained_visitors_improve_macro_f1_and_noise_does_not(full_evaluation):
    result = full_evaluation[0]["presets"]["adaptive"]
    final_scores = {trial["name"]: trial["macro_f1"] for trial in result["trials"]}
    assert final_scores["trained"]["mean"] > result["macro_f1"] + 0.05
    assert final_scores["noise"]["mean"] == pytest.approx(result["macro_f1"], abs=0.03)
    assert any(score["sd"] for score in final_scores.values())


@pytest.mark.slow
def test_the_report_is_self_contained_and_escapes_labels(full_evaluation):
    html = full_evaluation[1]
    sources = re.findall(r'(?:src|href)="(.{5})', html)
    assert len(sources) >= 10 and set(sources) == {"data:"}
    assert "<script" not in html and "&lt;script&gt;" in html and "simulated" in html


@pytest.mark.slow
def test_results_are_independent_of_class_names(tmp_path):
    first, second = (
        run_evaluate(
            write_corpus(tmp_path, generate_records(labels)),
            "--json",
            "--quick",
            "--seeds",
            "1",
            "--preset",
            "adaptive",
        )
        for labels in (("football", "garden", "printer"), (1, 2, 3))
    )
    assert first["presets"]["adaptive"]["trials"] == second["presets"]["adaptive"]["trials"]


@pytest.mark.slow
def test_the_command_prints_a_table_and_creates_no_data_directory(tmp_path, pytestconfig):
    command = [
        sys.executable,
        pytestconfig.rootpath / "manage.py",
        "evaluate",
        write_corpus(tmp_path, generate_records()),
    ]
    environment = os.environ | {"GENIUSFILTER_DATA_DIR": str(tmp_path / "data")}
    output = subprocess.check_output(
        [*command, "--quick", "--preset", "paper"], cwd=tmp_path, env=environment, text=True
    )
    assert re.search(r"Readers: trained +\d\.\d{3} ± \d\.\d{3}", output)
    assert {path.name for path in tmp_path.iterdir()} == {"corpus.jsonl", "evaluation.html"}


@pytest.mark.slow
def test_blank_pages_score_zero(tmp_path):
    rows = [{"url": f"u{number}", "text": "", "label": number} for number in range(2)]
    result = run_evaluate(write_corpus(tmp_path, rows), "--json", "--quick")
    assert [preset["macro_f1"] for preset in result["presets"].values()] == [0, 0]


def test_a_duplicate_page_is_one_document_and_two_records(tmp_path):
    rows = list(generate_records())
    dataset = read_corpus(write_corpus(tmp_path, [*rows, rows[4] | {"url": "https://example.org/copy"}]))
    assert (len(dataset.documents), len(dataset.classes), dataset.document_indexes[-1]) == (60, 61, 4)


@pytest.mark.parametrize(
    "encode",
    [
        gzip.compress,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"),
        lambda data: data.decode().encode("utf-16"),
    ],
)
def test_compression_and_encoding_do_not_affect_the_corpus(tmp_path, encode):
    path = write_corpus(tmp_path, generate_records())
    expected = read_corpus(path)
    path.write_bytes(encode(path.read_bytes()))
    assert read_corpus(path).documents == expected.documents


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "2 to 200 different labels"),
        (b'\n{"url": "a", "text": "b"', "Line 2 is not a JSON object"),
        (b"[" * 100_000, "Line 1 is not a JSON object"),
        (b'{"url": "a", "text": "b"}', "line 1 needs a “label”"),
        (b'{"url": "a", "text": 5, "label": "c"}', "line 1 needs “text”"),
        (gzip.compress(b"{}" * 1000, mtime=0)[:20], "cut short"),
    ],
    ids=range(6),
)
def test_an_invalid_corpus_is_rejected_with_the_cause(tmp_path, content, message):
    (tmp_path / "corpus").write_bytes(content)
    with pytest.raises(UserError, match=message):
        run_evaluate(tmp_path / "corpus")


@pytest.mark.parametrize(
    "option", [("--seeds", "0"), ("--report", "corpus.jsonl"), ("--dwell", "missing.csv")]
)
def test_an_invalid_option_is_rejected(tmp_path, option):
    with pytest.raises(UserError, match=re.escape(option[1] if option[0] == "--dwell" else option[0])):
        run_evaluate(write_corpus(tmp_path, generate_records()), *option)


@pytest.mark.parametrize(
    "text",
    [
        "dwell_seconds,label\n30.5,4\n12,2\n3,1\n",
        "Study\n\nLabel; Dwell_Seconds\r\n4;30,5\r\n;\r\n2;12\r\n1;3",
    ],
)
def test_measured_dwell_times_are_split_by_rating(tmp_path, text):
    (tmp_path / "dwell.csv").write_text(text)
    dwell = read_dwell_times(tmp_path / "dwell.csv")
    assert (dwell.useful.tolist(), dwell.useless.tolist()) == ([30.5], [3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n", "with the columns"),
        ("dwell_seconds,label\nnan,1", "line 2"),
        ("dwell_seconds,label\n5,1", "label 3 or 4"),
    ],
)
def test_invalid_dwell_times_are_rejected(tmp_path, text, message):
    (tmp_path / "dwell.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        read_dwell_times(tmp_path / "dwell.csv")


def test_an_invalid_byte_in_the_corpus_is_reported_by_line(tmp_path):
    lines = [
        json.dumps(record, ensure_ascii=False).encode()
        for record in generate_records(("café", "tea", "図書館"))
    ]
    path = tmp_path / "corpus.jsonl"
    path.write_bytes(b"\n".join(lines))
    assert set(read_corpus(path).class_names) == {"café", "tea", "図書館"}
    lines[3] = lines[3].replace("é".encode(), b"\xe9")
    path.write_bytes(b"\n".join(lines))
    with pytest.raises(UserError, match="line 4 is not valid UTF-8"):
        read_corpus(path)
