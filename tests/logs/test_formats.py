import _strptime
import json
import random
import re
import time

import pytest

from tests.logs.helpers import FIREFOX, START_TIMESTAMP, make_line
from tracker.access_logs.parsers import LogLineParser, LogParseError
from tracker.access_logs.parsers.request import extract_ip_address

LINE_TAIL = '[11/Oct/2023:06:53:20 +0200] "GET /a.html HTTP/1.1" 200 512'
IIS = [
    "#Software: Microsoft Internet Information Services 10.0",
    "#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query c-ip cs(User-Agent) cs(Cookie) "
    "sc-status time-taken",
    f"2023-10-11 04:53:20 10.0.0.1 GET /a.html id=7 192.0.2.1 {FIREFOX.replace(' ', '+')} a=1;+b=2 200 1500",
]
CLOUDFRONT = [
    "#Fields: date time x-edge-location c-ip cs-method cs(Host) cs-uri-stem sc-status cs(User-Agent) "
    "cs-uri-query cs(Cookie) x-host-header time-taken",
    "2023-10-11\t04:53:20\tAMS1\t192.0.2.1\tGET\td1.cloudfront.net\t/a.html\t200\t"
    f"{FIREFOX.replace(' ', '%2520')}\tid=7\ta=1;%2520b=2\texample.org\t1.500",
]
CADDY = {
    "ts": START_TIMESTAMP,
    "request": {
        "remote_ip": "10.0.0.1",
        "client_ip": "192.0.2.1",
        "method": "GET",
        "host": "example.org",
        "uri": "/a.html?id=7",
        "headers": {"User-Agent": [FIREFOX], "Cookie": ["a=1; b=2"]},
    },
    "duration": 1.5,
    "status": 200,
}
TRAEFIK = {
    "StartUTC": "2023-10-11T04:53:20.000000001Z",
    "ClientHost": "192.0.2.1",
    "RequestMethod": "GET",
    "RequestPath": "/a.html?id=7",
    "DownstreamStatus": 200,
    "Duration": 1_500_000_000,
    "request_User-Agent": FIREFOX,
    "request_Cookie": "a=1; b=2",
}
NGINX = {
    "time_local": "11/Oct/2023:06:53:20 +0200",
    "remote_addr": "192.0.2.1",
    "request": "GET /a.html?id=7 HTTP/1.1",
    "status": "200",
    "request_time": "1.500",
    "http_x_forwarded_for": "",
    "http_user_agent": FIREFOX,
    "http_cookie": "a=1; b=2",
}
NGINX_WITH_OTHER_KEYS = {
    "@timestamp": f"{START_TIMESTAMP}.000",
    "client_ip": "10.0.0.1",
    "X-Forwarded-For": "192.0.2.1, 10.0.0.2",
    "method": "GET",
    "uri": "/a.html",
    "args": "id=7",
    "status": 200,
    "request_time": 1.5,
    "user_agent": FIREFOX,
    "cookie": "a=1; b=2",
}
CLOUDFRONT_JSON = dict(zip(CLOUDFRONT[0].split()[1:], CLOUDFRONT[1].split("\t"), strict=True))
CLOUDFRONT_JSON_IN_MILLISECONDS = {"timestamp(ms)": f"{START_TIMESTAMP}000"} | {
    key: value for key, value in CLOUDFRONT_JSON.items() if key not in ("date", "time", "x-edge-location")
}
HAPROXY = (
    "192.0.2.1:33317 [11/Oct/2023:04:53:20.000] www~ app/web1 0/0/30/69/1500 200 2750 a=1 - "
    "---- 1/1/1/1/0 0/0 "
    f'{{https://example.org/|{FIREFOX}|example.org|b=2}} {{text/html}} "GET /a.html?id=7 HTTP/1.1"'
)
AWS_CLASSIC = (
    "2023-10-11T04:53:20.000000Z web 192.0.2.1:2817 10.0.0.1:80 0.25 1.000 0.25 200 200 34 366 "
    f'"GET https://example.org:443/a.html?id=7 HTTP/1.1" "{FIREFOX}" - -'
)
AWS_APPLICATION = f'h2 {AWS_CLASSIC} arn:aws:group "Root=1-5" "-" "-" 0 2023-10-11T04:53:18.5Z "forward" "-"'


def wrap_in_docker_entry(output):
    return json.dumps({"log": output, "stream": "stdout", "time": "2023-10-11T04:53:21.000000001Z"})


