"""Detect stale log statistics. The scheduler polls this, so it is cheap and imports no algorithms."""

from django.db.models import Count, Max
from django.forms.models import model_to_dict

from clustering.models import CollectionState
from tracker import keys
from tracker.access_logs.models import LogBatch, LogSettings, LogSummary

_PREPROCESSING_SETTINGS = ("log_site", "network_seconds", "outliers", "normalise_length")


def compute_cache_key() -> str:
    """Return a hash of the inputs of the statistics, or "" if there are no logs."""
    batch_totals = LogBatch.objects.aggregate(max_id=Max("id"), count=Count("id"))
    if not batch_totals["count"]:
        return ""
    collection, settings = CollectionState.load(), model_to_dict(LogSettings.load(), _PREPROCESSING_SETTINGS)
    return str(keys.hash_to_int(repr((batch_totals, collection.revision, collection.version, settings))))


def is_stale() -> bool:
    return compute_cache_key() != (LogSummary.objects.values_list("basis", flat=True).first() or "")
