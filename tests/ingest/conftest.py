import os
import socket
import ssl

import pytest
import trustme

from geniusfilter.ingest.crawl import fetcher
from tests.ingest.support import Website


@pytest.fixture(autouse=True)
def dns_records(monkeypatch):
    """A stub resolver: a map from host name to IP address. Only loopback addresses resolve."""
    records, real_getaddrinfo = {}, socket.getaddrinfo

    def getaddrinfo(host, *args, **kwargs):
        ip_address = records.get(host, host)
        if not ip_address.startswith("127."):
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return real_getaddrinfo(ip_address, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(fetcher, "INITIAL_BACKOFF_SECONDS", 0.001)
    return records


@pytest.fixture(autouse=True)
def unset_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def site(db):
    website = Website()
    yield website
    website.close()


@pytest.fixture
def other_site():
    website = Website()
    yield website
    website.close()


@pytest.fixture
def secure_site(monkeypatch, tmp_path):
    authority, server_context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(server_context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    website = Website(server_context)
    yield website
    website.close()


@pytest.fixture
def directory(db, tmp_path):
    (tmp_path / "docs").mkdir()
    return tmp_path / "docs"
