"""Which field of a log line identifies the client, and how paths are decoded."""

import json

import pytest

from tests.logs.helpers import FIREFOX, START_TIMESTAMP, get_statistics, make_line
from tests.logs.test_formats import CADDY, CLOUDFRONT, IIS, parse_last_line
from tests.support.factories import make_page
from tracker.access_logs import log_reader, page_times

CLIENT_COUNT = 20


def build_log(peer, suffix, client_count=CLIENT_COUNT, view_count=3):
    """Return `view_count` lines for each client. `peer` and `suffix` are format strings."""
    lines = []
    for view in range(view_count):
        for client in range(1, client_count + 1):
            index = view * client_count + client
            values = {"client": client, "index": index, "server": index % 3, "port": 40_000 + index}
            values["shared"] = client % 10
            user_agent = f"{FIREFOX} Build{client}" if "{shared}" in suffix else FIREFOX
            lines.append(
                make_line(
                    40 * view,
                    f"/{view}",
                    peer.format(**values),
                    user_agent=user_agent,
                    suffix=suffix.format(**values),
                )
            )
    return lines


@pytest.mark.parametrize(
    "suffix",
    [
        ' "127.0.0.1:8000"',
        ' "10.0.0.{server}:8080"',
        ' "10.0.0.{index}:8080"',
        ' "10.0.0.1:80, 10.0.0.2:80"',
        ' "[::1]:8000"',
        ' "unix:/run/app.sock"',
        ' "-" "10.0.0.5:8080"',
        ' rt=0.010 ua="10.0.0.5:8080" us="200"',
        ' "10.0.0.5"',
        ' "10.0.0.{server}"',
        ' "10.0.0.{shared}"',
    ],
)
def test_a_server_address_after_the_agent_is_not_the_client(import_lines, suffix):
    assert import_lines(build_log("192.0.2.{client}", suffix))["sessions"] == CLIENT_COUNT


@pytest.mark.parametrize(
    ("peer", "suffix"),
    [
        ("10.0.0.{server}", ' "192.0.2.{client}"'),
        ("10.0.0.1", ' "10.1.0.{client}, 10.0.0.2"'),
        ("10.0.0.1", ' "2001:db8::{client}"'),
        ("10.0.0.1", ' "192.0.2.{client}:{port}"'),
        ("10.0.0.1", ' "192.0.2.{client}" "10.0.0.5:8080"'),
        ("10.0.0.1", ' "10.0.0.5:8080" "192.0.2.{client}"'),
        ("10.0.0.1", ' "10.0.0.5" "192.0.2.{client}"'),
        ("198.51.100.{index}", ' "192.0.2.{client}"'),
    ],
)
def test_a_forwarded_list_is_the_client(import_lines, peer, suffix):
    assert import_lines(build_log(peer, suffix))["sessions"] == CLIENT_COUNT


def test_one_public_client_behind_several_load_balancers_has_one_session(import_lines):
    assert import_lines(build_log("10.0.0.{server}", ' "192.0.3.1"', client_count=1))["sessions"] == 1


def test_an_upstream_that_first_appears_in_a_later_block_is_not_the_client(import_lines, monkeypatch):
    monkeypatch.setattr(log_reader, "BLOCK_CHARACTERS", 1000)
    lines = [*[make_line(status=404)] * 20, *build_log("192.0.2.{client}", ' "10.0.0.5:8080"')]
    assert import_lines(lines)["sessions"] == CLIENT_COUNT


def test_clients_of_one_upstream_in_separate_files_all_count(import_lines):
    for client in ("192.0.2.1", "192.0.2.2"):
        assert import_lines([make_line(client=client, suffix=' "10.0.0.5:8080"')])["sessions"] == 1


def test_lines_count_once_when_a_growing_file_is_reclassified(import_lines):
    lines = build_log("192.0.2.{client}", ' "10.0.0.5"')
    import_lines(lines[:1])
    assert import_lines(lines)["lines"] == len(lines) - 1


def test_a_logged_query_string_is_not_a_cookie(import_lines):
    lines = [
        make_line(path="/a?id=1234", client=f"192.0.2.{index}", suffix=' "id=1234"') for index in range(3)
    ]
    assert import_lines(lines)["sessions"] == 3


@pytest.mark.parametrize(("client_ip", "expected"), [("192.0.2.1", "192.0.2.1"), (None, "198.51.100.7")])
def test_caddy_client_ip_takes_precedence_over_the_forwarded_header(client_ip, expected):
    request = CADDY["request"] | {"client_ip": client_ip, "headers": {"X-Forwarded-For": ["198.51.100.7"]}}
    assert parse_last_line(json.dumps(CADDY | {"request": request})).client == expected


def test_an_iis_path_with_spaces_matches_its_page(import_lines):
    page = make_page("Report", url="https://example.org/annual%20report.html")
    *header, request = (text.replace("id=7", "-") for text in IIS)
    import_lines([*header, request.replace("/a.html", "/annual+report.html"), request.replace(":20", ":50")])
    assert get_statistics("/annual%20report.html").views == 1
    assert page_times.load_page_times().page.tolist() == [page.pk]


def test_a_plus_is_literal_in_other_formats_and_in_queries():
    assert parse_last_line(CLOUDFRONT[0], CLOUDFRONT[1].replace("/a.html", "/c++")).target == "/c++?id=7"
    assert parse_last_line(make_line(path="/c++")).target == "/c++"
    assert parse_last_line(*IIS[:2], IIS[2].replace("id=7", "id=a+b")).target == "/a.html?id=a+b"


def test_an_invalid_byte_in_a_json_log_affects_only_its_line(run_json, tmp_path):
    entries = [
        CADDY | {"ts": START_TIMESTAMP + 30 * n, "request": CADDY["request"] | {"uri": "/café"}}
        for n in range(3)
    ]
    lines = [json.dumps(entry, ensure_ascii=False).encode() + b"\n" for entry in entries]
    lines[0] = lines[0].replace("é".encode(), b"\xe9")
    (path := tmp_path / "access.log").write_bytes(b"".join(lines))
    run_json("importlog", str(path))
    assert get_statistics("example.org/caf%C3%A9").views == 2
