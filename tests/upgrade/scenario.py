"""Use an upgraded installation as its owner would, and write the results to `results.json`.

`geniusfilter shell` runs this file, so that all commands and requests share one process. It imports nothing
from the project, and therefore also ran on the release, which recorded the expected results. The working
directory holds `tokens.json` and the files that the release had imported.
"""

import io
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils.html import strip_tags

USER_AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
QUERIES = ("telescope", "spyglass", "oven", "café", "stargazing", "chess")
EXPLAINED_PAGES = ("g/7", "b/6", "s/0", "a/7", "copy")
# These screens render stored JSON.
STATISTICS_SCREENS = (
    "logs/",
    "logs/times/",
    "logs/intents/?source=logs",
    "logs/intents/?source=visits",
    "review/disappointing/",
)
OTHER_SCREENS = ("", "review/", "runs/", "topics/", "tuning/", "trial/", "failed-searches/", "results/rules/")


def run_command(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
    return output.getvalue()


def run_json_command(*arguments):
    return json.loads(run_command(*arguments, "--json"))


def export_rows(table):
    return [json.loads(line) for line in run_command("export", table).splitlines()]


def fetch_rows(query):
    with connection.cursor() as cursor:
        cursor.execute(query)
        return cursor.fetchall()


def fetch_values(query):
    return [value for (value,) in fetch_rows(query)]


def get_page_topics():
    return {row["url"]: row["topic"] or row["state"] for row in export_rows("pages")}


def get_screen_text(client, path):
    html = client.get(f"/admin/{path}").content.decode()
    return " ".join(strip_tags(re.sub(r"(?s)<(script|style)\b.*?</\1>", "", html).replace("<", " <")).split())


def get_screen_statuses(client):
    preview_id = fetch_values("SELECT id FROM clustering_run WHERE state = 'waiting'")[0]
    paths = [*STATISTICS_SCREENS, *OTHER_SCREENS, f"tuning/preview/{preview_id}/"]
    for prefix, table in (("runs", "clustering_run"), ("sources", "ingest_source")):
        paths += [f"{prefix}/{row_id}/" for row_id in fetch_values(f"SELECT id FROM {table}")]
    return {path: client.get(f"/admin/{path}").status_code for path in paths}


def count_evaluated_pages():
    """Run `refine`. The last stored run is an edit, so the new run is stored even if no page moves."""
    run_command("refine")
    (details,) = fetch_values("SELECT CAST(details AS TEXT) FROM clustering_run ORDER BY id DESC LIMIT 1")
    return json.loads(details)["judged"]


def undo_runs():
    """Undo every run but the first, and return the topic of each page after each step."""
    (run_count,) = fetch_values("SELECT COUNT(*) FROM clustering_run WHERE state = 'published'")
    steps = []
    for _ in range(run_count - 1):
        run_command("undo")
        steps.append(get_page_topics())
    return steps


def check_tokens(client, tokens):
    page = {"url": "https://cms.example.org/2", "title": "Opening hours", "text": "Daily from nine."}
    headers = {"Authorization": f"Bearer {tokens['push_token']}"}
    push = client.post("/api/v1/pages", [page], "application/json", headers=headers)
    report = client.post(f"/api/v1/visits/{tokens['visit_token']}/time", {"ms": 1}, "application/json")
    client.get("/search", {"q": "nebula"})
    return {
        "push_status": push.status_code,
        "push_jobs": fetch_values(
            "SELECT COUNT(*) FROM geniusfilter_job WHERE task = 'sort_pushed_pages' AND state = 'queued'"
        )[0],
        "report_status": report.status_code,
        "visitor_queries": fetch_values(
            "SELECT query FROM tracker_search WHERE visitor_key = "
            "(SELECT visitor_key FROM tracker_search WHERE query = 'nebula') ORDER BY id"
        ),
    }


@contextmanager
def serve_crawled_source():
    """Point the crawled source at a loopback server, and yield the credentials that it receives."""
    credentials = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            credentials[self.path] = [self.headers["Authorization"], self.headers["X-Api-Key"]]
            self.send_response(200 if self.path == "/" else 404)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(
                b"<title>Observatory</title><p>The telescope is open to members on clear nights."
            )

    with HTTPServer(("127.0.0.1", 0), Handler) as server, connection.cursor() as cursor:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (source_id,) = fetch_values("SELECT id FROM ingest_source WHERE kind = 'site'")
        location = f"http://127.0.0.1:{server.server_port}/"
        cursor.execute("UPDATE ingest_source SET location = %s WHERE id = %s", [location, source_id])
        # The stored entries have the port of the original server.
        cursor.execute("DELETE FROM ingest_entry WHERE source_id = %s", [source_id])
        yield credentials
        server.shutdown()


def run_queued_jobs():
    run_command("config", "log_paths", Path("access.log").resolve())
    jobs = fetch_rows("SELECT id, task FROM geniusfilter_job WHERE state = 'queued' ORDER BY id")
    outcomes = {}
    for job_id, task in jobs:
        run_command("worker", "--job", job_id)
        (outcomes[task],) = fetch_rows(f"SELECT state, error FROM geniusfilter_job WHERE id = {job_id}")
    return outcomes


def run_scenario():
    """Read-only steps come first. Jobs come last, because their expiry tasks depend on the current date."""
    tokens = json.loads(Path("tokens.json").read_text())
    client = Client(
        raise_request_exception=False, SERVER_NAME="localhost", headers={"User-Agent": USER_AGENT}
    )
    client.cookies.load(tokens["cookies"])
    results = {
        "config": run_json_command("config"),
        "sources": run_json_command("sources"),
        "export": {table: export_rows(table) for table in ("pages", "topics", "visits")},
        "search": {query: run_json_command("search", query, "--limit", 100) for query in QUERIES},
        "explain": {page: run_command("explain", f"https://example.org/{page}") for page in EXPLAINED_PAGES},
        "screen_statuses": get_screen_statuses(client),
        "screen_texts": {path: get_screen_text(client, path) for path in STATISTICS_SCREENS},
        "permission_statuses": {
            path: client.post(f"/admin/{path}").status_code
            for path in ("results/pins/999/remove/", "trial/stop/", "sources/push/", "settings/")
        },
        "intents": run_json_command("intents", "--source", "logs"),
        "importlog": run_json_command("importlog", "access.log", "access.log.1"),
        "importvisits": [run_json_command("importvisits", name) for name in ("visits.csv", "old.csv")],
        "evaluated_pages": count_evaluated_pages(),
        "undo": undo_runs(),
        "tokens": check_tokens(client, tokens),
    }
    with serve_crawled_source() as credentials:
        results["jobs"] = run_queued_jobs()
    return results | {
        "crawl_credentials": credentials.get("/"),
        "topics_after_jobs": [row["name"] for row in export_rows("topics")],
        "sources_after_jobs": fetch_values("SELECT slug FROM ingest_source ORDER BY id"),
        "log_statistics_after_jobs": fetch_rows(
            "SELECT name, views FROM logs_figures WHERE kind = 'section' ORDER BY name"
        ),
    }


if __name__ == "__main__":
    Path("results.json").write_text(json.dumps(run_scenario()))
