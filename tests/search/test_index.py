import json
import random
import shutil
import subprocess
import sys
import threading
import time
import uuid
from types import SimpleNamespace

import pytest
from django.db import connection
from filelock import FileLock

from clustering.common.errors import UserError
from clustering.models import CollectionState, Page
from geniusfilter.search.autocomplete import suggest_completions
from geniusfilter.search.explanations import explain_search
from geniusfilter.search.index import generations, manager, writer
from geniusfilter.search.index.background import BackgroundTask
from geniusfilter.search.index.features import Features
from geniusfilter.search.service import search_pages
from tests.search.helpers import generate_filler, make_tied_pages, search_ids, search_titles
from tests.support.corpus import make_records
from tests.support.factories import make_page
from tests.support.install import wait_until


def reset_index_manager():
    """Discard the open reader, as a process restart would."""
    manager._manager_by_data_directory.clear()


def test_a_search_indexes_pending_changes_inline():
    old, *_ = make_tied_pages(10)
    manager.update_index()
    make_page("New", "A zebra.")
    assert search_titles("zebra") == ["New"]
    Page.objects.filter(id=old.pk).update_with_revision(text="A giraffe.")
    assert search_ids("giraffe") == [old.pk]
    assert search_pages("match").total == 9


@pytest.mark.parametrize("field_name", ["hidden", "retired", "duplicate_of"])
def test_a_page_that_is_not_live_is_excluded_even_from_a_stale_index(field_name, data_dir):
    canonical, *_ = make_tied_pages(4)
    removed = make_page("Salaries", "Confidential match.")
    assert search_titles("confidential") == ["Salaries"]
    with FileLock(data_dir / "index.lock"):
        Page.objects.filter(id=removed.pk).update_with_revision(
            **{field_name: canonical if field_name == "duplicate_of" else True}
        )
        assert search_pages("confidential").total == 0
        assert search_pages("confidentail").corrected is None
        assert search_pages("match").total == 4
        assert suggest_completions("sal") == []
    Page.objects.filter(id=removed.pk).update_with_revision(hidden=False, retired=False, duplicate_of=None)
    assert search_titles("confidential") == ["Salaries"]


def test_a_search_does_not_wait_for_the_write_lock(data_dir):
    make_tied_pages(4)
    manager.update_index()
    script = "import filelock, sys; lock = filelock.FileLock(sys.argv[1]); lock.acquire(); print(); input()"
    command = [sys.executable, "-u", "-c", script, data_dir / "index.lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as lock_holder:
        lock_holder.stdout.readline()
        make_page("Late", "match")
        assert search_pages("match").total == 4
        lock_holder.communicate(b"\n")
    assert search_pages("match").total == 5


def test_a_deleted_index_is_rebuilt():
    make_tied_pages(4)
    search_pages("match")
    shutil.rmtree(generations.get_index_directory())
    assert search_pages("match").total == 4
    make_page("Late", "match")
    assert search_pages("match").total == 5


def test_corruption_of_any_file_triggers_a_rebuild():
    make_tied_pages(3)
    manager.update_index()
    for index in range(len(generations.read_manifest().checksums) + 1):
        reset_index_manager()
        manifest = generations.read_manifest()
        files = [
            generations.get_index_directory() / "current.json",
            *(manifest.directory / name for name in manifest.checksums),
        ]
        path = sorted(files, key=lambda path: (path.suffix, path.name))[index]
        size = path.stat().st_size
        path.unlink()
        path.write_bytes(b"\xff" * max(size, 1))
        assert search_pages("match").total == 3, path.name
        assert generations.read_manifest().name != manifest.name


def test_an_index_in_another_format_is_rebuilt():
    make_tied_pages(2)
    manager.update_index()
    path, old = generations.get_index_directory() / "current.json", generations.read_manifest()
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 0}))
    assert search_pages("match").total == 2
    assert not old.directory.exists()


@pytest.mark.parametrize("change", [{"identity": uuid.UUID(int=1)}, {"revision": 1}])
def test_an_index_of_another_database_or_of_a_later_revision_is_not_used(change):
    page, _ = make_tied_pages(2)
    search_pages("match")
    Page.objects.filter(id=page.pk).update(text="zebra")
    Page.objects.update(revision=1)
    CollectionState.objects.update(**change)
    assert search_ids("zebra") == [page.pk]


