"""The search page and the topic page. Both take their topics from the snapshot that the search used."""

from functools import partial
from typing import Any
from urllib.parse import quote_plus

from django.contrib.humanize.templatetags.humanize import intcomma
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.utils.encoding import escape_uri_path
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_safe

from clustering.common.errors import UserError
from clustering.snapshot_cache import get_published_snapshot
from geniusfilter.search.browser_languages import get_browser_languages
from geniusfilter.search.context import UnknownTopicError
from geniusfilter.search.query.filters import FILTER_PARAMETERS, parse_filter_parameters
from geniusfilter.search.responses import SearchResponse
from geniusfilter.search.service import search_pages
from geniusfilter.search.stable_order import OrderCookie
from geniusfilter.web.base import is_user_navigation, parse_positive_integer, render_page
from geniusfilter.web.filter_menus import build_filter_menus
from geniusfilter.web.view_models import (
    ResultItem,
    ResultList,
    TopicLink,
    TopicLinks,
    build_answer_item,
    build_page_url,
    build_result_item,
    build_topic_preview_item,
    get_topic_links,
)
from tracker.searches import record_search
from tracker.visitors import get_visitor_id, set_visitor_cookie

# The query parameters that links to other pages of the same results carry over.
_PRESERVED_PARAMETERS = ("q", "topic", "correct", "fold", "sort", *FILTER_PARAMETERS)


@require_safe
def show_results(request: HttpRequest) -> HttpResponse:
    query, slug = request.GET.get("q", "").strip(), request.GET.get("topic", "")
    if not query:
        return _redirect_empty_query(request, slug)
    order_cookie = OrderCookie(request)
    try:
        search = _run_search(request, query, slug, order_cookie)
    except UnknownTopicError:
        return _render_error(request, query, _("There is no such topic."), status=404)
    except UserError as error:
        return _render_error(request, query, str(error), status=400)
    if search.page > search.last_page:
        return HttpResponseRedirect(build_page_url(_build_url(request), search.last_page))
    if search.page == 1 and is_user_navigation(request):
        record_search(request, search.query, search.total)
    render = _render_results if search.total else _render_no_results
    topic_links = get_topic_links(search.snapshot)
    response = render(request, query, search, topic_links, topic_links.find_link(slug) if slug else None)
    set_visitor_cookie(request, response)
    order_cookie.write_cookie(response)
    return response


@require_safe
def show_topic(request: HttpRequest, slug: str) -> HttpResponse:
    order_cookie = OrderCookie(request)
    try:
        search = _run_search(request, "", slug, order_cookie)
    except UnknownTopicError:
        raise Http404 from None
    topic_links, topic = get_topic_links(search.snapshot), search.topic
    if topic and topic.slug != slug:
        # The redirect to a successor is temporary, because an undo may restore the old topic.
        return HttpResponseRedirect(topic_links.get_link(topic).url)
    if search.page > search.last_page:
        return HttpResponseRedirect(build_page_url(_build_url(request), search.last_page))
    summary = ngettext("%(number)s page", "%(number)s pages, best-read first", search.total)
    response = render_page(
        request,
        "site/topic.html",
        scope=topic_links.find_link(slug),
        breadcrumbs=topic_links.get_breadcrumbs(topic)[:-1] if topic else [],
        subtopics=topic_links.get_children(topic.id) if topic else [],
        siblings=topic_links.get_children(topic.parent if topic else None),
        key_pages=topic_links.get_key_pages(topic) if topic and search.page == 1 else [],
        summary=summary % {"number": intcomma(search.total)},
        results=ResultList(search, _build_url(request)),
        exploration_items=_build_exploration_items(search, topic_links),
    )
    set_visitor_cookie(request, response)
    order_cookie.write_cookie(response)
    return response


def _run_search(request: HttpRequest, query: str, slug: str, order_cookie: OrderCookie) -> SearchResponse:
    return search_pages(
        query,
        topic=slug or None,
        page=parse_positive_integer(request.GET.get("page")) or 1,
        visitor=get_visitor_id(request),
        correct=request.GET.get("correct") != "0",
        fold=request.GET.get("fold") != "0",
        exploration_block=True,
        order_cookie=order_cookie,
        filters=parse_filter_parameters(request.GET) if query else (),
        sort_by_date=request.GET.get("sort") == "date",
        browser_languages=get_browser_languages(request),
    )


