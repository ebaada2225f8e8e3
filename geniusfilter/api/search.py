"""The search, topics and suggest endpoints."""

from typing import Any

import orjson
from django.http import HttpResponse
from django.utils.cache import patch_vary_headers
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import NotFound, ParseError
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import override

from clustering.common.errors import UserError
from clustering.snapshot_cache import get_published_snapshot
from geniusfilter.api.base import PublicView, validate_query
from geniusfilter.api.serializers import (
    ErrorSerializer,
    SearchQuerySerializer,
    SearchResponseSerializer,
    SuggestionsSerializer,
    SuggestQuerySerializer,
    TopicsSerializer,
)
from geniusfilter.search.autocomplete import suggest_completions
from geniusfilter.search.browser_languages import get_browser_languages
from geniusfilter.search.context import UnknownTopicError
from geniusfilter.search.query.filters import parse_filter_parameters
from geniusfilter.search.responses import serialize_response, serialize_topics
from geniusfilter.search.service import search_pages
from geniusfilter.search.stable_order import OrderCookie
from tracker.searches import record_search
from tracker.visitors import get_visitor_id, set_visitor_cookie


class BaseSearchView(PublicView):
    @override
    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, UserError):
            exc = NotFound(str(exc)) if isinstance(exc, UnknownTopicError) else ParseError(str(exc))
        return super().handle_exception(exc)


class SearchView(BaseSearchView):
    query_serializer = SearchQuerySerializer()

    @extend_schema(
        summary="Search, or list a topic",
        parameters=[SearchQuerySerializer],
        responses={200: SearchResponseSerializer, 400: ErrorSerializer, 404: ErrorSerializer},
    )
    def get(self, request: Request) -> HttpResponse:
        parameters = validate_query(self.query_serializer, request)
        order_cookie = OrderCookie(request._request)
        search = search_pages(
            parameters["q"],
            parameters["topic"] or None,
            page=parameters["page"],
            limit=parameters["limit"],
            visitor=get_visitor_id(request._request),
            correct=parameters["correct"],
            fold=parameters["fold"],
            explore=parameters["explore"],
            order_cookie=order_cookie,
            filters=parse_filter_parameters(parameters),
            sort_by_date=parameters["sort"] == "date",
            browser_languages=get_browser_languages(request._request),
        )
        if search.page == 1:
            record_search(request._request, search.query, search.total)
        response = _render_json(serialize_response(search))
        response["Cache-Control"] = "private"
        patch_vary_headers(response, ["Accept-Language"])
        set_visitor_cookie(request._request, response)
        order_cookie.write_cookie(response)
        return response


class TopicsView(BaseSearchView):
    @extend_schema(summary="List the topics that have pages", responses=TopicsSerializer)
    def get(self, request: Request) -> HttpResponse:
        return _render_json({"results": serialize_topics(get_published_snapshot())})


class SuggestView(BaseSearchView):
    query_serializer = SuggestQuerySerializer()

    @extend_schema(
        summary="Suggest topics and results while typing",
        parameters=[SuggestQuerySerializer],
        responses={200: SuggestionsSerializer, 400: ErrorSerializer, 404: ErrorSerializer},
    )
    def get(self, request: Request) -> HttpResponse:
        parameters = validate_query(self.query_serializer, request)
        suggestions = suggest_completions(
            parameters["q"],
            parameters["topic"] or None,
            get_visitor_id(request._request),
            get_browser_languages(request._request),
        )
        labels = {"labels": _translate_labels(len(suggestions))} if parameters["labels"] else {}
        response = _render_json({"results": suggestions, **labels})
        response["Cache-Control"] = "private"
        return response


def _translate_labels(suggestion_count: int) -> dict[str, str]:
    """Return the text that searchbox.js shows or announces, in the request's language."""
    count_label = ngettext("%(number)s suggestion", "%(number)s suggestions", suggestion_count)
    return {
        "list": _("Suggestions"),
        "topic": _("Topic"),
        "count": count_label % {"number": suggestion_count},
    }


def _render_json(payload: dict[str, Any]) -> HttpResponse:
    # orjson takes a tenth of the time of DRF's `Response` and `JSONRenderer`.
    return HttpResponse(orjson.dumps(payload), content_type=JSONRenderer.media_type)
