"""Prevents refinement from repeating an undone or discarded move until feedback or parameters change."""

import numpy as np
from django.db import transaction

from clustering.algorithms.types import BoolArray, ClusteringParams, IntArray
from clustering.assignments import Assignments
from clustering.models import ClusteringRun, ClusteringSettings
from clustering.models.runs import RejectedMove
from clustering.runs import BATCH_SIZE
from geniusfilter.pipeline.inputs import compute_feedback_fingerprints, load_feedback


def reject_moves(run: ClusteringRun) -> None:
    """Record the current fingerprint of each page that the refinement `run` moved."""
    page_ids = np.array(run.moves.values_list("page", flat=True).distinct(), dtype=np.int64)
    if run.kind != ClusteringRun.Kind.REFINE or not page_ids.size:
        return
    assignments = Assignments.load_run(run.parent_id).select_pages(page_ids)
    feedback = load_feedback(assignments)
    # The two differ after `refine --preset`, and neither may repeat the moves.
    run_params = ClusteringParams(**run.details["params"] | {"names": ()})
    pairs = {
        pair
        for params in (run_params, ClusteringSettings.load().to_params())
        for pair in zip(
            page_ids.tolist(),
            compute_feedback_fingerprints(feedback, assignments.is_locked, params).tolist(),
            strict=True,
        )
    }
    with transaction.atomic():
        clear_rejected_moves(run)
        RejectedMove.objects.bulk_create(
            (RejectedMove(page_id=page_id, fingerprint=fingerprint) for page_id, fingerprint in pairs),
            BATCH_SIZE,
        )


def clear_rejected_moves(run: ClusteringRun) -> None:
    if run.kind == ClusteringRun.Kind.REFINE:
        RejectedMove.objects.filter(page__in=run.moves.values("page")).delete()


def get_rejected_mask(assignments: Assignments, current_fingerprints: IntArray) -> BoolArray:
    """Return True for each row of `assignments` whose move was rejected at its current fingerprint."""
    stored = RejectedMove.objects.values_list("page", "fingerprint")
    page_ids, rejected_fingerprints = np.array(stored, dtype=np.int64).reshape(-1, 2).T
    rows = assignments.find_rows(page_ids)
    rows, rejected_fingerprints = rows[rows >= 0], rejected_fingerprints[rows >= 0]
    mask = np.zeros(len(assignments.page_ids), dtype=bool)
    mask[rows[current_fingerprints[rows] == rejected_fingerprints]] = True
    return mask
