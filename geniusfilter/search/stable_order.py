"""Keep the order of a list of results while a visitor pages through it, although their clicks re-rank it.

The order is in a cookie, so a search writes nothing and any process can serve the next page. It needs no
signature: it only permutes the results that its own client gets anyway.
"""

import base64
import re
from typing import NamedTuple

import numpy as np
from django.http import HttpRequest, HttpResponseBase
from django.utils.encoding import escape_uri_path

from clustering.algorithms.types import IntArray
from tracker import keys, visitors, visits

ORDER_COOKIE = "gf_order"
ORDER_TTL_MS = 3_600_000
MAX_SAVED_RESULTS = 100
# For a visitor with several tabs. Each list takes up to 570 bytes.
MAX_SAVED_LISTS = 3
_PAGE_ID_TYPE = np.dtype("<u4")
_ENTRY_PATTERN = re.compile(r"([\da-f]{1,16})\.(\d{1,15})\.([\w-]{1,600})", re.ASCII)


class _SavedOrder(NamedTuple):
    list_key: str
    # Unix milliseconds.
    saved_at: int
    encoded_ids: str


class OrderCookie:
    """The orders of the last lists that the client of `request` was shown at its path."""

    def __init__(self, request: HttpRequest) -> None:
        self._request = request
        self._orders = _parse_cookie(request.COOKIES.get(ORDER_COOKIE, ""))
        self._is_changed = False

    def load_order(self, list_name: str, page: int) -> IntArray | None:
        """Return the page IDs in the order to keep, or None if the list must be ranked anew.

        The first page is ranked anew unless the visitor has since opened a page, and so is coming back.
        """
        list_key = _compute_list_key(list_name)
        order = next((order for order in self._orders if order.list_key == list_key), None)
        if order is None or (page == 1 and not visits.has_visit_since(self._request, order.saved_at)):
            return None
        try:
            return np.frombuffer(base64.urlsafe_b64decode(f"{order.encoded_ids}=="), _PAGE_ID_TYPE).astype(
                np.int64
            )
        except ValueError:
            return None

    def save_order(self, list_name: str, page_ids: IntArray) -> None:
        list_key = _compute_list_key(list_name)
        encoded_ids = base64.urlsafe_b64encode(page_ids[:MAX_SAVED_RESULTS].astype(_PAGE_ID_TYPE).tobytes())
        other_orders = [order for order in self._orders if order.list_key != list_key]
        order = _SavedOrder(list_key, keys.get_time_ms(), encoded_ids.decode().rstrip("="))
        self._orders, self._is_changed = [order, *other_orders][:MAX_SAVED_LISTS], True

    def write_cookie(self, response: HttpResponseBase) -> None:
        if self._is_changed and visitors.is_trackable(self._request):
            value = "|".join(".".join(map(str, order)) for order in self._orders)
            path = escape_uri_path(self._request.path)
            visitors.set_private_cookie(response, ORDER_COOKIE, value, ORDER_TTL_MS // 1000, path)


def _compute_list_key(list_name: str) -> str:
    return f"{keys.hash_to_int(list_name):x}"


def _parse_cookie(value: str) -> list[_SavedOrder]:
    """Return the unexpired orders in the untrusted `value`."""
    cutoff_ms, orders = keys.get_time_ms() - ORDER_TTL_MS, []
    for entry in value.split("|")[:MAX_SAVED_LISTS]:
        if (match := _ENTRY_PATTERN.fullmatch(entry)) and int(match[2]) > cutoff_ms:
            orders.append(_SavedOrder(match[1], int(match[2]), match[3]))
    return orders
