import subprocess
import sys

import numpy as np
import pytest

from clustering.algorithms.refinement import calibration
from clustering.algorithms.types import IRRELEVANT, UNSORTED, ClusteringParams
from tests.refinement.synthetic_site import (
    FOOTBALL,
    GARDEN,
    IT,
    NETWORKS,
    PRINTERS,
    SyntheticSite,
    get_page_moves,
)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("background_visitors", [0, 1, 5])
@pytest.mark.parametrize("word_count", [16, 400])
def test_five_immediate_rejections_filter_a_correctly_assigned_page(seed, background_visitors, word_count):
    site = SyntheticSite("adaptive", seed=seed)
    page = site.add_page("garden", GARDEN, word_count=word_count)
    site.add_background_visits(visitor_count=background_visitors)
    site.add_visits(page, 2)
    (move,) = site.run_refinement().moves
    assert (move.page, move.target) == (page, IRRELEVANT)
    assert move.reason == "5 readers, median 2 s under Garden; it fits no other topic"


def test_a_few_visitors_who_visit_every_page_still_count():
    site = SyntheticSite("adaptive", pages_per_subject=40)
    page = site.add_page("garden", FOOTBALL)
    for visitor in range(5):
        for other in range(page + 1):
            site.add_visits(other, 2 if other == page else 60, visitor_count=1, visitor=visitor)
    assert site.run_refinement().assignment[page] == GARDEN


@pytest.mark.parametrize("background_visitors", [0, 3])
@pytest.mark.parametrize("visits_every_page", [False, True])
def test_one_visitor_moves_nothing(background_visitors, visits_every_page):
    site = SyntheticSite("adaptive")
    misassigned = [site.add_page("garden", FOOTBALL) for _ in range(3)]
    site.add_background_visits(visitor_count=background_visitors)
    for page in range(len(site.documents)) if visits_every_page else misassigned:
        for topic in site.clustering.get_lineage(site.assignment[page]):
            site.rows.append((page, topic, 10**12, 1, 1000.0, 1.0))
    site.rows.append((site.add_page("network", PRINTERS), PRINTERS, 10**12, 1, 1000.0, 1.0))
    assert site.run_refinement().moves == ()


def test_repeat_visits_do_not_outweigh_rejections():
    site = SyntheticSite("adaptive")
    page = site.add_page("garden", FOOTBALL)
    site.add_background_visits()
    site.add_visits(page, 2)
    site.rows.append((page, FOOTBALL, 10**6, 1, 300_000.0, 300.0))
    assert site.run_refinement().assignment[page] == GARDEN


def test_a_histogram_row_counts_as_its_visitors():
    site = SyntheticSite("adaptive")
    site.add_background_visits(visitor_count=0)
    site.rows += [(0, IT, -1, 9, 3.0, 3.0), (1, IT, -1, 40, 60.0, 60.0)]
    assert site.run_refinement().moves[0].reason.startswith("9 readers, median 3 s under IT")


@pytest.mark.parametrize(("word_count", "is_kept"), [(20, True), (600, False)])
def test_a_full_read_of_a_short_page_is_not_a_rejection(word_count, is_kept):
    site = SyntheticSite("adaptive")
    page = site.add_page("garden", GARDEN, word_count=word_count)
    site.add_background_visits(seconds=90)
    site.add_visits(site.add_page("garden", FOOTBALL), 2)
    site.add_visits(page, 6, visitor_count=10)
    assert (site.run_refinement().assignment[page] == GARDEN) == is_kept


def test_positive_feedback_outweighs_the_text():
    site = SyntheticSite("adaptive")
    relevant, rejected = site.add_page("garden", FOOTBALL), site.add_page("garden", FOOTBALL)
    site.add_background_visits()
    site.add_visits(relevant, 60, visitor_count=2)
    site.add_visits(rejected, 2)
    assert site.run_refinement().assignment[[relevant, rejected]].tolist() == [FOOTBALL, GARDEN]


@pytest.mark.parametrize("seed", range(4))
def test_uninformative_dwell_times_move_nothing(seed):
    site = SyntheticSite("adaptive", pages_per_subject=25, seed=seed)
    for page in range(100):
        for seconds in site.rng.lognormal(3, 1.4, 6):
            site.add_visits(page, seconds, visitor_count=1)
    assert site.run_refinement().moves == ()


def test_a_page_rejected_in_both_of_its_topics_does_not_oscillate():
    site = SyntheticSite("adaptive")
    page = site.add_page("garden football", GARDEN)
    assignments = []
    for _ in range(4):
        site.add_background_visits()
        if site.assignment[page] >= 0:
            site.add_visits(page, 2)
        assignments.append(site.run_refinement().assignment[page])
    assert assignments == [FOOTBALL, IRRELEVANT, IRRELEVANT, IRRELEVANT]


def test_a_page_relevant_to_its_top_level_topic_leaves_only_its_subtopic():
    site = SyntheticSite("adaptive")
    page = site.add_page("printer", PRINTERS)
    site.add_background_visits()
    site.add_visits(page, 60, topic=IT)
    site.add_visits(page, 2, visitor_count=10, topic=PRINTERS)
    result = site.run_refinement()
    assert result.assignment[page] == IT
    assert result.moves[0].reason == "10 readers, median 2 s under Printers"


