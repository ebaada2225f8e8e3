from datetime import timedelta

from django.urls import reverse
from django.utils import timezone

from clustering.models import ClusteringRun, CollectionState, Snapshot
from geniusfilter.jobs import queue
from geniusfilter.models import Job, PeriodicTaskState
from tests.panel.support import get_listed_moves, get_page_topics, get_text
from tests.support.corpus import run_command
from tests.support.factories import run_queued_jobs


def get_size_changes(response):
    return {item.name: (item.before, item.after) for item in response.context["size_changes"]}


def test_a_run_shows_its_moves_and_what_each_topic_gained(topics, post_action, get_screen):
    post_action("run_now")
    response = get_screen("run", CollectionState.load().run_id)
    assert len(get_listed_moves(response)) == 3
    assert get_size_changes(response) == {"Baking": (13, 10), "Garden": (8, 10), "Astronomy": (9, 10)}


def test_a_rebuild_shows_the_topics_that_began_and_ended(topics, get_screen):
    run_command("cluster", "--names", "Garden,Baking,Planet")
    response = get_screen("run", CollectionState.load().run_id)
    assert (get_size_changes(response)["Astronomy"], get_size_changes(response)["Planet"]) == (
        (9, None),
        (None, 10),
    )
    assert ("a5", "Astronomy", "Planet") in get_listed_moves(response)


def test_undo_pauses_the_schedule_until_the_next_manual_run(topics, post_action, get_screen):
    before = get_page_topics()
    post_action("run_now")
    post_action("undo", CollectionState.load().run_id)
    assert get_page_topics() == before
    assert "paused" in get_text(get_screen("today"))
    post_action("run_now")
    assert "paused" not in get_text(get_screen("today"))


def test_an_older_run_is_undone_with_the_later_ones_that_the_admin_saw(topics, pages, post_action):
    before = get_page_topics()
    post_action("run_now")
    run = CollectionState.load().run_id
    post_action("decide", do=f"send:{pages['b1'].pk}", place=topics["Garden"].pk)
    assert "Another run was published meanwhile" in get_text(post_action("undo", run))
    assert get_page_topics()["b1"] == "Garden"
    post_action("undo", run, later=1)
    assert get_page_topics() == before
    assert "cannot be undone" in get_text(post_action("undo", run))


def test_runs_whose_snapshot_was_pruned_still_show(topics, post_action, get_screen):
    post_action("run_now")
    first, second = ClusteringRun.objects.order_by("id")
    Snapshot.objects.filter(run=first).delete()
    assert "too old to compare" in get_text(get_screen("run", first.pk))
    assert len(get_listed_moves(get_screen("run", second.pk))) == 3


def test_a_failure_shows_its_cause_until_the_job_succeeds(pages, get_screen):
    queue.enqueue_job("refine_topics")
    run_queued_jobs()
    assert "There are no topics to refine yet" in get_text(get_screen("runs"))
    assert "“Refine topics” failed" in get_text(get_screen("today"))
    run_command("cluster")
    queue.enqueue_job("refine_topics")
    run_queued_jobs()
    assert "“Refine topics” failed" not in get_text(get_screen("today"))


def test_a_job_shows_its_progress_and_redirects_only_to_this_site(topics, admin_client):
    url = admin_client.post(reverse("panel:run_now")).url
    Job.objects.update(state=Job.State.RUNNING, stage="Reading pages", done=1500, total=3000)
    assert "Reading pages: 1,500 of 3,000" in get_text(admin_client.get(url))
    Job.objects.update(state=Job.State.DONE)
    assert admin_client.get(url).url == reverse("panel:review")
    external_response = admin_client.get(url.partition("?")[0], {"then": "https://example.org/"})
    assert external_response.url == reverse("panel:today")


def test_an_action_redirects_to_the_referrer_behind_a_proxy(db, admin_client, settings):
    settings.PUBLIC_ORIGIN = "https://search.example.org"
    page = "https://search.example.org/admin/trial/"
    assert admin_client.post(reverse("panel:stop_trial"), headers={"Referer": page}).url == page


def test_dashboard_reports_whether_workers_are_alive(topics, get_screen):
    def get_worker_state():
        return get_screen("today").context["checks"][0].state

    assert get_worker_state() == "Not heard from yet"
    PeriodicTaskState.objects.create(task="tick", last_at=timezone.now())
    assert get_worker_state() == "Alive"
    PeriodicTaskState.objects.update(last_at=timezone.now() - timedelta(minutes=5))
    assert get_worker_state() == "Silent"


def test_dashboard_counts_reads_and_moves(topics, post_action, get_screen):
    post_action("run_now")
    assert get_screen("today").context["totals"] == {"searches": 0, "reads": 135, "moves": 3}
