"""The endpoint to which timer.js reports dwell times."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import exceptions
from rest_framework.request import Request
from typing_extensions import override

from geniusfilter.api.base import PublicView, parse_json, read_body, validate_data
from geniusfilter.api.serializers import TimeReportSerializer
from tracker import visitors, visits

MAX_BODY_BYTES = 256


class TimeReportView(PublicView):
    body_serializer = TimeReportSerializer()

    @extend_schema(
        operation_id="report_time",
        summary="Report the dwell time of a visit",
        description="The token is the only credential. The greatest total is kept, "
        "capped by the time since the visit was opened, so a report can safely be sent again.",
        request={"application/json": TimeReportSerializer, "text/plain": TimeReportSerializer},
        responses={
            204: OpenApiResponse(description="Received."),
            400: OpenApiResponse(description="The body is not a valid report."),
            404: OpenApiResponse(description="This site did not issue the token."),
        },
    )
    def post(self, request: Request, token: str) -> HttpResponse:
        visit_id = visits.parse_visit_token(token)
        if visit_id is None:
            raise exceptions.NotFound("This site did not issue that visit token.")
        body = read_body(request._request, MAX_BODY_BYTES)
        if len(body) > MAX_BODY_BYTES:
            raise exceptions.ParseError(f"The body must be at most {MAX_BODY_BYTES} bytes.")
        report = validate_data(self.body_serializer, parse_json(body))
        # The token of an untracked client has visit ID 0.
        if visit_id and not visitors.has_opted_out(request._request):
            if report["left"]:
                visits.mark_left_for_original(visit_id)
            else:
                visits.report_time(visit_id, report["ms"])
        return HttpResponse(status=204)

    @override
    def options(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        """Answer the CORS preflight that an `application/json` body needs. timer.js sends `text/plain`."""
        return HttpResponse(status=204, headers={"Access-Control-Allow-Headers": "Content-Type"})
