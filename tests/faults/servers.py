"""Servers that a test starts for itself on loopback, and can kill and restart."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psycopg2
import pytest
import trustme

from benchmarks.measure import find_free_port
from tests.support.install import wait_until


def find_program(name):
    debian_directories = map(str, Path("/usr/lib/postgresql").glob("*/bin"))
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *debian_directories])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


def write_certificate(directory, host):
    """Write a key and certificate for `host` to site.pem, and return the path of its CA's certificate."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(directory / "ca.pem")
    authority.issue_cert(host).private_key_and_cert_chain_pem.write_to_path(directory / "site.pem")
    return directory / "ca.pem"


class Server(ExitStack):
    user = None
    kill_signal = signal.SIGKILL

    def __enter__(self):
        self.port = find_free_port()
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.command = self.prepare_command()
        self.start_process()
        self.callback(self.send_kill_signal)
        return self

    def start_process(self):
        no_output = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(
            list(map(str, self.command)), cwd=self.directory, user=self.user, **no_output
        )
        wait_until(self.is_ready)

    def is_ready(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def send_kill_signal(self):
        self.process.send_signal(self.kill_signal)
        self.process.wait(60)


class Postgres(Server):
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    # Ends every backend without a checkpoint, so the next start recovers as after a crash.
    kill_signal = signal.SIGQUIT

    def prepare_command(self):
        self.url = f"postgres://tests@127.0.0.1:{self.port}/postgres"
        shutil.chown(self.directory, self.user or getpass.getuser())
        initdb_command = [
            find_program("initdb"),
            "--username=tests",
            "--auth=trust",
            "--encoding=UTF8",
            "--no-sync",
            "data",
        ]
        subprocess.run(initdb_command, cwd=self.directory, user=self.user, check=True, capture_output=True)
        return [
            find_program("postgres"),
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            self.port,
            "-k",
            self.directory,
        ]

    def is_ready(self):
        with suppress(psycopg2.OperationalError):
            psycopg2.connect(self.url).close()
            return True


class Redis(Server):
    def prepare_command(self):
        self.url = f"redis://127.0.0.1:{self.port}/0"
        return [find_program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]


class TlsRedis(Server):
    def __init__(self, certificate_host):
        super().__init__()
        self.certificate_host = certificate_host

    def prepare_command(self):
        self.url = f"rediss://127.0.0.1:{self.port}/0"
        self.ca_file = write_certificate(self.directory, self.certificate_host)
        options = f"--bind 127.0.0.1 --port 0 --tls-port {self.port} --tls-auth-clients no"
        files = "--tls-cert-file site.pem --tls-key-file site.pem"
        return [find_program("redis-server"), *options.split(), *files.split(), "--save", ""]


class PgBouncer(Server):
    """Pools by transaction, and discards session state after each so that any reliance on it fails."""

    user = Postgres.user

    def __init__(self, postgres):
        super().__init__()
        self.postgres = postgres

    def prepare_command(self):
        self.url = f"postgres://tests@127.0.0.1:{self.port}/postgres"
        config_path = self.directory / "pgbouncer.ini"
        config_path.write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={self.postgres.port} user=tests\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
            "server_round_robin = 1\nserver_reset_query_always = 1\n"
        )
        for path in (self.directory, config_path):
            shutil.chown(path, self.user or getpass.getuser())
        return [find_program("pgbouncer"), config_path]


class Nginx(Server):
    """Terminates TLS, and balances requests under /search/ across `web_ports` by round robin."""

    kill_signal = signal.SIGTERM

    def __init__(self, web_ports):
        super().__init__()
        self.web_ports = web_ports

    def prepare_command(self):
        self.url = f"https://127.0.0.1:{self.port}/search"
        self.ca_file = write_certificate(self.directory, "127.0.0.1")
        upstream = " ".join(f"server 127.0.0.1:{port} max_fails=0;" for port in self.web_ports)
        temp_paths = " ".join(
            f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (self.directory / "nginx.conf").write_text(
            f"""daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                access_log off; {temp_paths}
                upstream site {{ {upstream} }}
                server {{
                    listen 127.0.0.1:{self.port} ssl;
                    ssl_certificate site.pem; ssl_certificate_key site.pem;
                    location /search/ {{ proxy_pass http://site; proxy_set_header Host $http_host; }}
                }}
            }}"""
        )
        return [
            find_program("nginx"),
            "-e",
            "stderr",
            "-p",
            self.directory,
            "-c",
            self.directory / "nginx.conf",
        ]