SAMPLE_LINES = {
    "nginx json": [json.dumps(NGINX)],
    "nginx json with other keys": [json.dumps(NGINX_WITH_OTHER_KEYS)],
    "cloudfront json": [json.dumps(CLOUDFRONT_JSON)],
    "cloudfront json in milliseconds": [json.dumps(CLOUDFRONT_JSON_IN_MILLISECONDS)],
    "haproxy": [f"Oct 11 04:53:21 lb1 haproxy[14389]: {HAPROXY}"],
    "docker": [wrap_in_docker_entry(json.dumps(NGINX) + "\n")],
    "apache": [make_line(path="/a.html?id=7", suffix=' "a=1; b=2" 1500000')],
    "nginx": [
        make_line(path="/a.html?id=7", client="10.0.0.1", suffix=' "192.0.2.1, 10.0.0.2" "a=1; b=2" rt=1.500')
    ],
    "iso time": [
        make_line(path="/a.html?id=7", suffix=' "a=1; b=2" 1.5').replace("11/Oct/2023:", "2023-10-11T")
    ],
    "iis": IIS,
    "cloudfront": CLOUDFRONT,
    "caddy": [json.dumps(CADDY)],
    "caddy in milliseconds": [json.dumps(CADDY | {"ts": START_TIMESTAMP * 1000})],
    "caddy in words": [json.dumps(CADDY | {"ts": "2023-10-11T06:53:20+02:00", "duration": "1.5s"})],
    "traefik": [json.dumps(TRAEFIK)],
}


def parse_last_line(*lines):
    return list(map(LogLineParser().parse_line, lines))[-1]


@pytest.mark.parametrize("name", SAMPLE_LINES)
def test_every_format_gives_the_same_request(name):
    request = parse_last_line(*SAMPLE_LINES[name])
    assert (request.timestamp, extract_ip_address(request.client), request.user_agent) == (
        START_TIMESTAMP,
        "192.0.2.1",
        FIREFOX,
    )
    assert (request.method, request.target, request.status) == ("GET", "/a.html?id=7", "200")
    assert (request.cookies, request.server_seconds) == ("a=1; b=2", 1.5)


@pytest.mark.parametrize("line", [AWS_CLASSIC, AWS_APPLICATION])
def test_aws_load_balancer_logs(line):
    request = parse_last_line(line)
    assert (request.timestamp, request.client, request.user_agent) == (START_TIMESTAMP, "192.0.2.1", FIREFOX)
    assert (request.target, request.status) == ("https://example.org:443/a.html?id=7", "200")
    assert (request.size, request.server_seconds) == ("366", 1.5)
    failed = parse_last_line(line.replace("10.0.0.1:80 0.25 1.000 0.25 200 200", "- -1 -1 -1 503 -"))
    assert (failed.status, failed.server_seconds) == ("503", 0)


@pytest.mark.parametrize("line", [AWS_CLASSIC, HAPROXY])
def test_load_balancers_append_the_port_to_an_ipv6_address(line):
    assert (
        extract_ip_address(parse_last_line(line.replace("192.0.2.1", "2001:db8::1")).client) == "2001:db8::1"
    )


def test_haproxy_captured_headers_are_recognized_by_syntax():
    request = parse_last_line(HAPROXY.replace("b=2", "198.51.100.7, 10.0.0.2"))
    assert (request.host, extract_ip_address(request.client)) == ("example.org", "198.51.100.7")
    request = parse_last_line(re.sub(r"\{.*\} ", "", HAPROXY))
    assert (request.host, request.user_agent, request.target) == ("", "", "/a.html?id=7")


def test_haproxy_byte_escapes_are_not_a_fragment():
    assert parse_last_line(HAPROXY.replace("/a.html", "/gr#C3#BCn")).target == "/gr%C3%BCn?id=7"


def test_nginx_json_without_json_escaping():
    line = json.dumps(NGINX).replace("/a.html", r"/gr\xC3\xBCn\\x")
    assert parse_last_line(line).target == r"/gr\xC3\xBCn\x?id=7"


def test_a_line_that_docker_splits_is_joined():
    line = make_line(path="/a?q=" + "x" * 20_000) + "\n"
    request = parse_last_line(*map(wrap_in_docker_entry, [line[:16_384], line[16_384:]]))
    assert request == parse_last_line(line.strip())


