"""Run the product in real processes, on the database backend of the test suite.

With TEST_BROKER_URL set, it runs the commands of docker-compose.yml's web, worker and beat.
"""

import json
import os
import subprocess
import time
import urllib.request
import uuid
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2
import yaml

from benchmarks.measure import GENIUSFILTER, find_free_port

BROKER_URL = os.environ.get("TEST_BROKER_URL", "")
SERVICES = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())["services"]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition was still false after {seconds} s"
        time.sleep(0.25)
    return result


class Install(ExitStack):
    def __init__(self, directory, **variables):
        """`variables` are GENIUSFILTER_* environment variables, named without that prefix."""
        super().__init__()
        directory.mkdir(exist_ok=True)
        self.directory, self.log = directory, directory / "serve.log"
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("GENIUSFILTER_", "DJANGO_"))
        }
        server_url = os.environ.get("GENIUSFILTER_DATABASE_URL", "")
        if server_url.startswith("postgres") and "DATABASE_URL" not in variables:
            variables["DATABASE_URL"] = self.enter_context(create_database(server_url))
        self.set_variables(DATA_DIR=directory / "data", **variables)

    def set_variables(self, **variables):
        self.env |= {f"GENIUSFILTER_{name}": str(value) for name, value in variables.items()}

    def export_rows(self, table):
        return [json.loads(line) for line in self.run_command("export", table).splitlines()]

    def write_records(self, rows):
        (self.directory / "pages.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return "pages.jsonl"

    def try_command(self, *arguments):
        command = [*GENIUSFILTER, *map(str, arguments)]
        return subprocess.run(
            command, env=self.env, cwd=self.directory, capture_output=True, text=True, timeout=180
        )

    def run_command(self, *arguments):
        result = self.try_command(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def start_process(self, *arguments, program=GENIUSFILTER):
        with self.log.open("a") as log:
            command = [*program, *map(str, arguments)]
            process = subprocess.Popen(command, env=self.env, cwd=self.directory, stdout=log, stderr=log)
        self.callback(process.wait, 60)
        self.callback(process.terminate)
        return process

    def start_service(self, name):
        return self.start_process(*SERVICES[name]["command"][1:])

    def start_site(self, *sources, port=None):
        """Start `serve`, and Celery if a broker is configured. Return the base URL."""
        port = port or find_free_port()
        if BROKER_URL and "GENIUSFILTER_BROKER_URL" not in self.env:
            self.set_variables(BROKER_URL=BROKER_URL, SECRET_KEY="for tests only")
            self.start_service("worker")
            self.start_service("beat")
        # Later options win: the container's command, but on loopback and a free port.
        self.server = self.start_process(
            *SERVICES["web"]["command"][1:], "--host", "127.0.0.1", "--port", port, *sources
        )
        base_url = f"http://127.0.0.1:{port}"
        wait_until(lambda: self._is_healthy(base_url))
        return base_url

    def _is_healthy(self, base_url):
        assert self.server.poll() is None, self.log.read_text()
        with suppress(OSError), urllib.request.urlopen(f"{base_url}/healthz", timeout=10):
            return True


@contextmanager
def create_database(server_url):
    name = f"test_geniusfilter_{uuid.uuid4().hex}"
    with closing(psycopg2.connect(server_url)) as connection:
        connection.autocommit = True
        connection.cursor().execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server_url)._replace(path=name).geturl()
        finally:
            connection.cursor().execute(f"DROP DATABASE {name} WITH (FORCE)")
