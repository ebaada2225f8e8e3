"""Benchmarks of every public page, API operation, admin screen and admin action."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import SimpleUploadedFile

from benchmarks import intents
from benchmarks.speed.fixtures import ADMIN_PASSWORD, Fixtures, to_form_data
from benchmarks.speed.installs import BenchmarkInstall
from benchmarks.speed.request_timing import BASELINE_VIEW, RequestCase
from benchmarks.speed.table import Benchmark, Measurement
from clustering.models import ClusteringSettings
from geniusfilter.models import SiteSettings
from tracker.access_logs.models import LogImport, LogSettings

make_post_case = partial(RequestCase, method="POST", expected_status=302)


def make_constant(*url_arguments: object, **data: object) -> Callable[[Fixtures], Any]:
    """Return a `get_url_arguments` or `get_data` function with a fixed result."""
    return lambda _: url_arguments or data


def _get_topic_slug(fixtures: Fixtures) -> list[str]:
    return [fixtures.topics[0].slug]


def _get_source_id(fixtures: Fixtures) -> list[int]:
    return [fixtures.source.pk]


def _create_waiting_run(fixtures: Fixtures) -> list[int]:
    return [fixtures.create_waiting_run()]


def _make_query_data(fixtures: Fixtures) -> dict[str, str]:
    return {"q": fixtures.generate_query()}


def _make_name_data(fixtures: Fixtures) -> dict[str, str]:
    return {"name": fixtures.generate_name()}


def _make_log_upload(fixtures: Fixtures) -> dict[str, SimpleUploadedFile]:
    with tempfile.TemporaryDirectory() as directory:
        intents.write_log(path := Path(directory, "access.log"), 100, days_earlier=next(fixtures.counter))
        return {"files": SimpleUploadedFile(path.name, path.read_bytes())}


PUBLIC_REQUESTS = [
    RequestCase("Home", "home", expected_text="/topics/"),
    RequestCase("Results, for two words", "search", get_data=_make_query_data, expected_text="/open/"),
    RequestCase(
        "Results, first after a page was added",
        "search",
        get_data=Fixtures.index_new_page,
        expected_text="/open/",
        reports_scaling=True,
    ),
    RequestCase("A topic", "topic", _get_topic_slug, expected_text="/open/"),
    RequestCase(
        "Reader view", "open", lambda fixtures: [fixtures.select_page().key], expected_text="data-visit"
    ),
    make_post_case(
        "“Wrong topic”",
        "wrong-topic",
        get_data=lambda fixtures: {"visit": fixtures.start_visit()},
        expected_status=200,
    ),
    RequestCase(
        "A stored document", "file", lambda fixtures: fixtures.file_url_arguments, expected_text="benchmark"
    ),
    RequestCase("Help", "help"),
    RequestCase("Privacy", "privacy"),
    make_post_case(
        "Erase my data",
        "privacy",
        get_data=make_constant(choice="erase"),
        get_client=Fixtures.create_visitor_client,
    ),
    RequestCase("Sign-in form", "login"),
    make_post_case(
        "Sign in, slow on purpose",
        "login",
        get_data=make_constant(username="admin", password=ADMIN_PASSWORD),
        get_client=Fixtures.create_client,
    ),
    make_post_case("Sign out", "logout", get_client=Fixtures.create_admin_client),
    RequestCase("Password form", "password", expected_text="old_password"),
    RequestCase("`robots.txt`", "robots"),
    RequestCase("`opensearch.xml`", "opensearch"),
    RequestCase("`/healthz`", "healthz"),
    RequestCase("`/metrics`", "metrics", expected_text="geniusfilter_pages"),
    RequestCase("`GET /api/v1/search`", "api-search", get_data=_make_query_data, expected_text="open_url"),
    RequestCase(
        "The same, within a topic",
        "api-search",
        get_data=lambda fixtures: _make_query_data(fixtures) | {"topic": _get_topic_slug(fixtures)},
        expected_text="open_url",
    ),
    RequestCase("`GET /api/v1/topics`", "api-topics", expected_text="slug"),
    RequestCase(
        "`GET /api/v1/suggest`",
        "api-suggest",
        get_data=lambda fixtures: {"q": fixtures.select_page().title[:4]},
        expected_text="results",
    ),
    make_post_case(
        "`POST /api/v1/visits/…/time`",
        "api-time",
        lambda fixtures: [fixtures.start_visit()],
        make_constant(ms=5000),
        expected_status=204,
    ),
    make_post_case(
        "`POST /api/v1/pages`, one page",
        "api-pages",
        get_data=Fixtures.generate_record,
        expected_status=200,
        expected_text='"added":1',
    ),
    RequestCase(
        "`DELETE /api/v1/pages`",
        "api-pages",
        get_data=lambda fixtures: {"url": fixtures.push_page()},
        method="DELETE",
        expected_status=204,
    ),
    RequestCase("`GET /api/v1/schema`", "api-schema", expected_text="openapi"),
]
PANEL_SCREENS = [
    RequestCase("Today", "panel:today"),
    RequestCase(
        "Today, first after an edit",
        "panel:today",
        get_data=Fixtures.invalidate_snapshot,
        reports_scaling=True,
    ),
    RequestCase("Review", "panel:review"),
    RequestCase("Disappointing pages", "panel:disappointing"),
    RequestCase("Failed searches", "panel:failed_searches"),
    RequestCase("Missing content", "panel:missing_content"),
    RequestCase("Proposed synonyms", "panel:synonym_proposals"),
    RequestCase("Is it working?", "panel:trial"),
    RequestCase("Sources", "panel:sources"),
    RequestCase("Add a source", "panel:add_source"),
    RequestCase("A source", "panel:source", _get_source_id, make_constant(reason="ok")),
    RequestCase("Topics", "panel:topics"),
    RequestCase("Map", "panel:map"),
    RequestCase("A topic", "panel:topic", _get_topic_slug),
    RequestCase("The irrelevant pile", "panel:topic", make_constant("irrelevant")),
    RequestCase("Find a page", "panel:inspector", get_data=_make_query_data),
    RequestCase(
        "Choose a page", "panel:choose_page", get_data=lambda fixtures: {"words": fixtures.generate_query()}
    ),
    RequestCase("Page inspector", "panel:page", lambda fixtures: [fixtures.moved_page.pk]),
    RequestCase("Why a result ranks", "panel:results", get_data=_make_query_data),
    RequestCase("Hidden pages", "panel:rules", get_data=make_constant(list="hidden")),
    RequestCase("Tuning", "panel:tuning"),
    RequestCase("A preview", "panel:preview", lambda fixtures: [fixtures.preview_run_id]),
    RequestCase("Runs", "panel:runs"),
    RequestCase("A build", "panel:run", lambda fixtures: [fixtures.build_run.pk]),
    RequestCase("A refining run", "panel:run", lambda fixtures: [fixtures.refinement_run.pk]),
    RequestCase(
        "A finished job", "panel:job", lambda fixtures: [fixtures.finished_job.pk], expected_status=302
    ),
    RequestCase("Settings", "panel:settings"),
    RequestCase("Users", "admin:auth_user_changelist"),
    RequestCase("Logs", "panel:logs"),
    RequestCase("Log settings", "panel:log_settings"),
    RequestCase("Times from logs", "panel:log_times"),
    RequestCase("A chart of times", "panel:log_chart", make_constant("distribution"), expected_text="<svg"),
    RequestCase("Intents", "panel:intents"),
    RequestCase(
        "The map of intents", "panel:intents_chart", make_constant("logs", "map"), expected_text="<svg"
    ),
    RequestCase("The report on intents", "panel:intents_report", make_constant("logs")),
    RequestCase("All pages as CSV", "panel:download", make_constant("pages"), expected_text="https://"),
]
# An action that starts a job is timed until the job is enqueued.
PANEL_ACTIONS = [
    make_post_case(
        "Send a page to a topic",
        "panel:decide",
        get_data=lambda fixtures: {"do": f"send:{fixtures.select_page().pk}", "place": fixtures.topics[1].id},
        reports_scaling=True,
    ),
    make_post_case("Undo a run", "panel:undo", lambda fixtures: [fixtures.create_edit_run()]),
    make_post_case("Redo a run", "panel:redo", lambda fixtures: [fixtures.create_undone_run()]),
    make_post_case("Mark moves as seen", "panel:mark_seen", lambda fixtures: [fixtures.refinement_run.pk]),
    make_post_case("Approve a run", "panel:approve", _create_waiting_run),
    make_post_case("Discard a run", "panel:discard", _create_waiting_run),
    make_post_case(
        "Preview the tuning",
        "panel:tuning",
        get_data=lambda _: to_form_data(ClusteringSettings.load()) | {"show_preview": ""},
    ),
    make_post_case(
        "Apply a preview",
        "panel:apply",
        lambda fixtures: [fixtures.create_waiting_run(tuning={"neighbours": 5})],
    ),
    make_post_case("Run now", "panel:run_now"),
    make_post_case("Look for disappointing pages", "panel:look_again"),
    make_post_case("Hide a page", "panel:hide", lambda fixtures: [fixtures.select_page().pk]),
    make_post_case(
        "Dismiss a failed search",
        "panel:dismiss",
        get_data=lambda fixtures: {"query": f"query {next(fixtures.counter) % 20}"},
    ),
    make_post_case(
        "Dismiss a proposed synonym",
        "panel:dismiss_synonym",
        get_data=lambda fixtures: {"query": fixtures.generate_name(), "words": fixtures.generate_name()},
    ),
    make_post_case(
        "Add synonyms",
        "panel:add_synonym",
        get_data=lambda fixtures: {"words": f"{fixtures.generate_name()}, {fixtures.generate_name()}"},
    ),
    make_post_case("Remove synonyms", "panel:remove_synonym", lambda fixtures: [fixtures.create_synonym()]),
    make_post_case(
        "Pin a result",
        "panel:add_pin",
        get_data=lambda fixtures: {"query": fixtures.generate_name(), "page": fixtures.select_page().pk},
    ),
    make_post_case("Remove a pin", "panel:remove_pin", lambda fixtures: [fixtures.create_pin()]),
    make_post_case("Start a trial", "panel:start_trial", get_data=make_constant(share=50)),
    make_post_case("Stop a trial", "panel:stop_trial"),
    make_post_case(
        "Rename a topic",
        "panel:topic",
        _get_topic_slug,
        lambda fixtures: {"given_name": fixtures.generate_name()},
    ),
    make_post_case("Create a topic", "panel:create_topic", get_data=_make_name_data),
    make_post_case(
        "Merge topics", "panel:merge", _get_topic_slug, lambda fixtures: {"into": fixtures.topics[1].id}
    ),
    make_post_case("Split a topic", "panel:split", _get_topic_slug, make_constant(parts=2)),
    make_post_case("Read a source again", "panel:refresh_source", _get_source_id),
    make_post_case("Remove a source", "panel:remove_source", lambda fixtures: [fixtures.create_upload().pk]),
    make_post_case("Issue a push token", "panel:push_token", get_data=_make_name_data, expected_status=200),
    make_post_case(
        "Save the settings", "panel:settings", get_data=lambda _: to_form_data(SiteSettings.load())
    ),
    make_post_case(
        "Save the log settings", "panel:log_settings", get_data=lambda _: to_form_data(LogSettings.load())
    ),
    make_post_case("Upload a log of 1,200 lines", "panel:upload_logs", get_data=_make_log_upload),
    make_post_case("Import logs now", "panel:import_logs"),
    make_post_case(
        "Remove an imported log", "panel:remove_log_import", lambda _: [LogImport.objects.latest("id").pk]
    ),
    make_post_case("Find intents", "panel:find_intents", get_data=make_constant(source="logs")),
]
_ALL_CASES = [*PUBLIC_REQUESTS, *PANEL_SCREENS, *PANEL_ACTIONS]


def _measure_seconds(case_index: int) -> float:
    """Run in the install's process. It takes an index, because the lambdas of a case cannot be pickled."""
    return _ALL_CASES[case_index].measure_seconds()


def _measure_case(case: RequestCase, install: BenchmarkInstall) -> Measurement:
    return Measurement(install.call_function(_measure_seconds, _ALL_CASES.index(case)))


def make_benchmarks(cases: list[RequestCase]) -> list[Benchmark]:
    return [
        Benchmark(
            case.name,
            partial(_measure_case, case),
            BASELINE_VIEW,
            [f"route {case.view_name}", f"{case.method} {case.view_name}"],
            reports_scaling=case.reports_scaling,
        )
        for case in cases
    ]
