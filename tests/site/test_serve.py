import json
import re
import socket
import stat
import subprocess
import urllib.error
import urllib.request
from contextlib import suppress

import pytest
import requests

from benchmarks.measure import GENIUSFILTER, find_free_port
from tests.support.corpus import make_records
from tests.support.install import wait_until


def fetch_text(url, **headers):
    with urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=30) as response:
        return response.read().decode()


def test_the_first_start_generates_secrets_and_prints_the_password_once(install):
    site_url = install.start_site()
    assert site_url in install.log.read_text()
    assert len(re.findall(r"Password: \S{16}", install.log.read_text())) == 1
    assert stat.S_IMODE((install.directory / "data").stat().st_mode) == 0o700
    with pytest.raises(urllib.error.HTTPError, match="404") as not_found:
        fetch_text(f"{site_url}/nowhere")
    assert b"DEBUG" not in not_found.value.read()
    with pytest.raises(urllib.error.HTTPError, match="400"):
        fetch_text(site_url, Host="elsewhere.example")

    install.server.terminate()
    assert install.server.wait(60) == 0
    install.start_site()
    assert install.log.read_text().count("Password: ") == 1


def test_files_are_owner_only_in_an_existing_directory_and_after_an_upgrade(install):
    def find_shared_files():
        return [path.name for path in data_directory.rglob("*") if path.stat().st_mode & 0o077]

    (data_directory := install.directory / "data").mkdir()
    (data_directory / "notes.txt").write_text("Not a file of the install.")
    (data_directory / "notes.txt").chmod(0o644)
    install.start_site(install.write_records(make_records()))
    assert find_shared_files() == ["notes.txt"]
    install.server.kill()
    subprocess.run(["chmod", "-R", "go+r", data_directory])
    install.run_command("config")
    assert find_shared_files() == ["notes.txt"]


def test_the_listen_address_is_an_allowed_host(install):
    port = find_free_port()
    install.start_process("serve", "--host", "127.0.0.2", "--port", port)

    def get_status():
        with suppress(requests.ConnectionError):
            return requests.get(f"http://127.0.0.2:{port}/", timeout=30).status_code

    assert wait_until(get_status) == 200


def test_commands_work_while_the_site_runs_under_a_sub_path(install):
    port = find_free_port()
    install.env["GENIUSFILTER_PUBLIC_URL"] = "https://library.example:9100/search/"
    install.set_variables(METRICS_TOKEN="token")
    site_url = install.start_site(port=port)
    for host in ("10.0.0.7:8000", "geniusfilter_web"):
        assert "ok" in fetch_text(f"{site_url}/healthz", Host=host)
        assert "geniusfilter_jobs" in fetch_text(
            f"{site_url}/search/metrics", Host=host, Authorization="Bearer token"
        )
        with pytest.raises(urllib.error.HTTPError, match="400"):
            fetch_text(f"{site_url}/search/", Host=host)
    assert (
        json.loads(install.run_command("add", install.write_records(make_records()), "--json"))["added"] == 30
    )

    response = json.loads(
        fetch_text(f"{site_url}/search/api/v1/search?q=telescope", Host="library.example:9100")
    )
    assert response["total"] == 10
    assert response["results"][0]["open_url"].startswith("/search/open/")
    links = set(re.findall(r'(?:href|src)="(/[^"#]*)', fetch_text(f"{site_url}/search/search?q=telescope")))
    assert all(link.startswith("/search/") for link in links)
    assert all(fetch_text(site_url + link) for link in links if "/static/" in link)
    # The request of a proxy that strips the sub-path.
    assert "Astronomy note" in fetch_text(f"{site_url}/search?q=telescope")


def test_output_is_utf8_and_a_closed_pipe_is_no_error(install):
    install.env["PYTHONIOENCODING"] = "ascii"
    pages = [page | {"title": "Café " * 40} for page in make_records(numbers=range(200))]
    install.run_command("add", install.write_records(pages))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*GENIUSFILTER, "export", "pages"], env=install.env, **pipes) as export:
        assert "Café" in export.stdout.readline().decode()
        export.stdout.close()
        assert (export.stderr.read(), export.wait()) == (b"", 0)


def test_expected_errors_print_no_traceback(install):
    def run_failing_command(*arguments, **variables):
        install.set_variables(**variables)
        result = install.try_command(*arguments)
        assert (result.returncode, result.stdout) == (1, "")
        assert "Traceback" not in result.stderr
        return result.stderr

    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        assert "Cannot listen" in run_failing_command("serve", "--port", occupied_socket.getsockname()[1])
    assert "missing" in run_failing_command("serve", "missing", "--port", find_free_port())
    assert "GENIUSFILTER_BROKER_URL" in run_failing_command("worker")
    assert "database" in run_failing_command(
        "config", DATABASE_URL=f"postgres://127.0.0.1:{find_free_port()}/none"
    )
    assert "GENIUSFILTER_SECRET_KEY" in run_failing_command("config", BROKER_URL="redis://127.0.0.1")
