"""Synonyms, pinned results and hidden pages."""

import re

from django import forms
from django.contrib import messages
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from clustering.common.errors import UserError
from clustering.models import Page
from geniusfilter.ingest.page_lookup import find_page
from geniusfilter.panel.forms import IdField
from geniusfilter.panel.models import CURATE
from geniusfilter.panel.views.base import (
    get_choice_parameter,
    get_paginator_page,
    get_parameter,
    handle_action,
    redirect_back,
    render_screen,
    require_panel_access,
    validate_form,
)
from geniusfilter.search.models import Pin, Synonym
from geniusfilter.search.service import search_pages
from tracker import statistics

MAX_PAGE_SUGGESTIONS = 5

SynonymForm = forms.modelform_factory(Synonym, fields=["words"])


class PinForm(forms.ModelForm):
    # The id of a suggested page. Without it, the parameter `words` must be a page's URL.
    page = IdField(required=False)

    class Meta:
        model = Pin
        fields = ("query",)


@require_panel_access()
def show_rules(request: HttpRequest) -> HttpResponse:
    querysets = {
        "synonyms": Synonym.objects.order_by("-id"),
        "pins": Pin.objects.select_related("page")
        .only("query", "page__title", "page__url")
        # A pin on a duplicate applies to its canonical page.
        .annotate(
            is_removed=Coalesce("page__duplicate_of__retired", "page__retired"),
            is_hidden=Coalesce("page__duplicate_of__hidden", "page__hidden"),
        )
        .order_by("query", "order"),
        "hidden": Page.objects.filter(hidden=True)
        .only("title", "url", "retired")
        .order_by("retired", "-revision"),
    }
    tab = get_choice_parameter(request, "list", querysets, "synonyms")
    return render_screen(
        request,
        "panel/rules.html",
        "Search results",
        tab=tab,
        rows=get_paginator_page(request, querysets[tab]),
    )


@handle_action(CURATE)
def add_synonym(request: HttpRequest) -> HttpResponse | str:
    """Add `query`, a failed search, to `words`. The search is dismissed only if the synonym has results."""
    query = get_parameter(request, "query")
    words = ", ".join(filter(None, [re.sub("[,;]", "", query), get_parameter(request, "words")]))
    fields = validate_form(SynonymForm({"words": words}))
    # Checked before saving: afterwards, each phrase also matches the results of `query`.
    has_matches = any(map(_has_results, Synonym(words=get_parameter(request, "words")).phrases))
    Synonym.objects.get_or_create(**fields)
    if has_matches and (not query or _has_results(query)):
        statistics.dismiss_failed_search(query)
        return f"These now find each other: {words}."
    if query:
        warning = f"The synonym is saved, but finds no page for “{query}”, so that search stays on the list."
    else:
        warning = f"The synonyms are saved, but no page has any of them: {words}."
    messages.warning(request, f"{warning} Try a word that your pages use.")
    return redirect_back(request)


@handle_action(CURATE)
def remove_synonym(request: HttpRequest, rule_id: int) -> str:
    Synonym.objects.filter(id=rule_id).delete()
    return "The synonyms are removed."


@handle_action(CURATE)
def add_pin(request: HttpRequest) -> str:
    values = validate_form(PinForm(request.POST))
    query = values["query"]
    if values["page"] is not None:
        page = Page.objects.filter_live().filter(id=values["page"]).first()
    else:
        page = _find_visible_page(get_parameter(request, "words"))
    if page is None:
        raise UserError(
            "Choose a page from the suggestions, or paste the address of one that readers can see."
        )
    pin_count = Pin.objects.filter(query__iexact=query).count()
    Pin.objects.get_or_create(query=query, page=page, defaults={"order": pin_count})
    statistics.dismiss_failed_search(query)
    return f"“{page}” is pinned for “{query}”."


@handle_action(CURATE)
def remove_pin(request: HttpRequest, rule_id: int) -> str:
    Pin.objects.filter(id=rule_id).delete()
    return "The pin is removed."


@require_panel_access()
def suggest_pages(request: HttpRequest) -> HttpResponse:
    """Render a button for each page that matches the parameter `words`."""
    words = get_parameter(request, "words")
    try:
        suggestions = [
            (result.page_id, result.title)
            for result in search_pages(words, limit=MAX_PAGE_SUGGESTIONS).results
        ]
    except UserError:
        suggestions = []
    if page := _find_visible_page(words):
        suggestions = [(page.pk, str(page))]
    return render(request, "panel/parts/page_choices.html", {"words": words, "suggestions": suggestions})


def _has_results(query: str) -> bool:
    """Return True if a page matches all of `query`, without spelling correction."""
    try:
        response = search_pages(query, limit=1, correct=False)
    except UserError:
        return False
    return response.total > 0 and not response.partial


def _find_visible_page(url: str) -> Page | None:
    page = find_page(url)
    return None if page is None or page.hidden or page.retired else page
