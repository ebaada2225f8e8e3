"""Topics follow the collection, and publish no text that only removed or hidden pages contain."""

import json
from importlib import import_module

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.urls import reverse

from clustering import snapshot_cache
from clustering.models import ClusteringRun, CollectionState, Page, Topic
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.sources import lifecycle
from geniusfilter.jobs.queue import enqueue_job
from geniusfilter.pipeline import page_edits, topic_edits
from tests.support.corpus import SUBJECTS, add_records, get_assignments, make_records, make_url, run_command
from tests.support.factories import run_queued_jobs

pytestmark = [pytest.mark.django_db, pytest.mark.slow]

SAILING_WORDS = [
    "sailing",
    "mast",
    "rudder",
    "keel",
    "harbour",
    "anchor",
    "regatta",
    "spinnaker",
    "mooring",
    "tide",
    "hull",
    "jib",
]


def make_sailing_records(count=10):
    return [
        {
            "url": make_url(f"s{number}"),
            "title": f"Sailing note {number}",
            "text": " ".join(f"The {SAILING_WORDS[i * (number + 1) % 13 % 12]} at sea." for i in range(60)),
        }
        for number in range(count)
    ]


def get_topics_by_subject():
    """Map the first letter of each page's name to the top-level topics of those pages."""
    assignments = get_assignments()
    return {name[0]: {t for other, t in assignments.items() if other[0] == name[0]} for name in assignments}


def assert_one_topic_per_subject(letters):
    topics = get_topics_by_subject()
    assert {letter: len(slugs) for letter, slugs in topics.items()} == dict.fromkeys(letters, 1)
    assert len(set.union(*topics.values()) - {"unsorted"}) == len(letters)


def fetch_public_text(client, former_slugs=()):
    """Return the topic listings, with the URLs that `former_slugs` redirect to."""
    slugs = {*snapshot_cache.get_published_snapshot().topics_by_slug, *former_slugs}
    responses = [client.get(path) for path in ("/", "/api/v1/topics", "/api/v1/search?q=note")]
    responses += [client.get(reverse("topic", args=[slug])) for slug in slugs]
    return " ".join(r.get("Location", r.text) for r in responses if r.status_code != 404).lower()


def get_page_id(name):
    return Page.objects.get(url=make_url(name)).pk


def get_page_topic(name):
    return snapshot_cache.get_published_snapshot().get_top_level_topic(get_page_id(name))


def count_builds():
    return ClusteringRun.objects.filter(kind=ClusteringRun.Kind.CLUSTER).count()


@pytest.fixture
def clustered(tmp_path):
    """One source per subject, and one topic with a generated name per source."""
    for subject in SUBJECTS:
        add_records(tmp_path, make_records([subject]))
    run_command("cluster")
    assert_one_topic_per_subject("gab")


def test_adding_a_site_after_one_document_rebuilds_the_topics(tmp_path):
    add_records(tmp_path, make_records(["garden"], [0]))
    run_command("cluster")
    add_records(tmp_path, make_records())
    assert_one_topic_per_subject("gab")


def test_sync_job_rebuilds_the_topics(clustered, tmp_path):
    path = tmp_path / "sailing.jsonl"
    path.write_text("\n".join(map(json.dumps, make_sailing_records())))
    lifecycle.schedule_sync(lifecycle.create_source(str(path))[0])
    run_queued_jobs()
    assert_one_topic_per_subject("gabs")


def test_pushes_build_and_rebuild_the_topics(client):
    headers = {"Authorization": f"Bearer {run_command('sources', 'token', 'cms').strip()}"}
    for rows in (make_records(["garden"], [0]), make_records()):
        client.post("/api/v1/pages", rows, content_type="application/json", headers=headers)
        run_queued_jobs()
    assert_one_topic_per_subject("gab")


def test_replaced_source_leaves_no_label(tmp_path, client):
    add_records(tmp_path, make_records(["garden", "baking"]))
    run_command("cluster")
    slugs = list(snapshot_cache.get_published_snapshot().topics_by_slug)
    run_command("sources", "remove", Source.objects.get().slug)
    words = f"{SUBJECTS['garden']} {SUBJECTS['baking']}".split()
    assert [word for word in words if word in fetch_public_text(client, slugs)] == []
    add_records(tmp_path, make_records(["astronomy"]) + make_sailing_records())
    assert_one_topic_per_subject("as")
    assert [word for word in words if word in fetch_public_text(client, slugs)] == []


def test_small_changes_rebuild_only_after_they_accumulate(clustered, tmp_path):
    add_records(tmp_path, make_records(numbers=[10]))
    assert count_builds() == 1
    add_records(tmp_path, make_records(numbers=[11]))
    assert count_builds() == 2
    run_command("sources", "refresh")
    assert count_builds() == 2


def test_rebuild_keeps_admin_decisions_and_refinement_moves(clustered, tmp_path, import_visits):
    garden, astronomy, baking = map(get_page_topic, ("g0", "a0", "b0"))
    Topic.objects.filter(id=garden.id).update(given_name="Allotments", aliases="plots")
    page_edits.assign_pages({get_page_id("a1"): baking.id}, "ann", "moved a page")
    topic_edits.create_topic("Favourites", None, [get_page_id("b1"), get_page_id("b2")], "ann")
    import_visits(astronomy.slug, ["a2"], 2, visitor_count=10)
    run_command("refine", "--preset", "paper")
    assert get_assignments()["a2"] != astronomy.slug
    before = get_assignments()

    add_records(tmp_path, make_sailing_records())
    assert count_builds() == 2
    assert before.items() <= get_assignments().items()
    assert (get_page_topic("g0").name, get_page_topic("g0").aliases) == ("Allotments", ("plots",))


