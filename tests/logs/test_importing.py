import gzip
import io
import random
from collections import Counter
from pathlib import Path

import pytest
from django.apps import apps
from django.core.management import call_command

from clustering.common.errors import UserError
from tests.logs.helpers import configure_logs, get_statistics, make_line, make_session, simulate_log
from tracker.access_logs import importer, log_reader, url_table
from tracker.access_logs.models import LogBatch, LogImport, LogStatistics

ZERO_COUNTS = {"lines": 0, "rejected": 0, "robots": 0, "views": 0, "sessions": 0}
LOG = make_session([("/a.html", 20), ("/b.html", 35), ("/c.html", 9)])


def get_page_names():
    return set(LogStatistics.objects.filter(kind="page").values_list("name", flat=True))


def test_each_line_counts_once_across_repeats_growth_and_rotation(import_lines, run_json, write_log):
    assert import_lines(LOG[:2]) == ZERO_COUNTS | {"lines": 2, "views": 2, "sessions": 1}
    assert import_lines(LOG[:2]) == ZERO_COUNTS
    assert import_lines(LOG[:3]) == ZERO_COUNTS | {"lines": 1, "views": 1}
    rotated, current = write_log(LOG, "access.log.1.gz"), write_log([make_line(9000)])
    assert run_json("importlog", current, rotated, rotated) == ZERO_COUNTS | {
        "lines": 2,
        "views": 2,
        "sessions": 1,
    }
    assert (get_statistics().views, get_statistics("/b.html").prepared["mean"]) == (5, 35)


def test_identical_lines_in_one_file_all_count(import_lines):
    assert import_lines([make_line()] * 3)["lines"] == 3
    assert import_lines([make_line()] * 5)["lines"] == 2


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_files_in_any_order_count_each_line_once(import_lines, monkeypatch, seed):
    monkeypatch.setattr(importer, "BATCH_LINE_COUNT", 40)
    monkeypatch.setattr(log_reader, "BLOCK_CHARACTERS", 2000)
    rng, log = random.Random(seed), simulate_log(12)
    log += rng.sample(log, 30)
    starts = [rng.randrange(len(log)) for _ in range(4)]
    pieces = [*(log[start : start + 60] for start in starts), log]
    assert sum(import_lines(piece)["lines"] for piece in pieces) == get_statistics().views == len(log)


@pytest.mark.parametrize("length", [10, 60, 72, 75, 100])
def test_a_partial_line_is_imported_once_complete(import_lines, length):
    first = import_lines(f"{LOG[0]}\n{LOG[1][:length]}")
    assert Counter(first) + Counter(import_lines(LOG[:2])) == Counter(lines=2, views=2, sessions=1)


def test_a_complete_last_line_needs_no_newline(import_lines):
    assert import_lines("\ufeff" + "\r\n\r\n".join(LOG)) == ZERO_COUNTS | {
        "lines": 4,
        "views": 4,
        "sessions": 1,
    }


def test_rejected_lines_are_counted_and_sampled(write_log, db):
    notes = io.StringIO()
    call_command(
        "importlog", write_log([LOG[0], *["invalid 12"] * 8, LOG[1]]), stdout=io.StringIO(), stderr=notes
    )
    record = LogImport.objects.get()
    assert (record.lines, record.rejected, len(record.samples)) == (10, 8, 5)
    assert "Rejected 8: no [time]" in notes.getvalue() and "line 2: aaaaaaa 99" in notes.getvalue()


@pytest.mark.parametrize("content", ["url,seconds\n/a,1\n", '{"title": "x"}\n', "\x89PNG\0\1", "# Notes\n"])
def test_an_unknown_format_stores_nothing(run_json, write_log, content):
    with pytest.raises(UserError, match=r"other\.txt is not an access log in a known format"):
        run_json("importlog", write_log(LOG), write_log(content, "other.txt"))
    assert not LogImport.objects.exists() and not LogBatch.objects.exists()


def test_an_empty_file_is_an_empty_log(import_lines):
    assert import_lines([]) == import_lines(["#Fields: date time"]) == ZERO_COUNTS


def test_a_missing_or_damaged_file_is_named(run_json, write_log, tmp_path):
    with pytest.raises(UserError, match=r"none\.log cannot be read"):
        run_json("importlog", str(tmp_path / "none.log"))
    path = Path(write_log(LOG, "cut.gz"))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(UserError, match=r"cut\.gz is damaged"):
        run_json("importlog", str(path))


@pytest.mark.slow
def test_an_interrupted_import_can_be_repeated(run_json, tmp_path, monkeypatch):
    monkeypatch.setattr(importer, "BATCH_LINE_COUNT", 100)
    monkeypatch.setattr(log_reader, "BLOCK_CHARACTERS", 4000)
    log, path = simulate_log(100), tmp_path / "access.gz"
    data = gzip.compress("\n".join(log).encode())
    path.write_bytes(data[:-500])
    with pytest.raises(UserError, match="were kept"):
        run_json("importlog", str(path))
    path.write_bytes(data)
    assert 0 < run_json("importlog", str(path))["lines"] < get_statistics().views == len(log)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_log_saved_on_windows_has_the_same_lines(run_json, import_lines, tmp_path, encoding, compress):
    log, path = simulate_log(3), tmp_path / "windows.log"
    path.write_bytes(compress(("\ufeff" + "\r\n".join(log)).encode(encoding)))
    assert run_json("importlog", str(path))["views"] == len(log)
    assert import_lines(log)["lines"] == 0


