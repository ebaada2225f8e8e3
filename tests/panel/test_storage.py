"""Singleton rows, the stored names in a snapshot, and the versioned cache."""

import io
import zlib

import numpy as np
import pytest
from django.apps import apps

from clustering.assignments import Assignments, StoredTopic
from clustering.common.cache import VersionedCache
from clustering.models import ClusteringSettings, Singleton


@pytest.mark.django_db
def test_migrate_creates_every_singleton_row():
    models = [model for model in apps.get_models() if issubclass(model, Singleton)]
    assert {model.objects.count() for model in models} == {1}


@pytest.mark.django_db
def test_loading_a_missing_singleton_row_writes_nothing():
    ClusteringSettings.objects.all().delete()
    assert ClusteringSettings.load().preset == "adaptive"
    assert not ClusteringSettings.objects.exists()


def test_snapshot_keys_do_not_follow_python_names():
    snapshot = Assignments([StoredTopic(7, None, "Garden")]).to_snapshot(1)
    arrays = np.load(io.BytesIO(zlib.decompress(snapshot.placements)))
    assert set(arrays) == {"pages", "places", "origins", "placed_at", "judged", "locked", "clustered"}
    assert (snapshot.tree[0]["topic"], snapshot.tree[0]["parent"]) == (7, None)


def test_cache_computes_once_per_version_from_the_previous_value():
    cache = VersionedCache()
    values = [cache.get_or_compute(version, lambda previous: (previous or 0) + 1) for version in "aabba"]
    assert values == [1, 1, 2, 2, 3]
    assert (cache.get_value("b"), cache.get_value("a"), cache.get_latest_value()) == (None, 3, 3)
