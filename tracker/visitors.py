"""Identify visitors by a signed cookie, and decide whether their searches and visits are stored.

Bots, visitors who opt out, and events over the daily rate limits are not stored.
`tracker.networks` decides how much a stored visit counts as feedback."""

import secrets
from dataclasses import dataclass
from functools import lru_cache

from django.conf import settings
from django.core import signing
from django.http import HttpRequest, HttpResponseBase
from django.utils.cache import patch_cache_control

from tracker import keys, networks
from tracker.client_address import get_client_network
from tracker.models import Search, Visit, VisitorEvent
from tracker.user_agents import MAX_USER_AGENT_LENGTH, is_bot

VISITOR_COOKIE = "gf_visitor"
OPT_OUT_COOKIE = "gf_opt_out"
_COOKIE_MAX_AGE_SECONDS = 365 * 86_400
_MAX_COOKIE_LENGTH = 200
# The key in `request.META` of a cookie value that the client does not have yet.
_ISSUED_COOKIE_KEY = "tracker.issued_cookie"

# The visits, and separately the searches, that one web process stores in a day.
MAX_DAILY_EVENTS_PER_VISITOR = 500
# The same for all new cookies of one network.
MAX_DAILY_NEW_COOKIE_EVENTS = 10_000
# Bounds the memory of `daily_event_counts` to about 20 MB.
MAX_RATE_LIMIT_KEYS = 100_000

# (model, day, visitor key or network hash). The model None counts the events of a returning visitor.
_RateLimitKey = tuple[type | None, int, int]
# In process memory, because every search with a cookie increments it.
daily_event_counts: dict[_RateLimitKey, int] = {}


@dataclass(frozen=True)
class VisitorCookie:
    visitor_id: str
    # Unix milliseconds.
    issued_at: int


@dataclass(frozen=True)
class AcceptedVisitor:
    visitor_id: str
    visitor_key: int
    cookie_status: VisitorEvent.Cookie


def read_visitor_cookie(request: HttpRequest) -> VisitorCookie | None:
    """Return the valid visitor cookie of `request`, even if the client must not be tracked."""
    value = request.META.get(_ISSUED_COOKIE_KEY) or request.COOKIES.get(VISITOR_COOKIE)
    return _verify_cookie(value[:_MAX_COOKIE_LENGTH], settings.SECRET_KEY) if value else None


def get_tracking_cookie(request: HttpRequest) -> VisitorCookie | None:
    cookie = read_visitor_cookie(request)
    return cookie if cookie and is_trackable(request) else None


def get_visitor_id(request: HttpRequest) -> str | None:
    """Return None for a bot, a client without a valid cookie, or a visitor who has opted out."""
    cookie = get_tracking_cookie(request)
    return cookie.visitor_id if cookie else None


def issue_visitor_cookie(request: HttpRequest) -> None:
    """If the client has no cookie and may be tracked, create one for the rest of `request`."""
    if not read_visitor_cookie(request) and is_trackable(request):
        # The prefix keeps a spreadsheet from parsing an exported visitor ID as a number.
        value = _get_signer(settings.SECRET_KEY).sign(f"v{secrets.token_hex(12)}-{keys.get_time_ms()}")
        request.META[_ISSUED_COOKIE_KEY] = value


def set_visitor_cookie(request: HttpRequest, response: HttpResponseBase) -> None:
    """Set a cookie on `response` if the client sent none and may be tracked."""
    issue_visitor_cookie(request)
    if value := request.META.get(_ISSUED_COOKIE_KEY):
        set_private_cookie(response, VISITOR_COOKIE, value)


def delete_visitor_cookie(response: HttpResponseBase) -> None:
    _delete_cookie(response, VISITOR_COOKIE)


def has_privacy_signal(request: HttpRequest) -> bool:
    """Return True for Global Privacy Control, which the browser sets and this site cannot switch off."""
    return request.META.get("HTTP_SEC_GPC") == "1"


