import pytest
from django.contrib.auth.models import User
from django.template.loader import render_to_string
from django.test import Client

from tests.web.support import get_link_url, get_texts, select_nodes, update_site_settings


@pytest.fixture
def private_collection(collection):
    update_site_settings(login_only=True)
    User.objects.create_user("member", password="open sesame")
    return collection


def log_in(client, password="open sesame", **extra_fields):
    return client.post("/login/", {"username": "member", "password": password, **extra_fields})


def test_no_collection_data_is_shown_before_login(browser_client, private_collection):
    urls = [
        "/",
        "/search?q=autumn",
        "/topics/orchards/",
        "/topics/none/",
        f"/open/{private_collection.comets.key}/",
    ]
    assert all(browser_client.get(url).url.startswith("/login/?next=") for url in urls)
    for url in [*urls, "/privacy/", "/nowhere", "/opensearch.xml", "/robots.txt"]:
        text = browser_client.get(url, follow=True).text
        assert not any(secret in text for secret in ("Gardening", "Astronomy", "Comets", "16 pages"))


def test_login_redirects_to_next_and_logout_revokes_access(browser_client, private_collection):
    form = browser_client.get("/search?q=comet", follow=True)
    next_url = select_nodes(form, "[name=next]")[0].attributes["value"]
    results = browser_client.get(log_in(browser_client, next=next_url).url)
    assert get_texts(results, ".results h2") == ["Comets"]
    browser_client.post(select_nodes(results, "footer form")[0].attributes["action"])
    assert browser_client.get("/search?q=comet").status_code == 302


def test_login_never_redirects_to_another_origin(browser_client, private_collection):
    assert log_in(browser_client, next="https://example.org/").url == "/"


def test_repeated_failed_logins_cause_a_lockout(browser_client, private_collection, settings):
    assert "do not match" in log_in(browser_client, "guess").text
    for _ in range(settings.AXES_FAILURE_LIMIT):
        log_in(browser_client, "guess")
    locked = log_in(browser_client)
    assert (locked.status_code, get_texts(locked, "h1")) == (429, ["Too many attempts"])


def submit_password_change(client, old_password, new_password):
    data = {"old_password": old_password, "new_password1": new_password, "new_password2": new_password}
    return client.post("/password/", data, follow=True)


def test_a_visitor_changes_their_password_and_other_sessions_end(browser_client, private_collection):
    other_client = Client()
    log_in(other_client)
    log_in(browser_client)
    assert get_link_url(browser_client.get("/"), "Change password") == "/password/"
    assert get_texts(submit_password_change(browser_client, "open sesame", "a longer phrase"), "h1") == [
        "Password changed"
    ]
    assert (browser_client.get("/").status_code, other_client.get("/").status_code) == (200, 302)
    assert log_in(Client(), "a longer phrase").status_code == 302


@pytest.mark.parametrize(
    ("old_password", "new_password", "expected_error"),
    [("wrong", "a longer phrase", "entered incorrectly"), ("open sesame", "x7", "too short")],
)
def test_an_invalid_password_change_is_rejected(
    browser_client, private_collection, old_password, new_password, expected_error
):
    log_in(browser_client)
    assert (
        expected_error
        in get_texts(submit_password_change(browser_client, old_password, new_password), "[role=alert]")[0]
    )
    assert User.objects.get().check_password("open sesame")


def test_changing_a_password_requires_a_login_on_a_public_site(browser_client):
    assert browser_client.get("/password/").url == "/login/?next=/password/"


def test_csrf_failure_and_disallowed_host_have_error_pages(db, caplog):
    assert get_texts(log_in(Client(enforce_csrf_checks=True)), "h1") == ["That form has expired"]
    response = Client().get("/", headers={"Host": "example.org"})
    assert get_texts(response, "h1") == ["That request was not understood"]
    assert "set GENIUSFILTER_PUBLIC_URL" in caplog.text
    assert "Traceback" not in caplog.text


def test_the_500_page_needs_no_database():
    assert "Something went wrong" in render_to_string("500.html")


def test_a_results_page_has_the_query_and_csrf_token_of_its_request(private_collection):
    for query in ("telescope", "nights"):
        client = Client(enforce_csrf_checks=True)
        client.force_login(User.objects.get())
        response = client.get("/search", {"q": query})
        assert select_nodes(response, "[name=q]")[0].attributes["value"] == query
        token = select_nodes(response, "[name=csrfmiddlewaretoken]")[0].attributes["value"]
        assert client.post("/logout/", {"csrfmiddlewaretoken": token}).status_code == 302
    update_site_settings(login_only=False)
    assert "Sign out" not in Client().get("/search?q=telescope").text
