"""The review queue of moves, and an admin's decisions on pages."""

from django import forms
from django.http import HttpRequest, HttpResponse

from clustering.common.errors import UserError
from clustering.common.formatting import format_count
from clustering.models import ClusteringRun, CollectionState, Page
from clustering.runs import get_waiting_run
from clustering.snapshot_cache import ABSENT, get_published_snapshot
from geniusfilter.panel import changes
from geniusfilter.panel.forms import IdField
from geniusfilter.panel.models import CURATE, TUNE
from geniusfilter.panel.topic_choices import get_topic_names
from geniusfilter.panel.views import topic_edits
from geniusfilter.panel.views.base import (
    get_paginator_page,
    get_parameter,
    handle_action,
    redirect_back,
    render_screen,
    require_panel_access,
    validate_form,
)
from geniusfilter.pipeline import approval, page_edits
from tracker import statistics


class PageSelectionForm(forms.Form):
    """`do` is `action` for the ticked `pages`, or `action:page_id` for one page."""

    do = forms.CharField(required=False, label="Action")
    pages = forms.Field(required=False, widget=forms.MultipleHiddenInput)

    def clean(self) -> dict[str, object]:
        action, _, single_id = self.cleaned_data.get("do", "").partition(":")
        values = [single_id] if single_id else self.cleaned_data["pages"]
        page_ids, snapshot = sorted(set(map(IdField().clean, values))), get_published_snapshot()
        if not page_ids:
            raise forms.ValidationError("Tick at least one page first.")
        if any(page_id < 0 or snapshot.get_assignment(page_id) == ABSENT for page_id in page_ids):
            raise forms.ValidationError("One of these pages is no longer in the collection.")
        return {"action": action, "page_ids": page_ids}


class TargetTopicForm(forms.Form):
    place = IdField(label="Topic")


@require_panel_access()
def show_review(request: HttpRequest) -> HttpResponse:
    rows = get_paginator_page(request, changes.get_changes_to_review())
    return render_screen(
        request,
        "panel/review.html",
        "Review",
        waiting_run=get_waiting_run(),
        rows=rows,
        changes=changes.describe_changes(rows.object_list),
        published_run_id=CollectionState.load().run_id,
        has_simulated_data=statistics.has_simulated_data(),
    )


@handle_action(CURATE)
def apply_decision(request: HttpRequest) -> str | HttpResponse:
    selection = validate_form(PageSelectionForm(request.POST))
    action, page_ids, username = selection["action"], selection["page_ids"], request.user.get_username()
    if action == "send" and get_parameter(request, "name"):
        if get_parameter(request, "place"):
            raise UserError("Choose a topic or type a new topic’s name, not both. No page was moved.")
        return topic_edits.start_topic_creation(request, page_ids, next_url=redirect_back(request).url)
    label = _describe_pages(page_ids)
    match action:
        case "unlock":
            return page_edits.unlock_pages(page_ids, username, f"unlocked {label}").summary
        case "accept":
            topic_by_page = _get_move_endpoints(page_ids, changes.TARGET)
            description = f"accepted the move of {label}"
        case "keep":
            topic_by_page = _get_move_endpoints(page_ids, changes.SOURCE)
            description = f"refused the move of {label}"
        case "lock":
            snapshot = get_published_snapshot()
            topic_by_page = {page_id: snapshot.get_assignment(page_id) for page_id in page_ids}
            description = f"locked {label}"
        case "send":
            topic_id = validate_form(TargetTopicForm(request.POST))["place"]
            topic_by_page = dict.fromkeys(page_ids, topic_id)
            description = f"sent {label} to {get_topic_names().get(topic_id)}"
        case _:
            raise UserError("Choose what to do with the pages.")
    return page_edits.assign_pages(topic_by_page, username, description).summary


@handle_action(CURATE)
def mark_seen(request: HttpRequest, run_id: int) -> str:
    """Mark the runs up to `run_id`, which was the published run when the list was rendered."""
    listed_run_ids = set(changes.get_recent_changes()[:, changes.RUN].tolist())
    for run in ClusteringRun.objects.filter(id__in=listed_run_ids, id__lte=run_id):
        _mark_run_seen(run)
    CollectionState.increment_version()
    return "The moves stand. Readers can still correct them later."


@handle_action(TUNE)
def approve_moves(request: HttpRequest, run_id: int) -> str:
    run = approval.approve_run(_require_waiting_run(run_id))
    _mark_run_seen(run)
    CollectionState.increment_version()
    return f"Approved: {format_count(run.details['changed'], 'page')} moved."


@handle_action(TUNE)
def discard_moves(request: HttpRequest, run_id: int) -> str:
    approval.discard_run(_require_waiting_run(run_id))
    return "Discarded. These moves come back only if the pages get new readers."


def _describe_pages(page_ids: list[int]) -> str:
    if len(page_ids) == 1:
        return f"“{Page.objects.get(id=page_ids[0])}”"
    return format_count(len(page_ids), "page")


def _get_move_endpoints(page_ids: list[int], column: int) -> dict[int, int]:
    """Return `column`, the source or the target, of each page's move. Ended topics map to successors."""
    topic_ids = dict(changes.get_changes_to_review()[:, [changes.PAGE, column]].tolist())
    if not topic_ids.keys() >= set(page_ids):
        raise UserError("One of these moves has been decided or undone meanwhile. Look again.")
    snapshot = get_published_snapshot()
    return {
        page_id: topic.id if (topic := snapshot.find_successor(topic_ids[page_id])) else topic_ids[page_id]
        for page_id in page_ids
    }


def _require_waiting_run(run_id: int) -> ClusteringRun:
    """Return the waiting run, or raise `UserError` if `run_id` comes from an outdated review page."""
    waiting_run = get_waiting_run()
    if waiting_run and waiting_run.pk == run_id:
        return waiting_run
    if ClusteringRun.objects.filter(id=run_id, state=ClusteringRun.State.PUBLISHED).exists():
        raise UserError("These moves were already approved. To take them back, undo the run under Runs.")
    if waiting_run:
        raise UserError(
            "The waiting moves changed after you opened that page, so nothing was done. "
            "Check the current list, then press the button again."
        )
    raise UserError("These moves no longer wait for approval, so nothing was done.")


def _mark_run_seen(run: ClusteringRun) -> None:
    ClusteringRun.objects.filter(id=run.pk).update(details=run.details | {"seen": True})
