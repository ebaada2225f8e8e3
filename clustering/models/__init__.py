from clustering.models.base import Singleton
from clustering.models.collection_state import CollectionState
from clustering.models.pages import Page, TextPeriod
from clustering.models.runs import ClusteringRun, Move, RejectedMove, Snapshot
from clustering.models.settings import ClusteringSettings
from clustering.models.topics import Topic
from clustering.models.translations import Translation

__all__ = [
    "ClusteringRun",
    "ClusteringSettings",
    "CollectionState",
    "Move",
    "Page",
    "RejectedMove",
    "Singleton",
    "Snapshot",
    "TextPeriod",
    "Topic",
    "Translation",
]
