"""The page inspector."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from clustering import snapshot_cache
from clustering.common.errors import UserError
from clustering.models import ClusteringRun, Page
from geniusfilter.ingest.inspection import explain_ingestion, to_served_url
from geniusfilter.ingest.page_lookup import find_page
from geniusfilter.panel import topic_choices
from geniusfilter.panel.models import CURATE
from geniusfilter.panel.views.base import get_parameter, handle_action, render_screen, require_panel_access
from geniusfilter.pipeline import explanations
from geniusfilter.pipeline.publishing import assign_new_pages
from geniusfilter.search.service import search_pages

MAX_TEXT_LENGTH = 20_000
MAX_LISTED_MOVES = 50


@require_panel_access()
def show_inspector(request: HttpRequest) -> HttpResponse:
    """The parameter `q` is a URL or a search query."""
    query = get_parameter(request, "q")
    if page := query and find_page(to_served_url(query)):
        return redirect("panel:page", page.pk)
    context: dict[str, object] = {}
    if "/" in query:
        context["ingestion_notes"] = explain_ingestion(query)
    elif query:
        try:
            context["results"] = search_pages(query).results
        except UserError as error:
            context["ingestion_notes"] = [str(error)]
    return render_screen(request, "panel/inspector.html", "Page inspector", query=query, **context)


@require_panel_access()
def show_page(request: HttpRequest, page_id: int) -> HttpResponse:
    page = get_object_or_404(Page, id=page_id)
    snapshot, names = snapshot_cache.get_published_snapshot(), topic_choices.get_topic_names()
    moves = page.moves.filter(
        run__state__in=(ClusteringRun.State.PUBLISHED, ClusteringRun.State.UNDONE)
    ).select_related("run")
    return render_screen(
        request,
        "panel/page.html",
        "Page inspector",
        page=page,
        text=page.text[:MAX_TEXT_LENGTH] + " …" * (len(page.text) > MAX_TEXT_LENGTH),
        ingestion_notes=explain_ingestion(page.url),
        assignment_notes=explanations.describe_assignment(page),
        is_assignable=snapshot.get_assignment(page.pk) != snapshot_cache.ABSENT and snapshot.topics,
        is_locked=page.pk in snapshot.assignments.locked_page_ids,
        history=[
            (move, names[move.source], names[move.target])
            for move in moves.defer("run__proposals").order_by("-id")[:MAX_LISTED_MOVES]
        ],
    )


@handle_action(CURATE)
def hide_page(request: HttpRequest, page_id: int) -> str:
    """Hide the page or, with the parameter `show`, unhide it."""
    page = get_object_or_404(Page.objects.only("title", "url"), id=page_id)
    is_hidden = "show" not in request.POST
    Page.objects.filter(id=page_id).update_with_revision(hidden=is_hidden)
    assign_new_pages()
    if is_hidden:
        return f"“{page}” is hidden from readers. Bring it back under Search results › Hidden pages."
    return f"Readers can see “{page}” again."
