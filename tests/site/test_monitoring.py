import re
import secrets
import shutil

import pytest
from django.db import connection, transaction
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.measure import find_free_port
from clustering.common.errors import UserError
from geniusfilter.jobs.queue import enqueue_job
from tests.support.corpus import run_command
from tests.support.factories import run_queued_jobs


def test_metrics_need_staff_or_the_token(collection, client, admin_client, monkeypatch):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 403
    assert admin_client.get("/metrics").status_code == 200
    monkeypatch.setenv("GENIUSFILTER_METRICS_TOKEN", "right")
    run_command("config", "login_only", "on")
    assert client.get("/metrics", headers={"Authorization": "Bearer wrong"}).status_code == 403
    text = client.get("/metrics", headers={"Authorization": "Bearer right"}).text
    pages = next(
        family for family in text_string_to_metric_families(text) if family.name == "geniusfilter_pages"
    )
    assert {sample.labels["state"]: sample.value for sample in pages.samples}["placed"] == 30


def test_the_tick_metric_is_zero_before_any_worker_has_run(admin_client):
    assert 'geniusfilter_last_timestamp_seconds{event="tick"} 0.0' in admin_client.get("/metrics").text


def test_the_health_check_needs_no_login(db, client):
    run_command("config", "login_only", "on")
    assert client.get("/healthz").json() == {"status": "ok"}


def test_djangos_deployment_checks_pass_behind_https(install):
    install.env["GENIUSFILTER_PUBLIC_URL"] = "https://library.example/search"
    install.env["GENIUSFILTER_SECRET_KEY"] = secrets.token_urlsafe(50)
    assert "no issues" in install.run_command("check", "--deploy", "--fail-level", "WARNING")


def test_doctor_passes_a_healthy_install_and_rebuilds_its_index(collection, data_dir):
    shutil.rmtree(data_dir / "index")
    assert "fault" not in run_command("doctor")
    assert any((data_dir / "index").iterdir())


def test_doctor_reports_a_failed_job_until_it_succeeds(db):
    enqueue_job("refine_topics")
    run_queued_jobs()
    with pytest.raises(UserError, match="Jobs"):
        run_command("doctor")
    run_command("cluster")
    enqueue_job("refine_topics")
    run_queued_jobs()
    assert "fault" not in run_command("doctor")


def test_doctor_reports_an_unreachable_broker_and_a_corrupt_database(install):
    install.env.pop("GENIUSFILTER_DATABASE_URL", None)
    install.env["GENIUSFILTER_BROKER_URL"] = f"redis://127.0.0.1:{find_free_port()}"
    install.env["GENIUSFILTER_SECRET_KEY"] = "for tests only"
    result = install.try_command("doctor")
    assert result.returncode == 1
    assert re.search(r"fault +Broker .*GENIUSFILTER_BROKER_URL", result.stdout)
    (install.directory / "data" / "geniusfilter.sqlite3").write_text("Overwritten by something else")
    assert re.search(r"fault +Database .*restore a backup", install.try_command("doctor").stdout)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "postgres://ann:s3cret/more@127.0.0.1/site"),
        ("DATABASE_URL", "postgres://ann:s3cret@127.0.0.1"),
        ("DATABASE_URL", "sqlite://"),
        ("BROKER_URL", "redis://:s3cret/more@127.0.0.1/0"),
        ("BROKER_URL", "rediz://:s3cret@127.0.0.1/0"),
        ("PUBLIC_URL", "https://[example.org"),
    ],
)
def test_a_malformed_url_is_reported_without_its_password(install, name, value):
    install.set_variables(SECRET_KEY="for tests only", **{name: value})
    result = install.try_command("worker")
    assert result.returncode == 1 and result.stderr.startswith(f"GENIUSFILTER_{name}")
    assert "s3cret" not in result.stderr


def test_doctor_reports_a_read_only_database(collection):
    read_only_sql = (
        "PRAGMA query_only = {}" if connection.vendor == "sqlite" else "SET transaction_read_only = {}"
    )
    with pytest.raises(UserError, match="Database"), transaction.atomic():
        connection.cursor().execute(read_only_sql.format("true"))
        try:
            run_command("doctor")
        finally:
            if connection.vendor == "sqlite":
                connection.connection.execute(read_only_sql.format("false"))
