"""Bound the weight of new cookies, which cost nothing, by the network that they come from.

The new cookies of one network share the weight of one visitor in any 24 hours. If there are too many they are
a burst, and have no weight. A script and a school look alike on their first day, but only the school returns:
a cookie that is a day old counts in full, and so does one visitor a day on a page that has recurring bursts.

A network is stored as a hash under a random daily key. Both are deleted once the 24 hours have passed.
"""

import secrets
from collections.abc import Collection

from django.conf import settings
from django.db.models import Count, F, Q, QuerySet
from django.db.models.expressions import RawSQL
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from tracker import client_address, counters, keys
from tracker.models import NetworkKey, Visit
from tracker.models.events import format_report_time_update

Cookie = Visit.Cookie

NEW_COOKIE_AGE_MS = keys.DAY_MS
MAX_NETWORK_WEIGHT = 1.0
# More new cookies than this from one network, within `NEW_COOKIE_AGE_MS`, are a burst.
MAX_NEW_COOKIES = 10
# In UTC days. A burst that lasts 24 hours spans two.
MIN_RECURRING_BURST_DAYS = 3


def compute_network_hashes(request: HttpRequest) -> list[int]:
    """Return the hash of the client's network under today's key, then under yesterday's if there is one.

    An account takes the place of the network, so a signed-in visitor shares weight with nobody else.
    """
    # Accessing `request.user` loads the session, so check for its cookie first.
    if settings.SESSION_COOKIE_NAME in request.COOKIES and request.user.is_authenticated:
        network = f"user {request.user.pk}"
    else:
        network = client_address.get_client_network(request)
    return [
        keys.hash_to_int(salted_hmac(key, network, algorithm="sha256").hexdigest()) for key in _load_keys()
    ]


def share_network_weight(network_hashes: list[int]) -> None:
    """Divide `MAX_NETWORK_WEIGHT` among the network's new cookies. Call this after storing a visit."""
    visits = Visit.objects.filter(network__in=network_hashes, at__gte=keys.get_time_ms() - NEW_COOKIE_AGE_MS)
    cookie_count = visits.values("visitor_key").distinct()[: MAX_NEW_COOKIES + 1].count()
    if cookie_count > MAX_NEW_COOKIES:
        _update_weights(visits.filter(cookie=Cookie.NEW), 0, cookie=Cookie.BURST, changed=True)
    elif cookie_count > 1:
        weight = MAX_NETWORK_WEIGHT / cookie_count
        _update_weights(visits.filter(weight__gt=weight), weight)


def restore_full_weight(visitor_key: int) -> None:
    """Give full weight to the visits that a returning visitor made while their cookie was new."""
    visits = Visit.objects.filter(visitor_key=visitor_key).exclude(cookie=Cookie.OLD)
    # Most visitors have none, and a read takes no write lock.
    if visits.exists():
        _update_weights(visits, 1, cookie=Cookie.OLD, network=None, changed=True)


def update_burst_weights(page_ids: Collection[int]) -> None:
    """On each of `page_ids` with bursts on enough days, let each day's bursts share one visitor's weight."""
    for page_id in page_ids:
        visits = Visit.objects.filter(page=page_id, cookie=Cookie.BURST)
        days = visits.values_list(F("at") / keys.DAY_MS).annotate(
            Count("visitor_key", distinct=True), unweighted_count=Count("id", filter=Q(weight=0))
        )
        if len(days) < MIN_RECURRING_BURST_DAYS:
            continue
        for day, visitor_count, unweighted_count in days:
            if unweighted_count:
                daily_visits = visits.filter(at__gte=day * keys.DAY_MS, at__lt=(day + 1) * keys.DAY_MS)
                _update_weights(daily_visits, MAX_NETWORK_WEIGHT / visitor_count)


def delete_expired_hashes() -> None:
    """Delete the network hashes and keys that `share_network_weight` can no longer need."""
    cutoff_ms = keys.get_time_ms() - NEW_COOKIE_AGE_MS
    NetworkKey.objects.filter(day__lt=cutoff_ms // keys.DAY_MS).delete()
    # The hashes are non-negative. Unlike IS NOT NULL, this condition selects their index on both databases.
    Visit.objects.filter(network__gte=0, at__lt=cutoff_ms).update(network=None)


def count_proxied_visits(day_count: int) -> int:
    """Return the number of visits in the last `day_count` UTC days whose network a proxy has hidden."""
    first_day = keys.get_time_ms() // keys.DAY_MS - day_count + 1
    return counters.get_series(counters.PROXIED_VISITS, first_day).total()


def _load_keys() -> list[str]:
    """Return today's key, then yesterday's if there is one. They are in the database, for every host."""
    today = keys.get_time_ms() // keys.DAY_MS
    keys_by_day = dict(NetworkKey.objects.filter(day__in=[today, today - 1]).values_list("day", "secret"))
    if today not in keys_by_day:
        delete_expired_hashes()
        key, _ = NetworkKey.objects.get_or_create(day=today, defaults={"secret": secrets.token_hex(32)})
        keys_by_day[today] = key.secret
    return [keys_by_day[day] for day in sorted(keys_by_day, reverse=True)]


def _update_weights(visits: QuerySet[Visit], weight: float, **fields: object) -> None:
    visits.update(weight=weight, reported_at=RawSQL(format_report_time_update(), ()), **fields)
