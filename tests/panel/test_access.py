"""Walks every URL pattern of the project, so that a new view is covered without being named here."""

import re

import pytest
from django.contrib.admindocs.views import simplify_regex
from django.contrib.auth.models import Group, Permission, User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver, resolve, reverse

from clustering.models import CollectionState
from geniusfilter.ingest.models import Source
from geniusfilter.jobs.queue import enqueue_job
from geniusfilter.models import SiteSettings
from tests.panel.support import create_staff_user

# These reveal nothing of the collection, or have their own token authentication.
PUBLIC_VIEWS = {"login", "logout", "admin:login", "privacy", "robots", "opensearch", "healthz", "metrics"}
PUBLIC_VIEWS |= {"api-time", "api-pages"}
OWN_ACCOUNT_VIEWS = {"admin:login", "admin:logout", "admin:password_change", "admin:password_change_done"}
COLLECTION_TEXT = re.compile("Garden|Astronomy|Baking|compost")
WRITE_STATEMENT = re.compile(
    r'(INSERT INTO|UPDATE|DELETE FROM) "?(?!django_session|axes_|auth_user" SET "last_login)'
)


def iter_routes(resolver=None, prefix=""):
    for entry in (resolver or get_resolver()).url_patterns:
        route = prefix + str(entry.pattern)
        yield from iter_routes(entry, route) if isinstance(entry, URLResolver) else [simplify_regex(route)]


@pytest.fixture
def urls(topics, pages):
    """A URL for each pattern, with the id of an existing object where one is known."""
    values = {
        "slug": "garden",
        "key": pages["g5"].key,
        "page_id": pages["g5"].pk,
        "run_id": CollectionState.load().run_id,
        "source_id": Source.objects.get().pk,
        "job_id": enqueue_job("refine_topics").pk,
        "object_id": User.objects.create_user("reader").pk,
        "app_label": "auth",
        "name": "pages",
    }
    urls = [re.sub(r"<(?:\w+:)?(\w+)>", lambda m: str(values.get(m[1], 1)), route) for route in iter_routes()]
    assert len(urls) > 70
    return urls


@pytest.fixture
def panel_urls(urls):
    return [
        item for item in urls if item.startswith("/admin/") and get_view_name(item) not in OWN_ACCOUNT_VIEWS
    ]


def get_view_name(url):
    return resolve(url).view_name


def request_urls(client, urls):
    """Yield the responses to GET and POST for `urls`. None may fail, and none in the panel may write."""
    for url in urls:
        for send in (client.get, client.post):
            with CaptureQueriesContext(connection) as queries:
                response = send(url, {"q": "soil", "s": "a"})
            assert response.status_code < 500, url
            if url.startswith("/admin/"):
                assert not [query["sql"] for query in queries if WRITE_STATEMENT.match(query["sql"])], url
            yield url, response


@pytest.mark.slow
def test_anonymous_visitors_get_the_public_site_and_none_of_the_panel(client, urls, panel_urls):
    responses = list(request_urls(client, urls))
    assert sum(bool(COLLECTION_TEXT.search(response.text)) for _, response in responses) >= 5
    for url, response in responses:
        if url in panel_urls:
            assert response.url.startswith(reverse("admin:login")), url


@pytest.mark.slow
def test_in_login_only_mode_anonymous_visitors_get_nothing(client, urls):
    SiteSettings.objects.update_or_create(defaults={"login_only": True})
    for url, response in request_urls(client, urls):
        assert not COLLECTION_TEXT.search(response.text), url
        if get_view_name(url) not in PUBLIC_VIEWS and response.status_code != 403:
            assert "/login/" in response.url, url


@pytest.mark.slow
def test_a_signed_in_visitor_gets_the_site_but_not_the_panel(client, panel_urls):
    SiteSettings.objects.update_or_create(defaults={"login_only": True})
    client.force_login(User.objects.get(username="reader"))
    assert "Garden" in client.get(reverse("home")).text
    for url, response in request_urls(client, panel_urls):
        assert response.url.startswith(reverse("admin:login")), url


