"""Keeps text that no live page contains out of the published topic names, keywords and slugs."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np
from django.db import transaction

from clustering import runs, snapshot_cache
from clustering.algorithms.labeling.label_search import FALLBACK_NAME, find_labels, split_name
from clustering.algorithms.types import IntArray
from clustering.assignments import Assignments, StoredTopic
from clustering.common.batches import iter_batches
from clustering.models import CollectionState, Page, Snapshot, Topic
from clustering.models.topics import MAX_NAME_LENGTH, make_slug
from clustering.snapshot_cache import PublishedSnapshot
from geniusfilter.ingest.robots import NOSNIPPET
from geniusfilter.pipeline import inputs
from geniusfilter.pipeline.bookmarks import BookmarkLabels, load_bookmark_labels

# Pages sampled from a topic, and from the other topics, to generate a replacement name.
NAMING_SAMPLE_SIZE = 200
_SLUG_SUFFIX = re.compile(r"-\d{1,2}$")


def remove_stale_labels() -> None:
    """Relabel the topics whose `label_sources` changed. Creates no run, so a pause does not apply."""
    snapshot = snapshot_cache.get_published_snapshot()
    revisions = _load_revisions(
        {page_id for node in snapshot.assignments.tree for page_id, _ in node.label_sources or ()}
    )
    taken_names = [topic.name for topic in snapshot.topics.values()]
    get_bookmarks = cache(load_bookmark_labels)
    relabeled: dict[int, tuple[StoredTopic, bool]] = {}
    for node in snapshot.assignments.tree:
        sources = node.label_sources
        is_verified = sources is not None and all(
            revisions.get(page_id) == revision for page_id, revision in sources
        )
        if node.topic_id in snapshot.topics and not is_verified:
            relabeled[node.topic_id] = _refresh_labels(node, snapshot, taken_names, get_bookmarks())
            taken_names.append(relabeled[node.topic_id][0].name)
    if relabeled:
        _store_labels(snapshot, relabeled)
        # A page or the published run may have changed during the search.
        remove_stale_labels()


def _refresh_labels(
    node: StoredTopic,
    snapshot: PublishedSnapshot,
    taken_names: list[str],
    bookmarks: dict[int, BookmarkLabels],
) -> tuple[StoredTopic, bool]:
    """Return `node` without its stale labels, and whether its slug is stale."""
    topic = snapshot.topics[node.topic_id]
    name_parts = set(split_name(node.name) if node.is_generated else ())
    # A slug outlives the name that it was derived from.
    slug_words = _split_slugs([topic.slug])
    former_words = slug_words - _split_slugs(map(make_slug, (node.name, topic.name)))
    member_ids = snapshot.get_page_ids(topic.id)
    other_ids = np.setdiff1d(np.flatnonzero(snapshot.is_live), member_ids, assume_unique=True)
    # Pages with adjacent IDs are similar, so a shuffled order finds all labels sooner.
    page_ids = np.concatenate([np.random.default_rng(0).permutation(member_ids), other_ids])
    labels = {*name_parts, *node.keywords, *former_words}
    sources = find_labels(labels, _iter_texts(page_ids, bookmarks))

    name, stale_parts = node.name, name_parts - sources.keys()
    if stale_parts:
        name = _generate_name(member_ids, other_ids, taken_names) if member_ids.size else FALLBACK_NAME
        sources |= find_labels(split_name(name), _iter_texts(page_ids, bookmarks))
    stale_words = _split_slugs(map(make_slug, stale_parts)) | (former_words - sources.keys())
    is_slug_stale = not slug_words.isdisjoint(stale_words)
    keywords = tuple(keyword for keyword in node.keywords if keyword in sources)
    introduction_sources = _verify_introduction(node)
    sources |= introduction_sources
    introduction = node.introduction if introduction_sources else ""
    node = replace(node, name=name, keywords=keywords, introduction=introduction)
    return replace(node, label_sources=sorted({*sources.values()})), is_slug_stale


def _verify_introduction(node: StoredTopic) -> dict[str, tuple[int, int]]:
    """Like `find_labels`, for the introduction. Its source is the first key page, if that may be quoted."""
    if not node.introduction:
        return {}
    pages = Page.objects.filter(id__in=node.key_page_ids[:1]).exclude(robots_directives__contains=NOSNIPPET)
    page_ids = np.array(pages.values_list("id", flat=True), dtype=np.int64)
    return find_labels([node.introduction], _iter_texts(page_ids, {}))


def _iter_texts(
    page_ids: IntArray, bookmarks: dict[int, BookmarkLabels]
) -> Iterator[tuple[tuple[int, int], str, str]]:
    """Yield ((id, revision), url, text). Batches grow, as most labels are found in the first few pages."""
    start, batch_size = 0, 10
    while batch := page_ids[start : start + batch_size].tolist():
        pages = Page.objects.filter_live().filter(id__in=batch)
        rows = pages.values_list("id", "revision", "url", "site_links", "title", "text")
        for page_id, revision, url, site_links, *texts in rows:
            texts += (text for links in json.loads(site_links or "[]") for text, _ in links)
            texts += chain(*bookmarks.get(page_id, ()))
            yield (page_id, revision), url, "\n".join(texts)
        start, batch_size = start + batch_size, min(batch_size * 2, inputs.BATCH_SIZE)


def _generate_name(member_ids: IntArray, other_ids: IntArray, taken_names: list[str]) -> str:
    from clustering.algorithms.labeling.labels import generate_labels
    from clustering.algorithms.text.corpus import build_corpus

    member_ids, other_ids = (inputs.sample_ids(ids, NAMING_SAMPLE_SIZE) for ids in (member_ids, other_ids))
    corpus = build_corpus(inputs.iter_documents(np.concatenate([member_ids, other_ids])))
    return generate_labels(corpus, [np.arange(len(member_ids))], taken_names)[0].name


def _store_labels(snapshot: PublishedSnapshot, relabeled: dict[int, tuple[StoredTopic, bool]]) -> None:
    """Store `relabeled`, unless another run has been published since `snapshot` was loaded."""
    run_id = snapshot.collection_state.run_id
    with transaction.atomic():
        # Also locks the `CollectionState` row.
        CollectionState.increment_version()
        if run_id is None or CollectionState.load().run_id != run_id:
            return
        tree = [
            relabeled[node.topic_id][0] if node.topic_id in relabeled else node
            for node in Assignments.load_run(run_id).tree
        ]
        Snapshot.objects.filter(run_id=run_id).update(tree=[node.to_json() for node in tree])
        for topic_id, (node, is_slug_stale) in relabeled.items():
            Topic.objects.filter(id=topic_id).update(found_name=node.name[:MAX_NAME_LENGTH])
            if is_slug_stale:
                _replace_slug(Topic.objects.get(id=topic_id))


def _replace_slug(topic: Topic) -> None:
    """Derive a new slug from `topic.name`. The old slug moves to an unpublished row that redirects."""
    if _SLUG_SUFFIX.sub("", topic.slug) == make_slug(topic.name):
        return
    reservation = runs.create_topic(topic.name)
    Topic.objects.filter(id=reservation.pk).delete()
    Topic.objects.filter(id=topic.pk).update(slug=reservation.slug)
    Topic.objects.create(slug=topic.slug, successor=topic)


def _load_revisions(page_ids: set[int]) -> dict[int, int]:
    batches = (Page.objects.filter(id__in=batch) for batch in iter_batches(list(page_ids), inputs.BATCH_SIZE))
    return {
        page_id: revision for batch in batches for page_id, revision in batch.values_list("id", "revision")
    }


def _split_slugs(slugs: Iterable[str]) -> set[str]:
    return {word for slug in slugs for word in _SLUG_SUFFIX.sub("", slug).split("-") if word}
