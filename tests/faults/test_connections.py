"""PostgreSQL behind a transaction pooler, and Redis over TLS."""

import re

import pytest

from tests.faults.servers import PgBouncer, Postgres, TlsRedis
from tests.support.corpus import make_records


def test_commands_work_behind_a_transaction_pooler(install):
    with Postgres() as postgres, PgBouncer(postgres) as pooler:
        install.set_variables(DATABASE_URL=pooler.url)
        first_starts = [install.start_process("config") for _ in range(3)]
        assert [process.wait(120) for process in first_starts] == [0, 0, 0], install.log.read_text()
        install.run_command("add", install.write_records(make_records()))
        assert len(install.export_rows("pages")) == 30
        assert "30 pages" in install.run_command("backup", "site.backup")


@pytest.mark.parametrize(
    ("certificate_host", "is_trusted", "expected"),
    [
        ("127.0.0.1", True, r"ok +Broker"),
        ("127.0.0.1", False, r"fault +Broker .*certificate verify failed"),
        ("other.example", True, r"fault +Broker .*certificate verify failed"),
    ],
)
def test_rediss_verifies_the_certificate(install, certificate_host, is_trusted, expected):
    with TlsRedis(certificate_host) as redis:
        install.set_variables(BROKER_URL=redis.url, SECRET_KEY="for tests only")
        if is_trusted:
            install.env["SSL_CERT_FILE"] = str(redis.ca_file)
        assert re.search(expected, install.try_command("doctor").stdout)
