"""Suspend a page's feedback when its text is rewritten, and restore it where that text reappears."""

from itertools import groupby
from operator import attrgetter

from django.db.models import Q
from django.utils import timezone

from clustering.models import Page, TextPeriod
from geniusfilter.ingest.pages.similarity import compute_signature, estimate_similarity, is_mostly_changed
from tracker import counters, keys
from tracker.models import Visit, VisitAggregate

_MIN_RESTORE_SIMILARITY = 0.5


def record_text_change(page_id: int, old_digest: str, new_text: str) -> None:
    """End the current text period of `page_id` if `new_text` is a rewrite.

    Call this before `new_text` is stored, in the transaction that gives the page a new revision.
    """
    page = Page.objects.filter(id=page_id)
    old_text, rewritten_at = page.values_list("text", "rewritten_at").get()
    if not is_mostly_changed(old_text, new_text):
        return
    periods, new_signature = TextPeriod.objects.filter(page=page_id), compute_signature(new_text)
    restored_ids = [
        period_id
        for period_id, signature in periods.filter(is_restored=False).values_list("id", "signature")
        if estimate_similarity(signature, new_signature) >= _MIN_RESTORE_SIMILARITY
    ]
    # Periods that counted together get one signature, so that they are restored together.
    old_version = {"digest": old_digest, "signature": compute_signature(old_text)}
    periods.filter(is_restored=True).update(is_restored=False, **old_version)
    periods.filter(id__in=restored_ids).update(is_restored=True)
    now = timezone.now()
    start_ms = keys.to_ms(rewritten_at) if rewritten_at else 0
    TextPeriod.objects.create(page_id=page_id, start_ms=start_ms, end_ms=keys.to_ms(now), **old_version)
    page.update(rewritten_at=now)


def apply_earlier_periods(digests_by_page: dict[int, str], revision: int) -> None:
    """Give new pages the hidden state and the suspended feedback of a page that had their text earlier."""
    periods = TextPeriod.objects.filter(digest__in=digests_by_page.values()).order_by("page", "id")
    hidden_digests = set()
    suspended_periods: dict[str, list[TextPeriod]] = {}
    for period in periods.select_related("page").only(
        "digest", "start_ms", "end_ms", "is_restored", "page__hidden"
    ):
        if period.page.hidden:
            hidden_digests.add(period.digest)
        if not period.is_restored:
            suspended_periods.setdefault(period.digest, []).append(period)
    ids_to_hide = [page_id for page_id, digest in digests_by_page.items() if digest in hidden_digests]
    Page.objects.filter(id__in=ids_to_hide).update(revision=revision, hidden=True)
    for page_id, digest in sorted(digests_by_page.items()):
        if digest in suspended_periods:
            _move_feedback(suspended_periods.pop(digest), page_id)


def _move_feedback(periods: list[TextPeriod], target_id: int) -> None:
    """Move the visits and aggregates in `periods` to the new page `target_id`.

    Only the first page that has any gives them up: the aggregates of two pages could violate the unique
    constraint.
    """
    with counters.update_counters() as deltas:
        for page_id, page_periods in groupby(periods, attrgetter("page_id")):
            row_count = 0
            for period in page_periods:
                condition = Q(page=page_id, at__gte=period.start_ms, at__lt=period.end_ms)
                row_count += Visit.objects.filter(condition).update(page=target_id)
                row_count += VisitAggregate.objects.filter(condition).update(page=target_id)
            if row_count:
                deltas.mark_feedback_changed()
                return
