import gzip
import re
from html import unescape

import pytest
from django.contrib.auth.models import Permission, User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.forms.models import model_to_dict
from django.urls import reverse

from geniusfilter.analytics import log_import
from tests.logs.helpers import configure_logs, get_statistics, make_line, make_session, simulate_log
from tests.support.factories import run_queued_jobs
from tracker.access_logs import log_reader
from tracker.access_logs.models import LogImport, LogSettings

pytestmark = pytest.mark.django_db(transaction=True)


def create_staff_session(client, *permissions):
    user = User.objects.create(username="staff", is_staff=True, is_superuser=not permissions)
    user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
    client.force_login(user)


def upload_logs(client, *logs):
    files = [SimpleUploadedFile("access.gz", gzip.compress("\n".join([*log, ""]).encode())) for log in logs]
    return run_jobs_and_follow(client, client.post(reverse("panel:upload_logs"), {"files": files}))


def run_jobs_and_follow(client, response):
    run_queued_jobs()
    return client.get(response.url, follow=True).text


def can_load_charts(client, html):
    urls = re.findall(r'<img src="([^"]+\.svg[^"]*)"', html)
    return urls and all(b"<svg" in client.get(unescape(url)).content for url in urls)


@pytest.mark.parametrize("max_memory_size", [0, 10**6])
@pytest.mark.slow
def test_an_upload_leads_to_its_statistics(client, settings, max_memory_size):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = max_memory_size
    create_staff_session(client, "sources")
    log = simulate_log(8)
    html = upload_logs(client, log[50:], [*log[:50], "<b>invalid"])
    assert "Sessions: 8." in html and "/news/" in html and can_load_charts(client, html)
    assert "&lt;a&gt;aaaaaaa" in client.get(reverse("panel:logs")).text
    assert "No new lines." in upload_logs(client, log)


def test_an_upload_in_an_unknown_format_stores_nothing(client):
    create_staff_session(client)
    assert "not an access log" in upload_logs(client, [make_line()], ["hello"])
    assert not LogImport.objects.exists()


def test_an_upload_is_limited_by_its_decompressed_size(client, monkeypatch):
    monkeypatch.setattr(log_reader, "BLOCK_CHARACTERS", 1000)
    monkeypatch.setattr(log_import, "MAX_UPLOAD_CHARACTERS", 5000)
    create_staff_session(client)
    assert "over 5,000 characters" in upload_logs(client, [make_line()] * 100)


def test_pages_can_be_listed_by_their_time(client, import_lines):
    create_staff_session(client, "look")
    dwell_times = [("/a/brief", 9), ("/a/brief", 8), ("/b/long", 100)]
    import_lines([text for number in range(5) for text in make_session(dwell_times, f"192.0.2.{number}")])
    by_views, by_time = (
        client.get(reverse("panel:log_times"), {"by": "page", "order": order}).text for order in ("", "time")
    )
    assert by_views.index("/a/brief") < by_views.index("/b/long")
    assert by_time.index("/b/long") < by_time.index("/a/brief") and "/end.html" not in by_time
    section = client.get(reverse("panel:log_times"), {"by": "section", "name": "/b/"}).text
    assert "<strong>100.0 s" in section


@pytest.mark.slow
def test_intents_are_found_as_a_job(client, import_lines):
    create_staff_session(client, "tune")
    assert "no session of 3" in run_jobs_and_follow(
        client, client.post(reverse("panel:find_intents"), {"source": "logs"})
    )
    import_lines(simulate_log(12))
    html = run_jobs_and_follow(
        client, client.post(reverse("panel:find_intents"), {"source": "logs", "groups": 4})
    )
    assert "Profile: /shop/" in html and can_load_charts(client, html)
    assert "Profile: /shop/" in client.get(reverse("panel:intents_report", args=["logs"])).text


@pytest.mark.parametrize(
    ("permissions", "submitted", "expected"),
    [((), "/logs/*", "/logs/*"), ((), "logs", "/old"), (["sources"], "/logs/*", "/old")],
)
def test_only_a_superuser_sets_log_paths_and_only_absolute_ones(client, permissions, submitted, expected):
    configure_logs(log_paths="/old")
    create_staff_session(client, *permissions)
    client.post(reverse("panel:log_settings"), model_to_dict(LogSettings.load()) | {"log_paths": submitted})
    assert LogSettings.load().log_paths == expected


def test_saving_settings_updates_the_statistics(client, import_lines):
    create_staff_session(client, "sources")
    import_lines(make_session([("/a", 10)]))
    values = model_to_dict(LogSettings.load()) | {"network_seconds": 2}
    run_jobs_and_follow(client, client.post(reverse("panel:log_settings"), values))
    assert get_statistics("/a").prepared["mean"] == 8


@pytest.mark.parametrize("name", ["upload_logs", "import_logs", "log_settings", "find_intents"])
def test_the_look_permission_allows_no_changes(client, name):
    create_staff_session(client, "look")
    assert client.post(reverse(f"panel:{name}")).status_code == 403