def test_the_previous_generation_is_served_while_the_disk_is_full(monkeypatch):
    def raise_error(*_):
        raise OSError("No space left on device")

    make_page("Old", "A zebra.")
    make_tied_pages(10)
    manager.update_index()
    make_page("New", "A zebra.")
    with monkeypatch.context() as patch:
        patch.setattr(Features, "write_batches", raise_error)
        patch.setattr(BackgroundTask, "start_if_idle", lambda _: None)
        assert search_titles("zebra") == ["Old"]
    assert sum(path.is_dir() for path in generations.get_index_directory().iterdir()) == 1
    assert sorted(search_titles("zebra", fold=False)) == ["New", "Old"]


def test_a_failed_update_keeps_the_previous_generation():
    def raise_error(*_):
        raise KeyboardInterrupt

    make_tied_pages(4)
    manager.update_index()
    before = generations.read_manifest()
    make_page("Late", "match")
    with pytest.raises(KeyboardInterrupt):
        manager.update_index(raise_error)
    generations.verify_checksums(before)
    assert generations.read_manifest() == before
    assert search_pages("match").total == 5
    assert len([path for path in generations.get_index_directory().iterdir() if path.is_dir()]) == 1


@pytest.mark.django_db(transaction=True)
def test_a_long_backlog_is_indexed_in_the_background(monkeypatch):
    monkeypatch.setattr(manager, "MAX_INLINE_PAGES", 2)
    make_page("First", "match")
    search_pages("match")
    make_tied_pages(5)
    totals, deadline = [search_pages("match").total], time.monotonic() + 60
    while (
        totals[-1] < 6 or manager.get_index_manager().background_update.is_running
    ) and time.monotonic() < deadline:
        time.sleep(0.02)
        totals.append(search_pages("match").total)
    assert (totals[0], totals[-1]) == (1, 6)


