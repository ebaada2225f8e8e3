"""Open visits, and apply the reports that a visit's token authorizes."""

from urllib.parse import urlsplit

from django.http import HttpRequest
from django.utils.crypto import constant_time_compare, salted_hmac

from clustering import snapshot_cache
from tracker import counters, keys, networks, searches, sql
from tracker.algorithms.sessions import SESSION_TIMEOUT_MS
from tracker.bulk_visits import MAX_POSITION, compute_section_key
from tracker.client_address import is_hidden_by_proxy
from tracker.models import Visit
from tracker.models.events import get_report_time
from tracker.visitors import accept_event, get_visitor_id

MAX_DWELL_MS = 3_600_000
# The ID in the token of a visit that was not stored. timer.js sends no reports for it.
_UNTRACKED_VISIT_ID = 0
_MAX_VISIT_ID_DIGITS = 19
_EMBED_PARAMETER = "gf_visit"
# min(now - at, dwell time), for both databases. Its parameters are now, dwell time, now, dwell time.
_CAPPED_DWELL_MS_SQL = "CASE WHEN %s - at < %s THEN %s - at ELSE %s END"
# Raw SQL, because a repeated search runs it.
_RECENT_VISIT_SQL = "SELECT 1 FROM tracker_visit WHERE visitor_key = %s AND at >= %s LIMIT 1"
# Raw SQL: building this update with the ORM more than doubles the CPU time of a time report.
_REPORT_TIME_SQL = (
    f"UPDATE tracker_visit SET ms = {_CAPPED_DWELL_MS_SQL}, reported_at = %s, changed = TRUE "
    "WHERE id = %s AND closed_at IS NULL AND NOT left_for_original "
    f"AND COALESCE(ms, -1) < {_CAPPED_DWELL_MS_SQL}"
)


def open_visit(
    request: HttpRequest,
    page_id: int,
    topic_id: int | None = None,
    query: str = "",
    position: int | None = None,
    section: str = "",
) -> str:
    """Store a visit and return its token. An untracked client gets a token that has no effect.

    Opening the same link again within `SESSION_TIMEOUT_MS`, as a reload does, continues the visit.
    """
    visitor = accept_event(request, Visit)
    if visitor is None:
        return _make_token(_UNTRACKED_VISIT_ID)
    now_ms, query_key = keys.get_time_ms(), keys.compute_query_key(query)
    link = {
        "page_id": page_id,
        "topic_id": topic_id,
        "query_key": query_key,
        "position": position if position and 0 < position <= MAX_POSITION else 0,
        "section_key": compute_section_key(section),
    }
    if search_id := query_key and searches.find_recent_search(visitor.visitor_key, query_key):
        link["search_id"] = search_id
    if continued_id := _find_continued_visit(visitor.visitor_key, link, now_ms):
        return _make_token(continued_id)
    is_new = visitor.cookie_status == Visit.Cookie.NEW
    network_hashes = networks.compute_network_hashes(request) if is_new else []
    visit = Visit.objects.create(
        **link,
        visitor=visitor.visitor_id,
        visitor_key=visitor.visitor_key,
        cookie=visitor.cookie_status,
        network=network_hashes[0] if is_new else None,
        at=now_ms,
        query=keys.normalize_query(query),
    )
    if is_new:
        networks.share_network_weight(network_hashes)
        if is_hidden_by_proxy(request):
            counters.CounterDeltas({(counters.PROXIED_VISITS, now_ms // keys.DAY_MS): 1}).save()
    return _make_token(visit.pk)


def _find_continued_visit(visitor_key: int, link: dict[str, int | None], now_ms: int) -> int | None:
    """Return the ID of the visitor's open visit with the column values of `link`, unless it timed out."""
    visits = Visit.objects.filter(visitor_key=visitor_key, at__gt=now_ms - SESSION_TIMEOUT_MS - MAX_DWELL_MS)
    # Comparing here keeps the query planner on the visitor's index.
    for visit in visits.values("id", "at", "ms", "closed_at", "left_for_original", *link):
        is_open = visit["closed_at"] is None and not visit["left_for_original"]
        is_recent = now_ms - visit["at"] - (visit["ms"] or 0) < SESSION_TIMEOUT_MS
        if is_open and is_recent and link.items() <= visit.items():
            return visit["id"]
    return None


def has_visit_since(request: HttpRequest, since_ms: int) -> bool:
    visitor_id = get_visitor_id(request)
    return bool(visitor_id and sql.select_rows(_RECENT_VISIT_SQL, [keys.hash_to_int(visitor_id), since_ms]))


def parse_visit_token(token: str) -> int | None:
    """Return the visit ID in `token`, or None if its signature is invalid."""
    digits = token.partition("-")[0]
    if not digits.isdecimal() or len(digits) > _MAX_VISIT_ID_DIGITS:
        return None
    return int(digits) if constant_time_compare(token, _make_token(int(digits))) else None


def report_time(visit_id: int, dwell_ms: float) -> None:
    """Store `dwell_ms`, capped at the age of the visit, unless a greater dwell time is stored."""
    cap_params = [keys.get_time_ms(), int(min(dwell_ms, MAX_DWELL_MS))] * 2
    sql.execute_sql(_REPORT_TIME_SQL, [*cap_params, get_report_time(), visit_id, *cap_params])


def mark_left_for_original(visit_id: int) -> None:
    """Make the dwell time permanently unknown: the visit continues on a page that has no timer."""
    Visit.objects.filter(id=visit_id, closed_at=None, left_for_original=False).update(
        left_for_original=True, ms=None, reported_at=get_report_time(), changed=True
    )


def mark_wrong_topic(token: str) -> None:
    """Record negative feedback on the topic that the page was shown under, or else is assigned to."""
    visit_id = parse_visit_token(token) or _UNTRACKED_VISIT_ID
    visit = Visit.objects.filter(id=visit_id, closed_at=None, wrong_topic=False).first()
    if visit is None:
        return
    topic_id = visit.topic_id or snapshot_cache.get_published_snapshot().get_assignment(visit.page_id)
    if topic_id >= 0:
        Visit.objects.filter(id=visit_id).update(
            wrong_topic=True, topic=topic_id, reported_at=get_report_time()
        )


def build_embed_url(page_url: str, token: str) -> str:
    """Append `token` to the query string of `page_url`, which preserves anchors and text fragments."""
    if not parse_visit_token(token):
        return page_url
    url = urlsplit(page_url)
    return url._replace(query="&".join(filter(None, [url.query, f"{_EMBED_PARAMETER}={token}"]))).geturl()


def _make_token(visit_id: int) -> str:
    return f"{visit_id}-{salted_hmac('visit', str(visit_id), algorithm='sha256').hexdigest()[:32]}"
