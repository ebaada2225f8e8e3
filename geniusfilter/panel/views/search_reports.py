"""What failed searches suggest: missing content, and synonyms."""

from django.http import HttpRequest, HttpResponse

from geniusfilter.panel.models import CURATE
from geniusfilter.panel.views.base import (
    get_paginator_page,
    get_parameter,
    handle_action,
    render_screen,
    require_panel_access,
)
from geniusfilter.panel.views.search_quality import FAILURE_KINDS
from geniusfilter.search.context import open_search_context
from geniusfilter.search.reports import missing_content, synonym_proposals
from tracker import rollup, statistics


@require_panel_access()
def show_missing_content(request: HttpRequest) -> HttpResponse:
    rollup.process_one_batch()
    context = open_search_context()
    return render_screen(
        request,
        "panel/missing_content.html",
        "Failed searches",
        kinds=FAILURE_KINDS,
        rows=get_paginator_page(request, missing_content.group_failed_searches(context)),
        has_model=context.reader.model is not None,
        has_simulated_data=statistics.has_simulated_data(),
    )


@require_panel_access()
def show_synonym_proposals(request: HttpRequest) -> HttpResponse:
    rollup.process_one_batch()
    return render_screen(
        request,
        "panel/synonym_proposals.html",
        "Failed searches",
        kinds=FAILURE_KINDS,
        rows=get_paginator_page(request, synonym_proposals.find_synonym_proposals(open_search_context())),
        has_simulated_data=statistics.has_simulated_data(),
    )


@handle_action(CURATE)
def dismiss_synonym_proposal(request: HttpRequest) -> str:
    phrase, replacement = get_parameter(request, "query"), get_parameter(request, "words")
    synonym_proposals.dismiss_synonym_proposal(phrase, replacement, open_search_context())
    return f"“{phrase}” and “{replacement}” will not be proposed again."