@pytest.mark.django_db(transaction=True)
def test_concurrent_updates_and_searches_succeed():
    failures = []

    def update_and_search(index):
        try:
            for iteration in range(4):
                page = make_page(
                    f"T{index} {iteration}",
                    f"word{index}x{iteration} {generate_filler(10 * index + iteration)}",
                )
                manager.update_index()
                assert search_ids(f"word{index}x{iteration}") == [page.pk]
        except BaseException as error:
            failures.append(error)
        finally:
            connection.close()

    CollectionState.load()
    threads = [threading.Thread(target=update_and_search, args=[index]) for index in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert failures == []


def test_matches_equal_the_database_after_random_edits():
    rng, words = random.Random(2), ["ant", "bee", "cow", "dog"]
    pages = make_tied_pages(30, "ant")
    for iteration in range(15):
        page = Page.objects.filter(id=rng.choice(pages).pk)
        page.update_with_revision(
            text=f"{rng.choice(words)} {generate_filler(100 + iteration)}", hidden=rng.random() < 0.3
        )
        word = rng.choice(words)
        expected = Page.objects.filter_live().filter(text__startswith=word).values_list("id", flat=True)
        assert sorted(search_ids(word, limit=50)) == sorted(expected)


def test_the_bitmap_aggregation_returns_the_same_matches_as_the_hit_list(monkeypatch):
    pages = make_tied_pages(120, word_count=5)
    Page.objects.filter(id__in=[page.pk for page in pages[::7]]).update_with_revision(text="other")
    expected = search_ids("match", limit=200)
    monkeypatch.setattr("geniusfilter.search.index.reader.MAX_LISTED_MATCHES", 5)
    monkeypatch.setattr("geniusfilter.search.index.reader.IDS_PER_AGGREGATION", 52)
    reset_index_manager()
    assert search_ids("match type:html", limit=200) == expected
    assert len(expected) == 102


def make_incremental_index():
    """Index some pages, then edit, hide and add some. Return queries that match them."""
    pages = [make_page(page["title"], page["text"]) for page in make_records()]
    manager.update_index()
    for page, other in zip(pages[:4], pages[-4:], strict=True):
        Page.objects.filter(id=page.pk).update_with_revision(text=f"{page.text[:150]} {other.text}")
    Page.objects.filter(id=pages[5].pk).update_with_revision(hidden=True)
    make_page("New", f"{pages[7].text[:100]} {pages[20].text[:100]}")
    manager.update_index()
    return [" ".join(page.text.split()[:4]) for page in pages[::3]]


def collect_scores(queries):
    return [[(row.result.page_id, row.score) for row in explain_search(query)[1]] for query in queries]


def test_a_compacted_index_scores_like_a_new_one(settings, tmp_path):
    queries = make_incremental_index()
    incremental_scores = collect_scores(queries)
    manager.get_index_manager().compact_index()
    compacted_scores = collect_scores(queries)
    settings.DATA_DIR = tmp_path
    assert compacted_scores == collect_scores(queries) != incremental_scores


def test_a_concurrent_update_is_not_blocked_and_aborts_compaction(monkeypatch):
    def write_while_adding_a_page(*arguments):
        # The update below also calls `write_generation`.
        monkeypatch.setattr(writer, "write_generation", write_generation)
        draft = write_generation(*arguments)
        make_page("Late", "zebra")
        assert search_titles("zebra") == ["Late"]
        assert draft.is_on_disk
        return draft

    make_incremental_index()
    write_generation = writer.write_generation
    monkeypatch.setattr(writer, "write_generation", write_while_adding_a_page)
    manager.get_index_manager().compact_index()
    assert generations.read_manifest().revision == CollectionState.load().revision
    assert [path for path in generations.get_index_directory().iterdir() if path.is_dir()] == [
        generations.read_manifest().directory
    ]


def test_compaction_requires_free_disk_space(monkeypatch):
    make_incremental_index()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(UserError, match="MB free"):
        manager.get_index_manager().compact_index()


@pytest.mark.django_db(transaction=True)
def test_a_host_is_not_healthy_while_searches_would_wait_for_its_index(client, data_dir, monkeypatch):
    monkeypatch.setattr(manager, "MAX_INLINE_PAGES", 2)
    make_tied_pages(4)
    with FileLock(data_dir / "index.lock"):
        assert client.get("/healthz").status_code == 503
    wait_until(lambda: not manager.get_index_manager().background_update.is_running)
    assert client.get("/healthz").status_code == 200
    # The open reader still works without its files.
    shutil.rmtree(generations.get_index_directory())
    assert client.get("/healthz").status_code == 200


@pytest.mark.slow
def test_a_child_process_computes_the_same_features(monkeypatch):
    def build_features():
        shutil.rmtree(generations.get_index_directory(), ignore_errors=True)
        manager.update_index()
        return vars(Features.from_directory(generations.read_manifest().directory))

    for index in range(12):
        make_page(f"Page {index}", f"otter{index % 3} heron{index % 4} " * (index + 1))
    monkeypatch.setattr(writer, "CHARACTERS_PER_BATCH", 100)
    monkeypatch.setattr(writer, "MAX_PENDING_BATCHES", 2)
    in_process = build_features()
    monkeypatch.setattr(writer, "MIN_SUBPROCESS_PAGES", 0)
    in_subprocess = build_features()
    assert in_subprocess.pop("vectors") == pytest.approx(in_process.pop("vectors"), abs=1e-4)
    assert all((in_subprocess[name] == in_process[name]).all() for name in in_process)


@pytest.mark.slow
def test_a_web_process_starts_without_scipy():
    script = "import django, sys; django.setup(); import geniusfilter.urls; print('scipy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_huge_and_empty_pages_are_indexed():
    make_page("", "", url="https://example.org/empty")
    make_page("Huge", " ".join(f"w{index}" for index in range(200_000)) + " zebra " + "x" * 100_000)
    [result] = search_pages("zebra").results
    assert "<mark>zebra</mark>" in result.snippet and len(result.snippet) < 300


def test_get_reader_does_not_update_the_index():
    make_tied_pages(4)
    search_pages("match")
    index_manager, manifest = manager.get_index_manager(), generations.read_manifest()
    make_page("Late", "match")
    assert index_manager.get_reader().manifest == generations.read_manifest() == manifest
    index_manager.refresh_reader(CollectionState.load())
    assert index_manager.get_reader().manifest.revision == CollectionState.load().revision > manifest.revision


@pytest.mark.slow
def test_importing_the_manager_does_not_load_tantivy():
    script = (
        "import django, sys; django.setup(); import geniusfilter.search.index.manager; "
        "print('tantivy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