def _redirect_empty_query(request: HttpRequest, slug: str) -> HttpResponse:
    if not slug:
        return redirect("home")
    if link := get_topic_links(get_published_snapshot()).find_link(slug):
        return HttpResponseRedirect(link.url)
    return _render_error(request, "", _("There is no such topic."), status=404)


def _render_results(
    request: HttpRequest, query: str, search: SearchResponse, topic_links: TopicLinks, scope: TopicLink | None
) -> HttpResponse:
    return render_page(
        request,
        "site/results.html",
        query=query,
        scope=scope,
        summary=_format_summary(search.total, search.corrected or query, scope),
        corrected_query=search.corrected,
        uncorrected_url=search.corrected and _build_url(request, correct="0"),
        **_build_query_notices(request, search),
        answer=search.answer and build_answer_item(search.answer, topic_links),
        is_partial_match=search.partial,
        matched_topic=topic_links.get_link(search.topic) if search.topic and not scope else None,
        topic_preview=build_topic_preview_item(search.suggested_topic, topic_links),
        facets=_build_topic_facets(request, search, topic_links, scope),
        results=ResultList(search, _build_url(request)),
        exploration_items=_build_exploration_items(search, topic_links),
    )


def _render_no_results(
    request: HttpRequest, query: str, search: SearchResponse, topic_links: TopicLinks, scope: TopicLink | None
) -> HttpResponse:
    return render_page(
        request,
        "site/no_results.html",
        query=query,
        scope=scope,
        error="",
        **_build_query_notices(request, search),
        unscoped_url=_build_url(request, topic=""),
        top_level_topics=topic_links.get_children(None),
    )


def _build_query_notices(request: HttpRequest, search: SearchResponse) -> dict[str, Any]:
    """Return the context of query_notices.html and filter_menus.html."""
    suggested, unrestricted = search.suggested_query, search.query_without_exclusions
    return {
        "filter_menus": build_filter_menus(search, request.GET, partial(_build_url, request)),
        "suggested_query": suggested,
        "suggested_url": suggested and _build_url(request, q=suggested),
        "excluded_terms": search.excluded_terms,
        "unrestricted_query": unrestricted,
        "unrestricted_url": unrestricted and _build_url(request, q=unrestricted),
    }


def _render_error(request: HttpRequest, query: str, error: str, status: int) -> HttpResponse:
    topics = get_topic_links(get_published_snapshot()).get_children(None)
    return render_page(
        request, "site/no_results.html", status, query=query, error=error, top_level_topics=topics
    )


def _format_summary(total: int, query: str, scope: TopicLink | None) -> str:
    if scope:
        message = ngettext(
            "%(total)s page for “%(query)s” in %(topic)s",
            "%(total)s pages for “%(query)s” in %(topic)s",
            total,
        )
    else:
        message = ngettext("%(total)s page for “%(query)s”", "%(total)s pages for “%(query)s”", total)
    return message % {"total": total, "query": query, "topic": scope and scope.name}


def _build_exploration_items(search: SearchResponse, topic_links: TopicLinks) -> list[ResultItem]:
    return [build_result_item(result, topic_links) for result in search.exploration]


def _build_topic_facets(
    request: HttpRequest, search: SearchResponse, topic_links: TopicLinks, scope: TopicLink | None
) -> list[TopicLink]:
    """Return links that narrow `search` to each topic with matches. Subtopics follow their ancestor."""
    counts = dict([*search.topics, *search.subtopics])
    if scope and search.topic:
        counts = {search.topic: search.total} | counts
    if not counts and not scope:
        return []
    top_level_ranks = {topic.id: rank for rank, (topic, _count) in enumerate(search.topics)}
    unscoped_url = _build_url(request, topic="")
    facets = [TopicLink("", _("All topics"), unscoped_url, 0 if scope else search.total)]
    for topic in sorted(
        counts, key=lambda topic: (top_level_ranks.get(topic.lineage[-1], 0), len(topic.lineage))
    ):
        url, hue = f"{unscoped_url}&topic={topic.slug}", topic_links.get_link(topic).hue
        facets.append(
            TopicLink(topic.slug, topic.name, url, counts[topic], hue, is_indented=topic.parent is not None)
        )
    return facets


def _build_url(request: HttpRequest, **overrides: str) -> str:
    """Return the URL of the first page of the current results with `overrides`, omitting empty parameters."""
    parameters = {name: request.GET.get(name) for name in _PRESERVED_PARAMETERS} | overrides
    query_string = "&".join(f"{name}={quote_plus(value)}" for name, value in parameters.items() if value)
    return f"?{query_string}" if query_string else escape_uri_path(request.path)
