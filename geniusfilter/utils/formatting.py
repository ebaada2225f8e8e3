"""Format times for health checks and the admin panel."""

from datetime import datetime

from django.template.defaultfilters import timesince_filter
from django.utils import timezone


def format_time_ago(timestamp: datetime | None) -> str:
    if timestamp is None:
        return "never"
    if (timezone.now() - timestamp).total_seconds() < 60:
        return "just now"
    return f"{timesince_filter(timestamp).split(',')[0]} ago"