def test_the_url_section_influences_the_target():
    def get_assignments(*parts):
        site = SyntheticSite("adaptive")
        for number in range(12):
            site.add_page("football", FOOTBALL, url=f"https://example.org/club/{number}")
            site.add_page("garden", GARDEN, url=f"https://example.org/allotment/{number}")
        pages = [
            site.add_page("garden football", NETWORKS, url=f"https://example.org/{part}/new", word_count=2000)
            for part in parts
        ]
        site.add_background_visits()
        for page in pages:
            site.add_visits(page, 2)
        return site.run_refinement().assignment[pages].tolist()

    assert get_assignments("club", "allotment") == [FOOTBALL, GARDEN]
    assert get_assignments("allotment", "club") == [GARDEN, FOOTBALL]


@pytest.mark.parametrize("seed", range(4))
def test_a_rejected_group_takes_over_no_topic_and_is_proposed(seed):
    site = SyntheticSite("adaptive", seed=seed)
    baking = [site.add_page("baking", GARDEN) for _ in range(6)]
    junk = site.add_page("junk", FOOTBALL)
    site.add_background_visits()
    for page in [*baking, junk]:
        site.add_visits(page, 2)
    result = site.run_refinement()
    assert result.assignment[[*baking, junk]].tolist() == [IRRELEVANT] * 7
    (proposal,) = result.proposals
    assert list(proposal.pages) == baking
    assert set(proposal.topic.name.lower().split()) & set(site.documents[baking[0]].text.split())


def test_unsorted_pages_are_proposed_unless_an_existing_topic_fits():
    site = SyntheticSite("adaptive")
    baking = [site.add_page("baking", UNSORTED) for _ in range(4)]
    for _ in range(3):
        site.add_page("garden", IRRELEVANT)
    assert [list(proposal.pages) for proposal in site.run_refinement().proposals] == [baking]


def test_an_irrelevant_page_is_reassigned_after_similar_pages_are_locked():
    site = SyntheticSite("adaptive")
    page = site.add_page("baking", FOOTBALL)
    site.add_background_visits()
    site.add_visits(page, 2)
    assert site.run_refinement().assignment[page] == IRRELEVANT
    site.locked.update(site.add_page("baking", GARDEN) for _ in range(4))
    assert get_page_moves(site.run_refinement(), page) == [("recluster", IRRELEVANT, GARDEN)]


@pytest.mark.parametrize(("short_median", "long_median"), [(2, 20), (8, 90), (25, 250)])
@pytest.mark.parametrize("short_count", [20, 500])
def test_the_threshold_separates_short_from_long_dwell_times(short_median, long_median, short_count):
    rng = np.random.default_rng(0)
    seconds = np.concatenate(
        [rng.lognormal(np.log(short_median), 0.4, short_count), rng.lognormal(np.log(long_median), 0.4, 500)]
    )
    assert (
        1.8 * short_median
        < calibration.calibrate_threshold(seconds, np.ones(len(seconds)), ClusteringParams())
        < long_median / 1.8
    )


def test_the_threshold_is_below_a_unimodal_distribution():
    seconds = np.random.default_rng(0).lognormal(np.log(90), 0.3, 2000)
    assert calibration.calibrate_threshold(seconds, np.ones(2000), ClusteringParams()) < np.percentile(
        seconds, 2
    )


@pytest.mark.parametrize(
    ("params", "seconds"),
    [
        (ClusteringParams(), 17.9),
        (ClusteringParams(preset="paper"), 40),
        (ClusteringParams(threshold=25), 25),
    ],
)
def test_the_threshold_without_feedback(params, seconds):
    assert calibration.calibrate_threshold(np.array([]), np.array([]), params) == seconds


def test_calibration_does_not_import_scipy():
    code = "import sys, clustering.algorithms.refinement.calibration; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_negative_outlier_is_filtered_despite_uninformative_dwell_times():
    site = SyntheticSite("adaptive", pages_per_subject=25)
    for page in range(100):
        for seconds in site.rng.lognormal(3, 1.4, 6):
            site.add_visits(page, seconds, visitor_count=1)
    page = site.add_page("garden", GARDEN)
    site.add_visits(page, 1, visitor_count=8)
    result = site.run_refinement()
    assert result.assignment[page] == IRRELEVANT
    assert np.mean(result.assignment[:page] != site.origin[:page]) <= 0.02


def test_a_higher_threshold_filters_more_pages_and_restores_none():
    site = SyntheticSite("adaptive")
    pages = [site.add_page("garden", GARDEN, word_count=2000) for _ in range(12)]
    for page in pages:
        site.add_visits(page, 2 if page == pages[0] else 60)
    assert np.flatnonzero(site.run_refinement().assignment == IRRELEVANT).tolist() == pages[:1]
    assert np.flatnonzero(site.run_refinement(threshold=200).assignment == IRRELEVANT).tolist() == pages
