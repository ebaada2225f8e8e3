"""The privacy page, where a visitor opts out of tracking or deletes their data."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import get_token
from django.utils.translation import ngettext
from django.views.decorators.http import require_http_methods

from geniusfilter.middleware import get_site_settings
from geniusfilter.web.base import render_page
from tracker import visitors
from tracker.retention import delete_visitor_data


# A visitor whose account was deleted must still be able to delete their data.
@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def show_privacy(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _render_privacy_page(request)
    choice = request.POST.get("choice")
    response = HttpResponseRedirect(request.path + ("?erased" if choice == "erase" else ""))
    if choice == "out":
        visitors.close_visits(request)
        visitors.set_opt_out_cookie(response)
    elif choice == "in":
        visitors.delete_opt_out_cookie(response)
    elif choice == "erase" and (cookie := visitors.read_visitor_cookie(request)):
        delete_visitor_data(cookie.visitor_id)
        visitors.delete_visitor_cookie(response)
    return response


def _render_privacy_page(request: HttpRequest) -> HttpResponse:
    days = get_site_settings(request).retention_days
    retention_notice = ngettext(
        "After %(days)s day, only anonymous totals remain.",
        "After %(days)s days, only anonymous totals remain.",
        days,
    )
    return render_page(
        request,
        "site/privacy.html",
        csrf_token=get_token(request),
        has_privacy_signal=visitors.has_privacy_signal(request),
        is_erased="erased" in request.GET,
        retention_notice=retention_notice % {"days": days},
    )
