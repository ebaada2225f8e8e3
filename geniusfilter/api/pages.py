"""The push endpoint, at which a content management system adds, updates and removes pages."""

from typing import Any

from django.contrib.auth.models import AnonymousUser
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication
from rest_framework.parsers import JSONParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from typing_extensions import override

from clustering.common.errors import UserError
from geniusfilter.api.base import parse_json, read_body
from geniusfilter.api.serializers import ErrorSerializer, PushedPageSerializer, PushOutcomeSerializer
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.sources import lifecycle, push
from geniusfilter.utils import limits


class PushTokenAuthentication(BaseAuthentication):
    @override
    def authenticate(self, request: Request) -> tuple[AnonymousUser, Source]:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() in ("bearer", "token") and (
            source := lifecycle.find_source_by_token(token.strip())
        ):
            return AnonymousUser(), source
        raise exceptions.AuthenticationFailed("Send a push token as “Authorization: Bearer TOKEN”.")

    @override
    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class PushTokenScheme(OpenApiAuthenticationExtension):
    target_class, name = PushTokenAuthentication, "pushToken"

    @override
    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class PayloadTooLargeError(exceptions.APIException):
    status_code = 413
    default_detail = (
        f"Send at most {limits.MAX_PUSHED_PAGES} pages and {limits.MAX_PUSH_BYTES // limits.MB} MB at a time."
    )


class PagesView(APIView):
    authentication_classes = [PushTokenAuthentication]
    parser_classes = [JSONParser]

    @override
    def handle_exception(self, exc: Exception) -> Response:
        return super().handle_exception(
            exceptions.ParseError(str(exc)) if isinstance(exc, UserError) else exc
        )

    @extend_schema(
        summary="Add or update pages",
        description="Takes a list of pages, or a single page. Their URLs are never fetched.",
        request=PushedPageSerializer(many=True),
        responses={
            200: PushOutcomeSerializer,
            400: ErrorSerializer,
            401: ErrorSerializer,
            413: ErrorSerializer,
        },
    )
    def post(self, request: Request) -> Response:
        report = push.push_pages(_get_source(request), _read_records(request))
        reasons = [{"item": item, "reason": reason} for item, reason in report.item_statuses]
        return Response({**report.get_counts(), "reasons": reasons})

    @extend_schema(
        summary="Remove a page that was pushed with this token",
        parameters=[OpenApiParameter("url", str, required=True)],
        responses={204: None, 401: ErrorSerializer, 404: ErrorSerializer},
    )
    def delete(self, request: Request) -> Response:
        if not push.remove_pushed_page(_get_source(request), request.query_params.get("url", "")):
            raise exceptions.NotFound("No page with this ?url= was pushed with this token.")
        return Response(status=204)


def _read_records(request: Request) -> list[object]:
    """Return the JSON body of `request` as a list, enforcing `MAX_PUSH_BYTES` and `MAX_PUSHED_PAGES`."""
    body = read_body(request._request, limits.MAX_PUSH_BYTES)
    if len(body) > limits.MAX_PUSH_BYTES:
        raise PayloadTooLargeError
    if body and request._request.content_type != JSONParser.media_type:
        raise exceptions.UnsupportedMediaType(request.content_type)
    payload = parse_json(body)
    records = payload if isinstance(payload, list) else [payload]
    if len(records) > limits.MAX_PUSHED_PAGES:
        raise PayloadTooLargeError
    return records


def _get_source(request: Request) -> Source:
    assert isinstance(request.auth, Source)
    return request.auth