@pytest.mark.slow
@pytest.mark.parametrize("login_only", [False, True])
def test_staff_without_permissions_get_none_of_the_panel(client, panel_urls, login_only):
    SiteSettings.objects.update_or_create(defaults={"login_only": login_only})
    client.force_login(create_staff_user())
    for url, response in request_urls(client, panel_urls):
        assert not COLLECTION_TEXT.search(response.text), url
        if get_view_name(url).startswith("panel:"):
            assert response.status_code == 403, url
        elif url.startswith("/admin/auth/"):
            assert response.status_code in (302, 403, 404), url


@pytest.mark.slow
def test_staff_who_have_only_view_permission_change_nothing(client, panel_urls):
    client.force_login(create_staff_user("look"))
    responses = list(request_urls(client, panel_urls))
    assert sum(response.status_code == 200 for _, response in responses) > 15


@pytest.mark.parametrize(
    ("permission", "names"),
    [
        ("curate", {"decide", "create_topic", "add_synonym", "add_pin", "dismiss"}),
        ("tune", {"tuning", "run_now", "start_trial", "stop_trial"}),
        ("sources", {"add_source", "push_token"}),
        ("settings", {"settings"}),
    ],
)
def test_each_permission_opens_its_own_actions_and_no_others(db, client, permission, names):
    client.force_login(create_staff_user(permission))
    actions = "decide create_topic add_synonym add_pin dismiss tuning run_now start_trial stop_trial"
    url_names = [*actions.split(), "add_source", "push_token", "settings"]
    assert {name for name in url_names if client.post(reverse(f"panel:{name}")).status_code != 403} == names


def test_only_superusers_manage_accounts(db, client):
    client.force_login(create_staff_user("add_user", "change_user", "change_group"))
    assert client.get(reverse("admin:auth_user_changelist")).status_code == 403
    assert client.get(reverse("admin:auth_group_changelist")).status_code == 403


def test_a_superuser_can_add_a_user(admin_client, client):
    url, password = reverse("admin:auth_user_add"), "a long reader's password"
    form_data = {"username": "ada", "password1": password, "password2": password}
    form = admin_client.get(url).text
    assert all(f'name="{name}"' in form for name in form_data)
    admin_client.post(url, form_data)
    user = User.objects.get(username="ada")
    assert user.check_password(password) and not user.is_staff


def test_a_group_gives_the_panels_permissions(admin_client, client):
    curate = Permission.objects.get(codename="curate")
    admin_client.post(reverse("admin:auth_group_add"), {"name": "Librarians", "permissions": [curate.pk]})
    user = create_staff_user()
    user.groups.add(Group.objects.get())
    client.force_login(user)
    assert client.get(reverse("panel:review")).status_code == 200


@pytest.mark.slow
@pytest.mark.parametrize("invalid_value", ["", "9" * 30, "-1", "http://[\0²<script>alert(1)</script>"])
def test_no_input_breaks_a_screen_or_a_button(admin_client, panel_urls, invalid_value):
    names = (
        "q page list kind reason preview then words query do pages place name parent proposal into section"
    )
    data = dict.fromkeys([*names.split(), "later", "share", "location", "parts", "names"], invalid_value)
    for url in panel_urls:
        if get_view_name(url).startswith("panel:"):
            for response in (admin_client.get(url, data), admin_client.post(url, data)):
                assert response.status_code < 500, url
                assert "<script>alert" not in response.text or ".csv" in url, url


def test_signing_in_to_the_panel_is_throttled(admin_user, client, settings):
    for _ in range(settings.AXES_FAILURE_LIMIT):
        client.post(reverse("admin:login"), {"username": "admin", "password": "wrong"})
    assert (
        client.post(reverse("admin:login"), {"username": "admin", "password": "password"}).status_code == 429
    )


def test_settings_close_the_site_and_give_snippets_for_its_public_url(
    db, post_action, get_screen, client, settings
):
    post_action("settings", name="Library", retention_days=30, login_only="on")
    assert client.get(reverse("home")).status_code == 302
    assert (
        "embed_origins"
        in post_action("settings", name="Library", embed_origins="nonsense").context["form"].errors
    )
    settings.PUBLIC_ORIGIN = "https://search.example.org"
    assert '<script src="https://search.example.org/static/timer.js"' in get_screen("settings").text
