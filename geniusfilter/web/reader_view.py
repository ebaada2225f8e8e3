"""Opens a page and starts a visit: in the reader view, or at its own URL if that site embeds timer.js."""

import math
import re
from collections.abc import Callable
from functools import lru_cache, partial

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import get_token
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import ngettext
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_POST

from clustering.models import Page
from clustering.snapshot_cache import PublishedSnapshot, get_published_snapshot
from geniusfilter.ingest.reader_view.rendering import render_reader_html
from geniusfilter.ingest.robots import NOARCHIVE
from geniusfilter.ingest.unread_files import has_only_name
from geniusfilter.middleware import get_site_settings
from geniusfilter.search.autocomplete import SUGGESTED_PARAMETER
from geniusfilter.search.context import SearchContext
from geniusfilter.search.ranking.dwell_statistics import DwellStatistics
from geniusfilter.search.related import find_related_pages
from geniusfilter.search.responses import SearchResult
from geniusfilter.search.service import load_search_inputs
from geniusfilter.search.topic_previews import preview_page_topic
from geniusfilter.utils.url_normalization import FILES_ROOT, get_origin
from geniusfilter.web import external_images
from geniusfilter.web.base import is_user_navigation, parse_positive_integer, render_page
from geniusfilter.web.pdf_view import render_pdf_pages
from geniusfilter.web.section_links import SectionReference
from geniusfilter.web.view_models import (
    build_result_item,
    build_topic_preview_item,
    format_display_url,
    get_topic_links,
)
from tracker.visitors import get_visitor_id, issue_visitor_cookie, set_visitor_cookie
from tracker.visits import build_embed_url, mark_wrong_topic, open_visit, parse_visit_token

WORDS_PER_MINUTE = 230
RELATED_CACHE_SIZE = 1000
# The `text` column is deferred, because few pages are rendered from it.
_PAGE_SQL = (
    "SELECT id, key, revision, retired, hidden, duplicate_of_id, url, title, kind, language, words, "
    "robots_directives "
    "FROM clustering_page WHERE key = %s"
)
_LEADING_H1_PATTERN = re.compile(r"(?:\s|<[^>]*>)*?<h1\b")


@require_http_methods(["GET", "HEAD", "POST"])
def open_page(request: HttpRequest, key: str) -> HttpResponse:
    page = _get_live_page_or_404(key)
    if request.method == "POST":
        return external_images.set_consent_cookie(request)
    section = SectionReference.from_query(request.GET).resolve_section(page)
    if _has_embedded_timer(page, get_site_settings(request).origins):
        visit_token = _start_visit(request, page, section.name, get_published_snapshot())
        response = HttpResponseRedirect(build_embed_url(section.original_url, visit_token))
        set_visitor_cookie(request, response)
        return response
    # The original of a local file is this site's own copy.
    if NOARCHIVE in page.robots_directives and get_origin(page.url):
        return HttpResponseRedirect(section.original_url)
    context, statistics = load_search_inputs(get_visitor_id(request))
    visit_token = _start_visit(request, page, section.name, context.snapshot)
    return _render_reader_view(request, page, context, statistics, visit_token, section.original_url)


# The visit token is unknown to other sites, so it serves as the CSRF token.
@csrf_exempt
@require_POST
def report_wrong_topic(request: HttpRequest) -> HttpResponse:
    if not get_site_settings(request).wrong_topic_button:
        raise Http404
    mark_wrong_topic(request.POST.get("visit", ""))
    return render_page(request, "site/thanks.html")


def _get_live_page_or_404(key: str) -> Page:
    """Return the live page with `key`, or its canonical page if it was merged as a duplicate."""
    # Compiling a queryset takes longer than running this query.
    page = next(iter(Page.objects.raw(_PAGE_SQL, [key])), None)
    if not page or page.hidden:
        raise Http404
    if page.duplicate_of_id or page.retired:
        return get_object_or_404(Page.objects.filter_live(), pk=page.duplicate_of_id)
    return page


def _has_embedded_timer(page: Page, embed_origins: list[str]) -> bool:
    """Return True if `page` is on one of `embed_origins` and can run a script, which a PDF cannot."""
    return page.kind == "html" and get_origin(page.url) in embed_origins


