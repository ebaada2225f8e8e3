"""Credentials survive an upgrade and a restore, and the upgrade leaves no plaintext."""

import json
import sqlite3
from contextlib import closing

import pytest

from clustering.models import Page
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.page_lookup import compute_url_key
from geniusfilter.operations import integrity
from geniusfilter.utils import environment
from tests.ingest.support import Website, make_html_page
from tests.support.corpus import run_command
from tests.upgrade.format1 import load_released_database, read_raw_tables

QUERY = "access_token=t0ken-0123456789abcdef"
SECRETS = (b"s3cret", b"abracadabra", b"t0ken")


@pytest.fixture
def website():
    """Answers only to a request that has all three kinds of credentials."""
    with closing(Website()) as website:
        website.routes[f"/?{QUERY}"] = lambda request: (
            make_html_page("Intranet")
            if (request.headers.get("Authorization"), request.headers.get("X-Key"))
            == ("Basic YW5uOnMzY3JldA==", "abracadabra")
            else (401, {}, "")
        )
        yield website


@pytest.fixture
def old_backup(format1_backup, website):
    """The first release's backup, in which page 1 was crawled from `website` with plaintext credentials."""
    url = f"{website.url}/?{QUERY}"
    source = read_raw_tables(format1_backup)["ingest_source"][0]
    source |= {
        "id": 99,
        "kind": "site",
        "slug": "intranet",
        "location": url,
        "fingerprint": "",
        "job_id": None,
    }
    source |= {
        "username": "ann",
        "password": "s3cret",
        "headers": "X-Key: abracadabra",
        "notes": f"{url} failed.",
    }
    with closing(sqlite3.connect(format1_backup, isolation_level=None)) as database:
        database.execute("PRAGMA secure_delete=OFF")
        insert = f"INSERT INTO ingest_source ({', '.join(source)}) VALUES (:{', :'.join(source)})"
        database.execute(insert, source)
        # A removed source leaves its password in free pages.
        database.execute(insert, source | {"id": 100, "slug": "removed", "password": "s3cret" * 50_000})
        database.execute("DELETE FROM ingest_source WHERE id = 100")
        database.execute(
            "UPDATE clustering_page SET url = ?, key = ? WHERE id = 1", [url, compute_url_key(url)]
        )
        database.execute(
            "UPDATE ingest_entry SET source_id = 99, url = ?, key = ?, origin = ? WHERE page_id = 1",
            [url, compute_url_key(url), website.url],
        )
    integrity.write_checksum(format1_backup)
    return format1_backup


def test_an_upgrade_encrypts_credentials_and_keeps_the_page(install, old_backup, website):
    load_released_database(install, old_backup)
    listed = install.run_command("sources")
    files = [path.read_bytes() for path in (install.directory / "data").glob("*.sqlite3*")]
    assert [secret for secret in SECRETS for data in (listed.encode(), *files) if secret in data] == []

    counts = json.loads(install.run_command("sources", "refresh", "intranet", "--json"))
    assert (counts["added"], counts["updated"]) == (0, 1)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("key_variable", ["", "key from the environment"])
@pytest.mark.parametrize("version", ["old", "new"])
def test_restored_credentials_work(request, website, settings, monkeypatch, tmp_path, version, key_variable):
    if version == "old":
        backup = request.getfixturevalue("old_backup")
    else:
        run_command(
            "add", f"{website.url}/?{QUERY}", "--user", "ann:s3cret", "--header", "X-Key: abracadabra"
        )
        run_command("backup", backup := tmp_path / "new.backup")
        assert not any(secret in backup.read_bytes() for secret in SECRETS)

    monkeypatch.setenv("GENIUSFILTER_SECRET_KEY", key_variable)
    monkeypatch.setenv("GENIUSFILTER_DATA_DIR", str(settings.DATA_DIR))
    settings.SECRET_KEY = key_variable or "generated key of the new install"
    run_command("restore", backup, "--overwrite")

    # The next process reads its key anew.
    settings.SECRET_KEY = environment.get_secret_key()
    run_command("sources", "refresh", website.url)
    assert Source.objects.get(kind="site").status == "ok"
    assert Page.objects.filter_live().get(title="Intranet").url == f"{website.url}/"
