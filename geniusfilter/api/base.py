"""The base view, body parsing and request validation that the API endpoints share."""

import json
from typing import Any

from django.http import HttpRequest
from django.utils.cache import patch_vary_headers
from rest_framework import exceptions, serializers
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.views import APIView
from typing_extensions import override

from geniusfilter.middleware import get_site_settings


class PublicView(APIView):
    """Responds with JSON regardless of the Accept header, and allows CORS requests from `embed_origins`."""

    @override
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """Skip content negotiation, and authentication, which `LoginOnlyMiddleware` has done."""
        request.accepted_renderer, request.accepted_media_type = JSONRenderer(), JSONRenderer.media_type

    @override
    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        origin = request._request.META.get("HTTP_ORIGIN")
        if origin and origin in get_site_settings(request._request).origins:
            response["Access-Control-Allow-Origin"] = origin
        patch_vary_headers(response, ["Origin"])
        return super().finalize_response(request, response, *args, **kwargs)


def validate_data(serializer: serializers.Serializer, data: Any) -> dict[str, Any]:
    """Return the validated `data`, or raise `ParseError` (400) with the first error as its `detail`.

    `serializer` is not modified, so callers share one instance: creating one deep-copies all its fields.
    """
    try:
        return serializer.run_validation(data)
    except exceptions.ValidationError as error:
        name, messages = next(iter(serializers.as_serializer_error(error).items()))
        prefix = f"Invalid “{name}”: " if name in serializer.fields else "Invalid request: "
        raise exceptions.ParseError(f"{prefix}{messages[0]}") from None


def validate_query(serializer: serializers.Serializer, request: Request) -> dict[str, Any]:
    """Return the validated query parameters of `request`. An empty parameter counts as omitted."""
    return validate_data(serializer, {name: value for name, value in request.query_params.items() if value})


def read_body(request: HttpRequest, max_bytes: int) -> bytes:
    """Return the body, truncated to `max_bytes + 1` bytes so that the caller can detect an oversized one.

    Replaces `request.body` and `request.data`, which are empty for a chunked request.
    """
    is_chunked = "chunked" in request.headers.get("Transfer-Encoding", "").lower()
    stream = request.META["wsgi.input"] if is_chunked else request
    return stream.read(max_bytes + 1)


def parse_json(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise exceptions.ParseError(f"The body is not valid JSON: {error}.") from None
