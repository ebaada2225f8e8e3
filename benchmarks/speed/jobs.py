"""Benchmarks of every task. Each job runs in a new process, as under `serve`, so startup is included."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.utils import timezone

from benchmarks import intents
from benchmarks.speed import baselines
from benchmarks.speed.corpora import SMALL
from benchmarks.speed.fixtures import Fixtures, get_fixtures
from benchmarks.speed.installs import BenchmarkInstall
from benchmarks.speed.table import Benchmark, Measurement, assert_true
from clustering.models import ClusteringSettings, CollectionState
from geniusfilter.jobs import queue
from geniusfilter.models import Job
from tracker.access_logs.models import LogImport, LogSettings

JobArguments = dict[str, Any]


@dataclass(frozen=True)
class JobCase:
    task_name: str
    description: str = ""
    # Creates the job's input, and returns its arguments.
    prepare: Callable[[Fixtures], JobArguments] = lambda _: {}
    # Receives `Job.result`, and returns whether the job processed that input.
    validate: Callable[[Any], object] = lambda _: True
    baseline: Benchmark = baselines.DJANGO_STARTUP
    install_filter: Sequence[str] = ()
    reports_scaling: bool = False


def _push_page(fixtures: Fixtures) -> JobArguments:
    fixtures.push_page()
    return {}


def _start_visits(fixtures: Fixtures) -> JobArguments:
    for _ in range(20):
        fixtures.start_visit()
    return {}


def _write_scheduled_log(fixtures: Fixtures) -> JobArguments:
    intents.write_log(path := settings.DATA_DIR / "scheduled.log", 100, days_earlier=next(fixtures.counter))
    LogSettings.objects.update(log_paths=str(path))
    return {}


def _expire_log_imports(fixtures: Fixtures) -> JobArguments:
    LogImport.objects.update(created_at=timezone.now() - timedelta(days=365))
    return {}


def _invalidate_evaluations(fixtures: Fixtures) -> JobArguments:
    """Change the refinement parameters, so that every page is evaluated again."""
    ClusteringSettings.objects.update(exemplars=ClusteringSettings.load().exemplars + 1, observation_days=0)
    CollectionState.objects.update(paused=False)
    return {}


def _clear_topics(fixtures: Fixtures) -> JobArguments:
    CollectionState.objects.update(run=None, paused=False)
    CollectionState.increment_version()
    return {}


def _require_text(text: str) -> Callable[[Any], bool]:
    return lambda result: text in result


# These jobs run the code of `cluster` and `refine`, which are timed at both sizes.
make_clustering_case = partial(JobCase, baseline=baselines.KMEANS, install_filter=[SMALL])
CASES = [
    JobCase("refresh_sources", "none due"),
    JobCase(
        "read_source",
        "unchanged",
        lambda fixtures: {"source_id": fixtures.source.pk},
        lambda result: result["unchanged"],
        baselines.JSON_PARSING,
    ),
    JobCase("sort_pushed_pages", "one page", _push_page, reports_scaling=True),
    JobCase(
        "remove_source", "of one page", lambda fixtures: {"source_id": fixtures.create_synced_upload().pk}
    ),
    JobCase("count_visits", "a few new ones", _start_visits),
    JobCase("find_disappointing_pages", validate=len),
    JobCase("import_logs", "1,200 new lines", _write_scheduled_log, _require_text("1,200")),
    JobCase("summarise_logs"),
    JobCase("find_intents", validate=_require_text("Groups")),
    JobCase(
        "remove_log_import",
        "of 1,200 lines",
        lambda _: {"import_id": LogImport.objects.latest("id").pk},
        _require_text("1,200"),
    ),
    JobCase("expire_log_views", "all of them", _expire_log_imports, lambda result: ": 0." not in result),
    JobCase(
        "create_topic",
        "of one page",
        lambda fixtures: {
            "admin": "admin",
            "name": fixtures.generate_name(),
            "parent": None,
            "members": [fixtures.select_page().pk],
        },
    ),
    JobCase(
        "split_topic",
        "the largest",
        lambda fixtures: {"admin": "admin", "topic": fixtures.topics[0].id, "parts": 2, "names": []},
        baseline=baselines.KMEANS,
    ),
    JobCase(
        "merge_topics",
        "the two largest",
        lambda fixtures: {"admin": "admin", "topic": fixtures.topics[1].id, "into": fixtures.topics[0].id},
    ),
    make_clustering_case(
        "preview_tuning", "", lambda _: {"tuning": {"neighbours": 6}}, _require_text("preview")
    ),
    make_clustering_case("refine_topics", "", _invalidate_evaluations, _require_text("Filtered")),
    make_clustering_case(
        "refine_on_schedule",
        "",
        _invalidate_evaluations,
        lambda result: "Filtered" in result or "needed" in result,
    ),
    make_clustering_case("build_topics", validate=_require_text("topics")),
    make_clustering_case("build_first_topics", "", _clear_topics, _require_text("topics")),
    JobCase("update_topics", "none stale", validate=lambda result: result is None),
    JobCase("expire_visits", "a tenth of them", validate=lambda result: result["visits"]),
]


def _enqueue_case(case_index: int) -> int:
    """Run in the install's process. It takes an index, because the lambdas of a case cannot be pickled."""
    case = CASES[case_index]
    arguments = case.prepare(get_fixtures())
    Job.objects.filter(state=Job.State.QUEUED).delete()
    return queue.enqueue_job(case.task_name, **arguments).pk


def _collect_result(job_id: int) -> Any:
    job = Job.objects.get(id=job_id)
    assert_true(job.state == Job.State.DONE, f"Job {job_id} has state {job.state}: {job.error}")
    Job.objects.filter(state=Job.State.QUEUED).delete()
    return job.result


def _measure_case(case_index: int, install: BenchmarkInstall) -> Measurement:
    job_id = install.call_function(_enqueue_case, case_index)
    command_result = install.run_command("worker", "--job", job_id)
    job_result = install.call_function(_collect_result, job_id)
    assert_true(CASES[case_index].validate(job_result), f"Unexpected job result: {job_result!r}")
    return Measurement.from_result(command_result)


BENCHMARKS = [
    Benchmark(
        ", ".join(filter(None, [f"`{case.task_name}`", case.description])),
        partial(_measure_case, case_index),
        case.baseline,
        [f"task {case.task_name}", "command worker"],
        case.install_filter,
        reports_scaling=case.reports_scaling,
    )
    for case_index, case in enumerate(CASES)
]
