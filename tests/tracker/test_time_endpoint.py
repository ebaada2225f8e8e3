import random

import pytest

from geniusfilter.models import SiteSettings
from tests.tracker.helpers import make_request, make_visitor_request
from tracker import visitors, visits
from tracker.models import Visit


@pytest.fixture
def token(page, clock):
    token = visits.open_visit(make_visitor_request(), page.pk)
    clock.add_seconds(60)
    return token


def post_report(client, token, body, content_type="text/plain", **headers):
    return client.generic("POST", f"/api/v1/visits/{token}/time", body, content_type, headers=headers)


def get_stored_ms():
    return Visit.objects.get().ms


@pytest.mark.parametrize("content_type", ["text/plain;charset=UTF-8", "application/json"])
def test_report_needs_neither_cookie_nor_login(client, token, content_type):
    SiteSettings.objects.update(login_only=True)
    assert get_stored_ms() is None
    assert post_report(client, token, '{"ms": 1500.4}', content_type).status_code == 204
    assert get_stored_ms() == 1500


def test_repeated_and_late_reports_keep_the_greatest_total(client, token):
    for ms in (5000, 9000, 9000, 5000):
        post_report(client, token, f'{{"ms": {ms}}}')
    assert get_stored_ms() == 9000


@pytest.mark.parametrize("ms", ["61000", "1e300", "9" * 200])
def test_total_is_capped_by_the_time_since_opening(client, token, ms):
    assert post_report(client, token, f'{{"ms": {ms}}}').status_code == 204
    assert get_stored_ms() == 60_000


def test_total_is_capped_however_old_the_visit(client, token, clock):
    clock.add_seconds(80 * 86_400)
    post_report(client, token, '{"ms": 1e300}')
    assert get_stored_ms() == visits.MAX_DWELL_MS


@pytest.mark.parametrize(
    "body",
    [
        *(f'{{"ms": {ms}}}' for ms in ("-1", "NaN", "Infinity", "1e999", '"5"', "true", "null", "[5]")),
        *("", "5", "[]", "{}", "ms=5", '{"ms": 5, "left": "yes"}', "[" * 250, " " * 5_000_000, b"\xff\xfe\0"),
    ],
    ids=lambda body: repr(body[:20]),
)
def test_malformed_report_is_rejected(client, token, body):
    response = post_report(client, token, body)
    assert response.status_code == 400 and response.json()["detail"]
    assert get_stored_ms() is None


def test_mutated_report_never_gives_a_server_error(client, token):
    rng = random.Random(0)
    for _ in range(200):
        body = bytearray(b'{"ms": 1234.5e1, "left": false}')
        for _ in range(rng.randint(1, 3)):
            body[rng.randrange(len(body))] = rng.choice(b'\0\xff-e9."[{ ')
        assert post_report(client, token, bytes(body)).status_code in (204, 400)
        assert 0 <= (get_stored_ms() or 0) <= 60_000


def test_forged_token_is_rejected(client, token):
    visit_id, _, mac = token.partition("-")
    for forged in (
        visit_id,
        f"{visit_id}-{'0' * 32}",
        f"{int(visit_id) + 1}-{mac}",
        "9" * 5000,
        "%00",
        "²-x",
        "٣-é",
    ):
        assert post_report(client, forged, '{"ms": 5}').status_code == 404
    assert get_stored_ms() is None


def test_token_of_an_untracked_client_stores_nothing(client, page):
    assert post_report(client, visits.open_visit(make_request(), page.pk), '{"ms": 5}').status_code == 204
    assert not Visit.objects.exists()


def test_time_stays_unknown_after_leaving_for_the_original(client, token):
    for body in ('{"ms": 2000}', '{"ms": 3000, "left": true}', '{"ms": 4000}'):
        post_report(client, token, body)
    assert get_stored_ms() is None


def test_report_after_an_opt_out_is_dropped(client, token):
    post_report(client, token, '{"ms": 5}', **{"Sec-GPC": "1"})
    client.cookies[visitors.OPT_OUT_COOKIE] = "1"
    post_report(client, token, '{"ms": 5}')
    assert get_stored_ms() is None


def test_only_allowed_origins_may_read_the_response(client, token):
    SiteSettings.objects.update(embed_origins="https://www.example.org")
    allowed_headers = {"Origin": "https://www.example.org"}
    preflight = client.options(f"/api/v1/visits/{token}/time", headers=allowed_headers)
    assert preflight["Access-Control-Allow-Headers"] == "Content-Type"
    for response in (
        preflight,
        post_report(client, token, '{"ms": 5}', **allowed_headers),
        post_report(client, "1-a", "", **allowed_headers),
    ):
        assert response["Access-Control-Allow-Origin"] == "https://www.example.org"
    assert "Access-Control-Allow-Origin" not in post_report(
        client, token, '{"ms": 5}', Origin="https://example.com"
    )


def test_endpoint_is_in_the_schema(client, db):
    operation = client.get("/api/v1/schema").json()["paths"]["/api/v1/visits/{token}/time"]["post"]
    assert set(operation["requestBody"]["content"]) == {"application/json", "text/plain"}


def test_embed_url_keeps_query_and_fragment(token, page):
    url = "https://example.org/a?b=%20#c:~:text=d"
    assert visits.build_embed_url(url, token) == f"https://example.org/a?b=%20&gf_visit={token}#c:~:text=d"
    assert visits.build_embed_url(url, visits.open_visit(make_request(), page.pk)) == url