def test_new_subject_does_not_stay_in_a_locked_topic(clustered, tmp_path):
    topic_edits.merge_topics(get_page_topic("g0").id, get_page_topic("b0").id, "ann")
    sailing = [row | {"text": f"{row['text']} Oven and dough."} for row in make_sailing_records()]
    add_records(tmp_path, sailing + make_records(["baking"], [10]))
    topics = get_topics_by_subject()
    assert topics["g"] == topics["b"] == {get_page_topic("b0").slug}
    assert topics["s"].isdisjoint({*topics["b"], "unsorted"})


def test_rebuild_repeats_typed_names_until_no_page_mentions_them(collection, tmp_path):
    add_records(tmp_path, make_records(numbers=range(10, 14)))
    assert count_builds() == 2
    assert set(get_assignments().values()) == {"garden", "astronomy", "baking"}
    for source in Source.objects.all():
        run_command("sources", "remove", source.slug)
    add_records(tmp_path, make_sailing_records())
    assert {"garden", "astronomy", "baking", "unsorted"}.isdisjoint(get_assignments().values())


def test_undone_rebuild_is_not_repeated_and_the_dashboard_reports_it(clustered, tmp_path, admin_client):
    add_records(tmp_path, make_sailing_records())
    assert "out of date" not in admin_client.get(reverse("panel:today")).text
    run_command("undo")
    run_command("refine")
    enqueue_job("refine_on_schedule")
    run_queued_jobs()
    assert count_builds() == 2
    assert "Since they were built: 10 pages added." in admin_client.get(reverse("panel:today")).text
    add_records(tmp_path, make_records(numbers=range(10, 14)))
    assert_one_topic_per_subject("gabs")


def test_removal_while_paused_withholds_the_topic(clustered, client):
    run_command("cluster")
    run_command("undo")
    slug = get_page_topic("g0").slug
    run_command("sources", "remove", Source.objects.earliest("id").slug)
    assert count_builds() == 2
    assert client.get(reverse("topic", args=[slug])).status_code == 404
    assert [word for word in SUBJECTS["garden"].split() if word in fetch_public_text(client)] == []


def test_migrated_snapshots_detect_stale_topics_and_keep_typed_names(collection, tmp_path):
    run_command("cluster", "--names", "Garden", "--preset", "adaptive")
    CollectionState.objects.update(paused=True)
    add_records(tmp_path, make_records(numbers=range(10, 14)))
    migration = import_module("clustering.migrations.0003_snapshot_provenance")
    historical_apps = MigrationLoader(None).project_state(("clustering", "0003_snapshot_provenance")).apps
    before = get_assignments()
    for operation in (migration.remove_provenance, migration.add_provenance):
        operation(historical_apps, connection.schema_editor())
    CollectionState.increment_version()

    assert get_assignments() == before
    assert not snapshot_cache.get_published_snapshot().assignments.tree[0].is_generated
    CollectionState.objects.update(paused=False)
    CollectionState.increment_version()
    enqueue_job("refine_on_schedule")
    run_queued_jobs()
    assert count_builds() == 3


@pytest.fixture
def confidential(tmp_path):
    """Three of 35 pages contain "Zanzibar", which names the topic of the sailing pages."""
    sailing = make_sailing_records()
    for row in sailing[:3]:
        row |= {"title": "Zanzibar", "text": f"{'The Zanzibar of Zanzibar. ' * 20}{row['text']}"}
    add_records(tmp_path, make_records() + sailing[:3])
    run_command("cluster", "--topics", 4)
    add_records(tmp_path, sailing[3:5])
    topic = get_page_topic("s4")
    assert "zanzibar" in topic.slug and "Zanzibar" in topic.name
    return topic


def hide_pages(admin_client, names):
    for name in names:
        admin_client.post(reverse("panel:hide", args=[get_page_id(name)]))


@pytest.mark.parametrize("given_name", ["", "Boats"])
def test_hiding_removes_labels_at_once(confidential, admin_client, client, given_name):
    Topic.objects.filter(id=confidential.id).update(given_name=given_name)
    page_edits.assign_pages({get_page_id("s4"): confidential.id}, "ann", "moved a page")
    hide_pages(admin_client, ["s0", "s1"])
    assert get_page_topic("s4").slug == confidential.slug
    hide_pages(admin_client, ["s2"])

    assert "zanzibar" not in fetch_public_text(client, [confidential.slug])
    topic = get_page_topic("s4")
    assert topic.id == confidential.id and (topic.name == "Boats") == bool(given_name)
    assert client.get(reverse("topic", args=[confidential.slug])).url == reverse("topic", args=[topic.slug])
    run_command("undo")
    assert "zanzibar" not in fetch_public_text(client, [confidential.slug])
    assert count_builds() == 1


def test_editing_a_word_out_of_live_pages_removes_its_labels(confidential, tmp_path, client):
    path = tmp_path / "pages-0.jsonl"
    path.write_text(path.read_text().replace("Zanzibar", "voyage"))
    run_command("sources", "refresh")
    assert "zanzibar" not in fetch_public_text(client, [confidential.slug])


def test_topic_returns_unchanged_when_its_pages_are_shown_again(confidential, admin_client):
    page_ids = snapshot_cache.get_published_snapshot().get_page_ids(confidential.id).tolist()
    Page.objects.filter(id__in=page_ids).update_with_revision(hidden=True)
    assert confidential.slug not in snapshot_cache.get_published_snapshot().topics_by_slug
    Page.objects.filter(id__in=page_ids).update_with_revision(hidden=False)
    assert get_page_topic("s4") == confidential
