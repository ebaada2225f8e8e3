"""Fills an empty installation with the sample collection and two weeks of simulated traffic."""

import io
from datetime import datetime, timedelta

from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from clustering.models import ClusteringRun, ClusteringSettings
from geniusfilter.demo import reference, traffic
from geniusfilter.jobs.queue import enqueue_job
from geniusfilter.models import SiteSettings
from geniusfilter.pipeline import refinement, topic_build
from geniusfilter.pipeline.ingestion import add_sources
from geniusfilter.utils.progress import Progress
from tracker import experiments

NOTICE = (
    "Demo: reference pages made from installed libraries. Earlier readers and their searches are simulated."
)
WEEK = timedelta(days=7)
VISITORS_PER_WEEK = 400


def fill_demo(progress: Progress) -> None:
    page_directory = settings.DATA_DIR / "reference"
    SiteSettings.objects.update_or_create(defaults={"notice": NOTICE, "wrong_topic_button": True})
    # Short delays, so that the dwell times of a real visitor take effect within minutes.
    clustering_settings, _ = ClusteringSettings.objects.update_or_create(
        defaults={"observation_days": 0, "schedule_minutes": 5}
    )
    params = clustering_settings.to_params()
    start_time = timezone.now() - 2 * WEEK - timedelta(hours=1)
    reference.write_pages(page_directory, reference.PACKAGES, progress)
    add_sources([str(page_directory)], progress)
    _set_run_time(topic_build.build_topics(params, progress), start_time)
    reference.write_pages(page_directory, [reference.LATE_PACKAGE], progress)
    add_sources([str(page_directory)], progress)

    experiments.start_experiment(at=start_time)
    visits = []
    for week in range(2):
        visits += traffic.simulate_visits(VISITORS_PER_WEEK, start_time + week * WEEK, WEEK, seed=week)
        _set_run_time(refinement.refine_topics(params, progress), start_time + (week + 1) * WEEK)
    log_path = settings.DATA_DIR / "simulated-access.log"
    log_path.write_text(traffic.format_access_log(visits))
    call_command("importlog", log_path, stdout=io.StringIO())
    enqueue_job("find_disappointing_pages")
    enqueue_job("find_intents")


def _set_run_time(run: ClusteringRun, created_at: datetime) -> None:
    ClusteringRun.objects.filter(id=run.pk).update(created_at=created_at)