def _start_visit(request: HttpRequest, page: Page, section_name: str, snapshot: PublishedSnapshot) -> str:
    """Return the token of a new or continued visit, or "" for a HEAD or prefetch request."""
    if token := external_images.get_continued_token(request):
        return token
    if not is_user_navigation(request):
        return ""
    if _follows_cookieless_search(request):
        issue_visitor_cookie(request)
    topic_id = _validate_topic(snapshot, page, request.GET.get("t", ""))
    position = parse_positive_integer(request.GET.get("p"))
    return open_visit(request, page.pk, topic_id, request.GET.get("q", ""), position, section_name)


def _follows_cookieless_search(request: HttpRequest) -> bool:
    """Return True for a result of a search that cannot set a cookie: a suggestion or a cross-origin call."""
    referrer_origin = get_origin(request.headers.get("Referer", ""))
    is_embedded_result = "q" in request.GET and referrer_origin in get_site_settings(request).origins
    return SUGGESTED_PARAMETER in request.GET or is_embedded_result


def _validate_topic(snapshot: PublishedSnapshot, page: Page, slug: str) -> int | None:
    """Return the ID of the topic with the untrusted `slug` if it contains `page`, else None."""
    claimed, actual = snapshot.topics_by_slug.get(slug), snapshot.get_page_topic(page.pk)
    return claimed.id if claimed and actual and claimed.id in actual.lineage else None


def _render_reader_view(
    request: HttpRequest,
    page: Page,
    context: SearchContext,
    statistics: DwellStatistics | None,
    visit_token: str,
    original_url: str,
) -> HttpResponse:
    site, snapshot = get_site_settings(request), context.snapshot
    topic_links, topic = get_topic_links(snapshot), snapshot.get_page_topic(page.pk)
    # A page may have thousands of links, so `reverse` is called once.
    url_prefix, _, url_suffix = reverse("open", args=[page.key]).partition(page.key)
    has_consent = external_images.has_consent(request)
    content, image_hosts, has_omitted_images = render_pdf_pages(page) or render_reader_html(
        page, lambda key: url_prefix + key + url_suffix, site.origins, has_consent, snapshot.collection_state
    )
    is_name_only = has_only_name(page)
    related = _get_related_pages_loader(context)(page.pk)
    topic_preview = preview_page_topic(page.pk, [result.page_id for result in related], context, statistics)
    response = render_page(
        request,
        "site/reader.html",
        title=str(page),
        page_language=page.language,
        direction="rtl" if page.language.partition("-")[0] in settings.LANGUAGES_BIDI else "auto",
        content=content,
        has_own_title=bool(_LEADING_H1_PATTERN.match(content)),
        display_url=format_display_url(page.url),
        # The site does not serve a local file that it has not read.
        original_url="" if is_name_only and page.url.startswith(FILES_ROOT) else original_url,
        is_name_only=is_name_only,
        reading_time=_format_reading_time(page.words),
        breadcrumbs=(
            topic_links.get_breadcrumbs(topic)
            if topic
            else [topic_links.get_pseudo_topic(snapshot.get_page_state(page.pk))]
        ),
        visit_token=visit_token,
        can_report_wrong_topic=bool(site.wrong_topic_button and topic and parse_visit_token(visit_token)),
        image_hosts=image_hosts,
        has_omitted_images=has_omitted_images,
        # `get_token` sets a cookie, so it is called only if the consent form is shown.
        consent_csrf_token=get_token(request) if image_hosts else "",
        related_items=[build_result_item(result, topic_links) for result in related],
        topic_preview=build_topic_preview_item(topic_preview, topic_links),
    )
    # Search engines should index the original, not this copy.
    response["X-Robots-Tag"] = "noindex"
    if has_consent:
        external_images.apply_consent(request, response)
    set_visitor_cookie(request, response)
    return response


def _format_reading_time(word_count: int) -> str:
    minutes = max(1, math.ceil(word_count / WORDS_PER_MINUTE))
    message = ngettext("%(minutes)s minute to read", "%(minutes)s minutes to read", minutes)
    return message % {"minutes": minutes}


@lru_cache(maxsize=1)
def _get_related_pages_loader(context: SearchContext) -> Callable[[int], list[SearchResult]]:
    """Return a function from a page ID to its related pages, cached until `context` is replaced."""
    return lru_cache(RELATED_CACHE_SIZE)(partial(find_related_pages, context=context))