@pytest.mark.parametrize(
    ("head", "host", "client"),
    [
        ("192.0.2.1 - -", "", "192.0.2.1"),
        ("192.0.2.1:50412 - -", "", "192.0.2.1"),
        ("2001:db8::1 - -", "", "2001:db8::1"),
        ("[2001:db8::1]:443 - -", "", "2001:db8::1"),
        ("192.0.2.1, 10.0.0.1, 10.0.0.2 - -", "", "192.0.2.1"),
        ('"192.0.2.1, 10.0.0.1" - ""', "", "192.0.2.1"),
        ("PC7.example.net ident ann", "", "pc7.example.net"),
        ("192.0.2.1 - Ann Lee", "", "192.0.2.1"),
        ("example.org:443 192.0.2.1, 10.0.0.1 - ann", "example.org:443", "192.0.2.1"),
        ("Oct 11 06:53:20 web1 nginx: 192.0.2.1 - -", "", "192.0.2.1"),
    ],
)
def test_clients_and_virtual_hosts(head, host, client):
    request = parse_last_line(f"{head} {LINE_TAIL}")
    assert (request.host, extract_ip_address(request.client), request.timestamp) == (
        host,
        client,
        START_TIMESTAMP,
    )


def test_months_do_not_depend_on_the_locale(monkeypatch):
    # Simulate a German locale, which few machines have, in the tables that strptime reads.
    german = "- Jan Feb Mär Apr Mai Jun Jul Aug Sep Okt Nov Dez"
    monkeypatch.setattr("_strptime._regex_cache", {})
    monkeypatch.setattr("calendar.month_abbr", german.split())
    monkeypatch.setattr("_strptime._TimeRE_cache", _strptime.TimeRE())
    with pytest.raises(ValueError):
        time.strptime("Oct", "%b")
    assert (
        parse_last_line(f"192.0.2.1 - - {LINE_TAIL.replace('11/Oct', '12/Oct')}").timestamp
        == START_TIMESTAMP + 86_400
    )


def test_quotes_and_spaces_inside_fields():
    request = parse_last_line(
        make_line(path='/two words/\\"x\\"', user_agent='\\"Opera\\" \\\\', suffix=" 250ms")
    )
    assert request.target.startswith("/two words/") and "Opera" in request.user_agent
    assert request.server_seconds == 0.25


def test_a_later_header_changes_the_columns():
    header = "#Fields: c-ip date time sc-status cs-uri-stem"
    assert parse_last_line(*IIS, header, "192.0.2.9 2023-10-11 04:53:21 304 /b").target == "/b"


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ([make_line().replace("11/Oct", "31/Feb")], "date"),
        ([make_line().replace(":04:", ":25:")], "time are not"),
        ([make_line(status="OK")], "status"),
        (["x" * 70_000], "longer than"),
        (['{"a": ' + "[" * 5000], "broken JSON"),
        (['{"msg": "started"}'], "not a request"),
        ([json.dumps(NGINX | {"remote_addr": "-"})], "lacks remote_addr"),
        (['{"x-edge-location": "AMS1", "timestamp": 1}'], "lacks c-ip, cs-uri-stem, sc-status"),
        ([*IIS, "2023-10-11 04:53:20"], "as many fields"),
        (["#Fields: date time cs-uri-stem", "2023-10-11 04:53:20 /"], "lacks c-ip, sc-status"),
    ],
)
def test_a_rejected_line_has_a_reason(lines, reason):
    with pytest.raises(LogParseError, match=reason):
        parse_last_line(*lines)


@pytest.mark.parametrize("name", SAMPLE_LINES)
@pytest.mark.slow
def test_mutated_lines_are_parsed_or_rejected(name, import_lines):
    *header, valid_line = SAMPLE_LINES[name]
    rng, mutated_lines = random.Random(name), []
    pieces = [*'"\\[]{}:,. \t-/%?=\0²٣', "", "null", "1e999", "NaN", "9" * 400, "\\ud800", "\\n", "\\u0000"]
    for _ in range(900):
        text = valid_line
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(text))
            text = text[:start] + rng.choice(pieces) + text[start + rng.randrange(4) :]
        mutated_lines.append(text)
    counts = import_lines([*header, valid_line, *mutated_lines])
    assert counts["lines"] == 901 and counts["rejected"] > 0 and counts["views"] + counts["robots"] > 0
