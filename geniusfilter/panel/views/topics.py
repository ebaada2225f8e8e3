"""The topic list, and the screen of one topic or pseudo-topic."""

from typing import Any

import numpy as np
from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from clustering.algorithms.types import PSEUDO_TOPICS
from clustering.models import ClusteringRun, Move, Page, Topic
from clustering.snapshot_cache import PublishedSnapshot, get_published_snapshot
from geniusfilter.panel import pseudo_topics
from geniusfilter.panel.models import CURATE
from geniusfilter.panel.topic_choices import get_topic_names
from geniusfilter.panel.views.base import (
    get_paginator_page,
    get_post_data,
    render_screen,
    require_panel_access,
)
from geniusfilter.panel.views.topic_edits import SplitForm, get_topic_or_404, is_name_taken

PROPOSAL_SAMPLE_SIZE = 4

TopicForm = forms.modelform_factory(
    Topic, fields=("given_name", "aliases", "locked"), widgets={"aliases": forms.Textarea({"rows": 2})}
)


@require_panel_access()
def list_topics(request: HttpRequest) -> HttpResponse:
    snapshot = get_published_snapshot()
    return render_screen(
        request,
        "panel/topics.html",
        "Topics",
        has_pages=snapshot.is_live.any(),
        has_run=snapshot.collection_state.run_id,
        pseudo_topic_counts=pseudo_topics.count_pages(snapshot),
        proposals=_add_sample_pages(pseudo_topics.get_open_proposals(snapshot)),
        **_build_children_context(snapshot, None),
    )


@require_panel_access(CURATE)
def show_topic(request: HttpRequest, slug: str) -> HttpResponse:
    snapshot = get_published_snapshot()
    if slug in PSEUDO_TOPICS:
        context = _build_members_context(request, snapshot, PSEUDO_TOPICS[slug])
        return render_screen(request, "panel/pseudo_topic.html", slug.capitalize(), slug=slug, **context)
    topic = get_topic_or_404(snapshot, slug)
    if topic.slug != slug:
        return redirect("panel:topic", topic.slug)
    form = TopicForm(get_post_data(request), instance=Topic.objects.get(id=topic.id))
    form.fields["given_name"].widget.attrs["placeholder"] = form.instance.found_name
    if form.is_valid():
        if not is_name_taken(snapshot, form.instance.name, topic.parent, excluded_id=topic.id):
            form.save()
            messages.success(request, "Saved.")
            return redirect("panel:topic", slug)
        form.add_error("given_name", "A topic beside this one has that name. Merge them, or choose another.")
    return render_screen(
        request,
        "panel/topic.html",
        topic.name,
        topic=topic,
        ancestors=[snapshot.topics[ancestor_id] for ancestor_id in reversed(topic.lineage[1:])],
        form=form,
        split_form=SplitForm(),
        **_build_children_context(snapshot, topic.id),
        **_build_members_context(request, snapshot, topic.id),
    )


def _add_sample_pages(proposals: list[dict[str, Any]]) -> list[dict[str, Any]]:
    samples = [proposal["pages"][:PROPOSAL_SAMPLE_SIZE] for proposal in proposals]
    page_ids = [page_id for sample in samples for page_id in sample]
    pages = Page.objects.only("key", "title", "url").in_bulk(page_ids)
    return [
        proposal | {"sample": map(pages.get, sample)}
        for proposal, sample in zip(proposals, samples, strict=True)
    ]


def _build_children_context(snapshot: PublishedSnapshot, parent_id: int | None) -> dict[str, Any]:
    """Return the context of parts/child_topics.html."""
    children = snapshot.get_children(parent_id)
    return {
        "children": children,
        "max_count": children[0].count if children else 0,
        "locked_topic_ids": set(Topic.objects.filter(locked=True).values_list("id", flat=True)),
    }


def _build_members_context(
    request: HttpRequest, snapshot: PublishedSnapshot, topic_id: int
) -> dict[str, Any]:
    """Return the context of parts/members.html: the pages of `topic_id`, paginated, locked ones last."""
    member_ids, locked_ids = snapshot.get_page_ids(topic_id), snapshot.assignments.locked_page_ids
    rows = get_paginator_page(request, member_ids[np.argsort(np.isin(member_ids, locked_ids), kind="stable")])
    page_ids, names = rows.object_list.tolist(), get_topic_names()
    pages = Page.objects.only("key", "title", "url").in_bulk(page_ids)
    moves = Move.objects.filter(page__in=page_ids, target=topic_id, run__state=ClusteringRun.State.PUBLISHED)
    reasons = dict(moves.order_by("id").values_list("page", "reason"))
    members = [
        {
            "page": pages[page_id],
            "is_locked": is_locked,
            "reason": reasons.get(page_id, ""),
            "subtopic": (assigned_id := snapshot.get_assignment(page_id)) != topic_id and names[assigned_id],
        }
        for page_id, is_locked in zip(page_ids, np.isin(page_ids, locked_ids), strict=True)
    ]
    return {"rows": rows, "members": members}
