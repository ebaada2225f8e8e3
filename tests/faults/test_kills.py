"""Commands killed by SIGKILL in the middle of their writes. Rerunning a command is the only recovery."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.load_generator import LoadGenerator
from tests.support.corpus import make_records, make_url

WRITE_PATTERN = r"^(INSERT INTO|UPDATE) \W?"
TOPIC_NAMES = "Garden,Astronomy,Baking"


def run_until_killed(install, pattern, match_number, *arguments):
    command = [sys.executable, "-m", "tests.faults.kill_on_sql", pattern, str(match_number), *arguments]
    env = install.env | {"PYTHONPATH": str(Path(__file__).parents[2])}
    result = subprocess.run(
        command, env=env, cwd=install.directory, capture_output=True, text=True, timeout=180
    )
    assert result.returncode == -signal.SIGKILL, result.stderr


@pytest.fixture
def clustered_install(install):
    install.run_command("add", install.write_records(make_records()))
    install.run_command("cluster", "--names", TOPIC_NAMES)
    return install


def test_the_first_start(install):
    run_until_killed(install, "^CREATE TABLE", 12, "config")
    assert install.run_command("config", "preset") == "adaptive\n"


def test_add(install):
    pages = install.write_records(make_records(numbers=range(500), words=48))
    install.run_command("config")
    # Each batch of pages begins by incrementing `CollectionState.revision`.
    run_until_killed(install, r"^UPDATE \W?clustering_catalogue", 2, "add", pages)
    assert 0 < len(install.export_rows("pages")) < 1500
    counts = json.loads(install.run_command("add", pages, "--json"))
    assert counts["added"] + counts["unchanged"] == len(install.export_rows("pages")) == 1500
    assert json.loads(install.run_command("search", "note astronomy", "--json"))["total"] == 500


def test_cluster(clustered_install):
    before = clustered_install.export_rows("pages"), clustered_install.export_rows("topics")
    for table in ("clustering_snapshot", "clustering_catalogue"):
        run_until_killed(clustered_install, WRITE_PATTERN + table, 1, "cluster", "--topics", "2")
    assert (clustered_install.export_rows("pages"), clustered_install.export_rows("topics")) == before
    assert len(json.loads(clustered_install.run_command("cluster", "--topics", "2", "--json"))["topics"]) == 2


def test_refine(clustered_install):
    (clustered_install.directory / "visits.csv").write_text(
        f"url,visitor,seconds,topic\n{make_url('g0')},v,2,garden"
    )
    clustered_install.run_command("importvisits", "visits.csv")
    for table in ("clustering_move", "clustering_catalogue"):
        run_until_killed(clustered_install, WRITE_PATTERN + table, 1, "refine", "--preset", "paper")
    assert "No run has moved it" in clustered_install.run_command("explain", make_url("g0"))
    assert json.loads(clustered_install.run_command("refine", "--preset", "paper", "--json"))["filtered"] == 1


def test_importlog(install):
    lines = (
        f'192.0.2.{n % 200} - - [05/Oct/2026:{n // 60:02}:{n % 60:02}:00 +0000] "GET /{n} HTTP/1.1" 200 9\n'
        for n in range(1000)
    )
    (install.directory / "access.log").write_text("".join(lines))
    install.run_command("config")
    run_until_killed(install, WRITE_PATTERN + "logs_(?!logsettings)", 2, "importlog", "access.log")
    assert [
        json.loads(install.run_command("importlog", "access.log", "--json"))["lines"] for _ in range(2)
    ] == [
        1000,
        0,
    ]


def test_backup_and_restore(clustered_install):
    clustered_install.run_command("backup", "site.backup")
    earlier_backup, pages = (
        (clustered_install.directory / "site.backup").read_bytes(),
        clustered_install.export_rows("pages"),
    )
    run_until_killed(clustered_install, f"^VACUUM|{WRITE_PATTERN}clustering_page", 1, "backup", "site.backup")
    assert (clustered_install.directory / "site.backup").read_bytes() == earlier_backup
    run_until_killed(
        clustered_install, WRITE_PATTERN + "ingest_source", 1, "restore", "site.backup", "--overwrite"
    )
    assert clustered_install.export_rows("pages") == pages


def test_concurrent_runs_under_load(clustered_install):
    with LoadGenerator(clustered_install.start_site()) as load:
        load.wait_for_reports()
        runs = [clustered_install.start_process("cluster", "--topics", number) for number in (1, 2)]
        assert [run.wait(180) for run in runs] == [0, 0]
        load.wait_for_reports()
    top_level_counts = [
        topic["count"] for topic in clustered_install.export_rows("topics") if not topic["parent"]
    ]
    assert sorted(top_level_counts) in ([30], [10, 20])
    assert (load.failures, load.find_lost_reports(clustered_install)) == ([], {})
