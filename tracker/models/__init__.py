from tracker.models.aggregates import Experiment, ImportedRow, QueryTotal, SeriesCounter, VisitAggregate
from tracker.models.events import NetworkKey, Search, Visit, VisitorEvent

__all__ = [
    "Experiment",
    "ImportedRow",
    "NetworkKey",
    "QueryTotal",
    "Search",
    "SeriesCounter",
    "Visit",
    "VisitAggregate",
    "VisitorEvent",
]
