"""Two web hosts, two workers and two beats that share only PostgreSQL and Redis, behind nginx with TLS."""

import json
import re
from contextlib import ExitStack, closing
from datetime import timedelta
from types import SimpleNamespace
from urllib.parse import urljoin

import psycopg2
import pytest

from benchmarks.measure import find_free_port
from tests.faults.load_generator import LoadGenerator, create_session
from tests.faults.servers import Nginx, Postgres, Redis
from tests.support.corpus import make_records
from tests.support.install import Install, wait_until

REFINEMENT_INTERVAL = timedelta(seconds=6)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory, ports = tmp_path_factory.mktemp("machines"), [find_free_port(), find_free_port()]
    (directory / "papers").mkdir()
    for number, page in enumerate(make_records()):
        (directory / "papers" / f"{number}.txt").write_text(f"{page['title']}\n\n{page['text']}")
    with ExitStack() as stack:
        postgres, redis, nginx = (
            stack.enter_context(server) for server in (Postgres(), Redis(), Nginx(ports))
        )
        shared_variables = {
            "DATABASE_URL": postgres.url,
            "BROKER_URL": redis.url,
            "PUBLIC_URL": nginx.url,
            "SECRET_KEY": "for tests only",
            "ADMIN_PASSWORD": "for tests only",
        }
        first, second, job_host = (
            stack.enter_context(Install(directory / name, **shared_variables)) for name in "abc"
        )
        hosts = [first.start_site(directory / "papers", port=ports[0]), second.start_site(port=ports[1])]
        for service in ("worker", "beat") * 2:
            job_host.start_service(service)
        job_host.run_command("config", "schedule_minutes", REFINEMENT_INTERVAL / timedelta(minutes=1))
        yield SimpleNamespace(
            postgres=postgres,
            redis=redis,
            nginx=nginx,
            hosts=hosts,
            job_host=job_host,
            directory=directory,
            shared_variables=shared_variables,
        )


def fetch_finished_runs(site):
    with closing(psycopg2.connect(site.postgres.url)) as connection, connection.cursor() as cursor:
        cursor.execute(
            "SELECT created_at, attempts FROM geniusfilter_job "
            "WHERE task = 'refine_on_schedule' AND state = 'done' ORDER BY id"
        )
        return cursor.fetchall()


def test_both_hosts_give_the_same_results_and_documents(site):
    first, second = (
        create_session().get(f"{host}/search/api/v1/search?q=telescope").json() for host in site.hosts
    )
    assert first == second
    assert first["total"] == 10
    path = first["results"][0]["url"].partition("/files/")[2]
    documents = {create_session().get(f"{host}/search/files/{path}").text for host in site.hosts}
    assert len(documents) == 1
    assert "telescope" in documents.pop()


def test_incrementally_updated_hosts_converge_to_the_results_of_a_new_host(site, tmp_path):
    def fetch_results(host):
        return [
            create_session().get(f"{host}/search/api/v1/search", params={"q": query}).json()
            for query in queries
        ]

    def is_compacted():
        manifests = [
            json.loads(path.read_text()) for path in site.directory.glob("[ab]/data/index/current.json")
        ]
        return [manifest["is_incremental"] for manifest in manifests if manifest["revision"] > before] == [
            False
        ] * 2

    texts = [page["text"] for page in make_records()]
    queries = [" ".join(text.split()[:4]) for text in texts[::3]]
    before = json.loads((site.directory / "a/data/index/current.json").read_text())["revision"]
    for number in range(20, 24):
        (site.directory / "papers" / f"{number}.txt").write_text(
            f"{texts[number][:150]} {texts[number - 10]}"
        )
    site.job_host.run_command("add", site.directory / "papers")
    # One host is searched at once, and the other not at all.
    fetch_results(site.hosts[0])
    with Install(tmp_path, **site.shared_variables) as new_host:
        hosts = [*site.hosts, new_host.start_site()]
        wait_until(is_compacted)
        # The scheduled job may publish topics between two responses.
        wait_until(
            lambda: fetch_results(hosts[0]) == fetch_results(hosts[1]) == fetch_results(hosts[2]), seconds=20
        )


def test_an_admin_signs_in_through_the_proxy(site):
    browser, login = create_session(site.nginx.ca_file), f"{site.nginx.url}/admin/login/?next=/search/admin/"
    form = browser.get(login).text
    fields = {
        "username": "admin",
        "password": "for tests only",
        "csrfmiddlewaretoken": browser.cookies["csrftoken"],
    }
    assert browser.post(login, fields, headers={"Referer": login}).url == f"{site.nginx.url}/admin/"
    styles = re.findall(r'href="([^"]+\.css)"', form)
    assert styles
    assert all(browser.get(urljoin(login, style)).ok for style in styles)
    assert f'"{site.nginx.url}/search?q=' in browser.get(f"{site.nginx.url}/opensearch.xml").text


def test_no_periodic_job_runs_twice(site):
    runs = wait_until(lambda: len(runs := fetch_finished_runs(site)) >= 4 and runs)
    assert {attempts for _, attempts in runs} == {1}
    # Two beats that each queued the job would make twice as many in this time.
    assert runs[-1][0] - runs[0][0] > REFINEMENT_INTERVAL * (len(runs) - 2)


@pytest.mark.parametrize("name", ["redis", "postgres"])
def test_a_restart_under_load_loses_nothing_and_needs_no_repair(site, name):
    server = getattr(site, name)
    with LoadGenerator(site.nginx.url, site.nginx.ca_file) as load:
        load.wait_for_reports()
        server.send_kill_signal()
        wait_until(lambda: load.failures) if name == "postgres" else load.wait_for_reports()
        server.start_process()
        load.wait_for_reports()
    assert not load.find_lost_reports(site.job_host)
    assert name == "postgres" or not load.failures
    before = len(fetch_finished_runs(site))
    # A job that the restart interrupted is requeued when its lease expires.
    wait_until(lambda: len(fetch_finished_runs(site)) > before, seconds=240)
