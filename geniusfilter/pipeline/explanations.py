"""Describes a page's assignment and move history, for `explain` and the page inspector."""

from collections.abc import Iterator, Sequence

from django.db.models import Q

from clustering import snapshot_cache
from clustering.algorithms.types import IRRELEVANT, UNSORTED
from clustering.common.batches import iter_batches
from clustering.models import ClusteringRun, Move, Page, Topic
from geniusfilter.ingest.inspection import explain_ingestion, to_served_url
from geniusfilter.ingest.page_lookup import find_page
from geniusfilter.pipeline.inputs import BATCH_SIZE


def get_assignment_names() -> dict[int, str]:
    """Return a display name for every pseudo-topic and topic id, including unpublished topics."""
    topics = snapshot_cache.get_published_snapshot().topics
    names = {IRRELEVANT: "the irrelevant cluster", UNSORTED: "the unsorted pages"}
    names |= {topic.pk: topic.name for topic in Topic.objects.all()}
    for topic_id, published in topics.items():
        names[topic_id] = " › ".join(topics[ancestor_id].name for ancestor_id in reversed(published.lineage))
    return names


def describe_move(move: Move, names: dict[int, str]) -> str:
    return f"{names[move.source]} → {names[move.target]}: {move.reason}"


def describe_moves(moves: Sequence[Move]) -> Iterator[str]:
    names = get_assignment_names()
    for batch in iter_batches(moves, BATCH_SIZE):
        urls = dict(Page.objects.filter(id__in=[move.page_id for move in batch]).values_list("id", "url"))
        yield from (f"{urls[move.page_id]}  {describe_move(move, names)}" for move in batch)


def explain_url(url: str) -> list[str]:
    page = find_page(to_served_url(url))
    if page is None:
        return explain_ingestion(url)
    return [
        page.title,
        page.url,
        *explain_ingestion(url),
        *describe_assignment(page),
        *describe_history(page),
    ]


def describe_assignment(page: Page) -> list[str]:
    snapshot = snapshot_cache.get_published_snapshot()
    topic_id, (row,) = snapshot.get_assignment(page.pk), snapshot.assignments.find_rows([page.pk])
    if topic_id == snapshot_cache.ABSENT:
        return ["An admin has hidden it." if page.hidden else "Readers cannot see it."]
    if row < 0:
        return ["It is unsorted: no topics have been built yet."]
    names, text_topic_id = get_assignment_names(), int(snapshot.assignments.initial_topics[row])
    lines = [f"It is in {names[topic_id]}."]
    if snapshot.assignments.is_locked[row]:
        lines.append("An admin locked it there.")
    if text_topic_id in snapshot.topics:
        keywords = ", ".join(snapshot.topics[text_topic_id].keywords)
        location = "there" if text_topic_id == topic_id else f"in {names[text_topic_id]}"
        lines.append(f"Its text put it {location}" + (f" ({keywords})." if keywords else "."))
    elif text_topic_id == UNSORTED:
        lines.append("Its text matched no topic.")
    return lines


def describe_history(page: Page) -> list[str]:
    names = get_assignment_names()
    is_preview = Q(run__state=ClusteringRun.State.WAITING, run__scheduled=False)
    moves = (
        page.moves.exclude(is_preview | Q(run__state=ClusteringRun.State.DISCARDED))
        .select_related("run")
        .order_by("id")
    )
    return [
        f"{move.run.created_at:%Y-%m-%d %H:%M}, run {move.run_id} ({move.run.get_state_display().lower()}), "
        f"{move.get_phase_display().lower()}: {describe_move(move, names)}"
        for move in moves
    ] or ["No run has moved it."]