@pytest.mark.slow
def test_worker_processes_parse_each_block_with_its_latest_header(import_lines, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(log_reader, "BLOCK_CHARACTERS", 500)
    visitors = range(200)
    log = [
        "#Fields: date time c-ip cs-uri-stem sc-status",
        *(f"2024-01-01 10:00:00 192.0.2.{visitor} /a 200" for visitor in visitors),
        "#Fields: sc-status cs-uri-stem c-ip date time",
        *(f"200 /b 192.0.2.{visitor} 2024-01-01 10:00:25" for visitor in visitors),
        "invalid",
    ]
    assert import_lines(log) == {"lines": 401, "rejected": 1, "robots": 0, "views": 400, "sessions": 200}
    assert LogImport.objects.get().samples[0]["line"] == 403 and get_statistics("/a").prepared["mean"] == 25


def test_no_ip_address_or_secret_is_stored(import_lines):
    client = "203.0.113.77"
    import_lines(
        [
            make_line(0, f"/user/{client}?token=hunter2&id=4", client, suffix=' "sessionid=cookievalue"'),
            make_line(5, "/x", f"{client} {client}"),
            f"broken line from {client} and pc.example.net",
        ]
    )
    rows = [list(model.objects.values()) for model in apps.get_app_config("logs").get_models()]
    stored = repr([rows, url_table.unpack_table(LogBatch.objects.get().views)])
    assert "/user/client?id=4" in stored
    assert not any(secret in stored for secret in (client, "pc.example", "hunter2", "cookievalue"))


def test_visitor_keys_and_line_hashes_depend_on_the_secret_key(import_lines, settings):
    import_lines([make_line()])
    settings.SECRET_KEY = "another key"
    import_lines([make_line()])
    first, second = LogBatch.objects.all()
    assert (
        url_table.unpack_table(first.views).rows["visitor"]
        != url_table.unpack_table(second.views).rows["visitor"]
    )


def test_assets_errors_and_bots_are_not_page_views(import_lines):
    others = [
        *(
            make_line(path=path)
            for path in ("/a.css?v=2", "/logo.PNG", "/robots.txt", "/feed/", "/?feed=rss2")
        ),
        *(make_line(status=status) for status in (301, 404, 500, 206)),
        *(make_line(method=method) for method in ("POST", "HEAD")),
        make_line().replace("GET /a.html HTTP/1.1", "\\x16\\x03"),
    ]
    bot_lines = [
        make_line(user_agent=user_agent)
        for user_agent in ("Googlebot/2.1", "curl/8.1.2", "Fetch (+https://example.org)")
    ]
    counts = import_lines([*others, *bot_lines, make_line(path="/kept.pdf", status=304, user_agent="-")])
    assert counts == {"lines": 16, "rejected": 0, "robots": 3, "views": 1, "sessions": 1}


def test_url_variants_of_a_page_are_merged(import_lines):
    paths = ["/bü/", "/b%c3%bc/index.html", "/b\\xc3\\xbc/?utm_source=x", "/bü/;jsessionid=1"]
    import_lines([make_line(at, path) for at, path in enumerate(paths)])
    assert get_page_names() == {"/b%C3%BC/"}


def test_virtual_hosts_are_different_sites(import_lines):
    import_lines([make_line(client=f"{host} 192.0.2.1") for host in ("www.a.org:443", "A.org:80", "b.org")])
    assert get_page_names() == {"a.org/a.html", "b.org/a.html"}


@pytest.mark.parametrize(
    ("gaps", "is_bot"),
    [
        ([0, 1, 0, 0, 1, 9] * 3, True),
        ([30, 31, 30] * 4, True),
        ([3600] * 12, True),
        ([30] * 4, False),
        ([4, 50, 1, 13] * 9, False),
    ],
)
def test_bots_are_detected_by_their_request_intervals(import_lines, gaps, is_bot):
    counts = import_lines(make_session([(f"/{number}", gap) for number, gap in enumerate(gaps)]))
    assert (counts["robots"], counts["views"]) == ((len(gaps) + 1, 0) if is_bot else (0, len(gaps) + 1))


def test_visitors_are_identified_by_cookie_or_else_by_ip_address_and_user_agent(import_lines):
    roaming_lines = [
        make_line(at, client=f"192.0.2.{at}", suffix=f' "theme={at}; _ga=GA1.2.3456789"') for at in (1, 2)
    ]
    assert import_lines(roaming_lines)["sessions"] == 1
    assert import_lines([make_line(3, suffix=f' "PHPSESSID={name * 9}"') for name in "ab"])["sessions"] == 2
    assert (
        import_lines(
            [make_line(4, client=f"192.0.2.{n}", suffix=' "guide=completed; user_id=0"') for n in (3, 4)]
        )["sessions"]
        == 2
    )
    assert import_lines([make_line(5, client=f"192.0.2.5:{port}") for port in (1000, 2000)])["sessions"] == 1
    assert (
        import_lines(
            [make_line(6, client="192.0.2.6", user_agent=user_agent) for user_agent in ("-", "Lynx")]
        )["sessions"]
        == 2
    )
    configure_logs(visitor_cookie="Member")
    assert (
        import_lines([make_line(7, client=f"192.0.2.{n}", suffix=' "member=5"') for n in (7, 8)])["sessions"]
        == 1
    )


def test_sessions_time_out_after_thirty_minutes(import_lines):
    assert import_lines([make_line(0), make_line(1800), make_line(3601)])["sessions"] == 2
    assert get_statistics().logged == {"count": 1, "mean": 1800, "deviation": 0, "median": 1800}


def test_dwell_time_excludes_server_and_network_time(import_lines):
    configure_logs(network_seconds=0.5)
    import_lines([make_line(30, "/last"), make_line(0, "/first", suffix=" 2000000")])
    assert (get_statistics("/first").prepared["mean"], get_statistics("/last").prepared["mean"]) == (
        27.5,
        None,
    )