def has_opted_out(request: HttpRequest) -> bool:
    return OPT_OUT_COOKIE in request.COOKIES or has_privacy_signal(request)


def set_opt_out_cookie(response: HttpResponseBase) -> None:
    """Opt the visitor out. The visitor cookie stays, because erasing earlier visits requires it."""
    set_private_cookie(response, OPT_OUT_COOKIE, "1")


def delete_opt_out_cookie(response: HttpResponseBase) -> None:
    _delete_cookie(response, OPT_OUT_COOKIE)


def close_visits(request: HttpRequest) -> None:
    """Revoke the tokens of this visitor's existing visits.

    A report from an embedded page is cross-origin and has no cookies, so `has_opted_out` is False for it.
    """
    if cookie := read_visitor_cookie(request):
        visits = Visit.objects.filter(visitor_key=keys.hash_to_int(cookie.visitor_id), closed_at=None)
        visits.update(closed_at=keys.get_time_ms())


def accept_event(request: HttpRequest, model: type[Search | Visit]) -> AcceptedVisitor | None:
    """Count one `model` row against the rate limits. Return its visitor, or None if it must not be stored."""
    cookie = get_tracking_cookie(request)
    if cookie is None or request.method == "HEAD":
        return None
    now_ms, visitor_key = keys.get_time_ms(), keys.hash_to_int(cookie.visitor_id)
    day, is_new = now_ms // keys.DAY_MS, now_ms - cookie.issued_at <= networks.NEW_COOKIE_AGE_MS
    if _increment_event_count((model, day, visitor_key)) > MAX_DAILY_EVENTS_PER_VISITOR:
        return None
    if not is_new:
        if _increment_event_count((None, day, visitor_key)) == 1:
            networks.restore_full_weight(visitor_key)
        return AcceptedVisitor(cookie.visitor_id, visitor_key, VisitorEvent.Cookie.OLD)
    # The built-in hash is salted in each process, so no address stays in memory.
    if _increment_event_count((model, day, hash(get_client_network(request)))) > MAX_DAILY_NEW_COOKIE_EVENTS:
        return None
    return AcceptedVisitor(cookie.visitor_id, visitor_key, VisitorEvent.Cookie.NEW)


def _increment_event_count(key: _RateLimitKey) -> int:
    if len(daily_event_counts) >= MAX_RATE_LIMIT_KEYS:
        daily_event_counts.clear()
    daily_event_counts[key] = count = daily_event_counts.get(key, 0) + 1
    return count


def is_trackable(request: HttpRequest) -> bool:
    user_agent = request.META.get("HTTP_USER_AGENT", "")
    return not has_opted_out(request) and not is_bot(user_agent[:MAX_USER_AGENT_LENGTH])


# Cached because one search reads the cookie three times.
@lru_cache(maxsize=4096)
def _verify_cookie(value: str, secret_key: str) -> VisitorCookie | None:
    try:
        visitor_id, _, issued_at = _get_signer(secret_key).unsign(value).partition("-")
    except signing.BadSignature:
        return None
    return VisitorCookie(visitor_id, int(issued_at))


@lru_cache(maxsize=1)
def _get_signer(secret_key: str) -> signing.Signer:
    return signing.Signer(key=secret_key, salt=VISITOR_COOKIE)


def set_private_cookie(
    response: HttpResponseBase,
    name: str,
    value: str,
    max_age_seconds: int = _COOKIE_MAX_AGE_SECONDS,
    path: str = "",
) -> None:
    response.set_cookie(
        name,
        value,
        path=path or settings.SESSION_COOKIE_PATH,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    # Passing `max_age` would also format an Expires date, which no browser needs.
    response.cookies[name]["max-age"] = max_age_seconds
    # A shared cache would serve one cookie to every client.
    if "private" not in response.get("Cache-Control", ""):
        patch_cache_control(response, private=True)


def _delete_cookie(response: HttpResponseBase, name: str) -> None:
    response.delete_cookie(name, path=settings.SESSION_COOKIE_PATH, samesite="Lax")
