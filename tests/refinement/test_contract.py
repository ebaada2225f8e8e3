"""Invariants that both refinement presets must hold."""

import numpy as np
import pytest

from clustering.algorithms.refinement.presets import refine_clustering
from clustering.algorithms.text.corpus import build_corpus
from clustering.algorithms.types import (
    IRRELEVANT,
    UNSORTED,
    Clustering,
    ClusteringParams,
    Document,
    Feedback,
    PageHistory,
    TopicNode,
)
from tests.refinement.synthetic_site import (
    FOOTBALL,
    GARDEN,
    IT,
    NETWORKS,
    PRINTERS,
    SyntheticSite,
    get_page_moves,
)

pytestmark = pytest.mark.parametrize("preset", ["paper", "adaptive"])


def test_a_rejected_misassigned_page_is_filtered_and_reclustered(preset):
    site = SyntheticSite(preset)
    page = site.add_page("garden", FOOTBALL)
    site.add_background_visits()
    site.add_visits(page, 2)
    result = site.run_refinement()
    assert get_page_moves(result, page) == [
        ("filter", FOOTBALL, IRRELEVANT),
        ("recluster", IRRELEVANT, GARDEN),
    ]
    assert len(result.moves) == 2
    assert result.moves[0].reason.startswith("5 readers") and "2 s" in result.moves[0].reason
    assert "5 of 5 similar pages are in Garden" in result.moves[1].reason


def test_a_moved_page_gets_the_matching_subtopic(preset):
    site = SyntheticSite(preset)
    page = site.add_page("network", GARDEN)
    site.add_background_visits()
    site.add_visits(page, 2)
    assert site.run_refinement().assignment[page] == NETWORKS


def test_a_page_in_the_wrong_subtopic_moves_to_its_sibling(preset):
    site = SyntheticSite(preset)
    page = site.add_page("network", PRINTERS)
    site.add_background_visits()
    site.add_visits(page, 2, topic=PRINTERS)
    assert get_page_moves(site.run_refinement(), page) == [
        ("filter", PRINTERS, IRRELEVANT),
        ("recluster", IRRELEVANT, NETWORKS),
    ]
    assert site.run_refinement().moves == ()


def test_a_page_rejected_under_a_subtopic_can_leave_the_whole_topic(preset):
    site = SyntheticSite(preset)
    page = site.add_page("garden", PRINTERS)
    site.add_background_visits()
    site.add_visits(page, 2, topic=PRINTERS)
    assert site.run_refinement().assignment[page] == GARDEN


def test_a_rejected_page_that_fits_no_topic_stays_irrelevant(preset):
    site = SyntheticSite(preset)
    site.documents.append(Document("https://example.org/win", "Win", "casino jackpot roulette " * 40))
    site.assignment.append(GARDEN)
    site.origin.append(GARDEN)
    site.add_background_visits()
    site.add_visits(32, 2)
    assert get_page_moves(site.run_refinement(), 32) == [("filter", GARDEN, IRRELEVANT)]


def test_a_page_stays_during_its_observation_period(preset):
    site = SyntheticSite(preset)
    site.observed.update([site.add_page("garden", FOOTBALL), site.add_page("network", PRINTERS)])
    site.add_background_visits()
    for page in site.observed:
        site.add_visits(page, 2, topic=site.assignment[page])
    assert site.run_refinement().moves == ()


def test_nothing_moves_without_feedback(preset):
    site = SyntheticSite(preset)
    for topic in (FOOTBALL, IRRELEVANT, UNSORTED):
        site.add_page("garden", topic, url=f"https://example.org/garden/{topic}")
    assert site.run_refinement().moves == ()


def test_an_unvisited_page_stays_when_similar_pages_are_rejected(preset):
    site = SyntheticSite(preset)
    unvisited, *others = [site.add_page("garden", FOOTBALL) for _ in range(4)]
    site.add_background_visits()
    for page in others:
        site.add_visits(page, 2)
    assert site.run_refinement().assignment[[unvisited, *others]].tolist() == [
        FOOTBALL,
        GARDEN,
        GARDEN,
        GARDEN,
    ]


def test_rejections_under_a_former_topic_do_not_count_against_the_current_one(preset):
    site = SyntheticSite(preset)
    site.add_background_visits()
    site.add_visits(site.pages["garden"][0], 2, visitor_count=20, topic=FOOTBALL)
    assert site.run_refinement().moves == ()


def test_a_locked_page_stays_and_attracts_similar_pages(preset):
    site = SyntheticSite(preset)
    locked_pages = [site.add_page("baking", GARDEN) for _ in range(4)]
    site.locked.update(locked_pages)
    page = site.add_page("baking", FOOTBALL)
    site.add_background_visits()
    site.add_visits(locked_pages[0], 2)
    site.add_visits(page, 2)
    assert site.run_refinement().assignment[[*locked_pages, page]].tolist() == [GARDEN] * 5


@pytest.mark.parametrize(("url_labels", "expected"), [(True, FOOTBALL), (False, GARDEN)])
def test_a_url_label_counts_unless_disabled(preset, url_labels, expected):
    site = SyntheticSite(preset, url_labels=url_labels)
    page = site.add_page(
        "garden garden garden football football", PRINTERS, url="https://example.org/soccer/pitch.html"
    )
    site.add_background_visits()
    site.add_visits(page, 2)
    result = site.run_refinement()
    assert result.assignment[page] == expected
    assert ("its address names Football" in result.moves[-1].reason) == url_labels


@pytest.mark.parametrize(("threshold", "has_moves"), [(10, False), (30, True)])
def test_a_fixed_threshold_is_applied(preset, threshold, has_moves):
    site = SyntheticSite(preset, threshold=threshold)
    page = site.add_page("garden", FOOTBALL, word_count=600)
    site.add_background_visits()
    site.add_visits(page, 20)
    result = site.run_refinement()
    assert (result.threshold, bool(result.moves)) == (threshold, has_moves)


@pytest.mark.parametrize("seed", range(8))
def test_moves_account_for_every_change_and_a_second_run_makes_none(preset, seed):
    site = SyntheticSite(preset, seed=seed)
    rng = np.random.default_rng(seed)
    for subject in ("garden", "junk", "football network", "baking", "printer") * 3:
        site.add_page(subject, int(rng.choice([IT, GARDEN, FOOTBALL, PRINTERS, UNSORTED])))
    moved = 0
    for _ in range(3):
        for page in rng.choice(np.flatnonzero(np.array(site.assignment) >= 0), 30).tolist():
            topic = rng.choice(site.clustering.get_lineage(site.assignment[page]))
            site.add_visits(page, rng.lognormal(1.5 if page >= 32 else 4, 0.7), rng.integers(1, 5), topic)
        replayed = list(site.assignment)
        for move in site.run_refinement().moves:
            assert move.source == replayed[move.page] and move.reason
            replayed[move.page] = move.target
            moved += 1
        assert replayed == site.assignment
        assert site.run_refinement().moves == ()
    assert moved


@pytest.mark.parametrize(
    "texts", [[], [""], ["", "", ""], ["same words here"] * 3, ["apple", "pear", "plum"]]
)
def test_tiny_and_blank_corpora_are_handled(preset, texts):
    pages = np.arange(len(texts))
    visited_pages = np.repeat(pages, 5)
    seconds = np.where(visited_pages == 0, 1.0, 60.0)
    result = refine_clustering(
        build_corpus(Document(f"https://example.org/{page}", "", text) for page, text in enumerate(texts)),
        Clustering((TopicNode("All"),) if texts else (), pages * 0),
        Feedback(
            visited_pages,
            visited_pages * 0,
            np.arange(len(visited_pages)),
            np.ones_like(visited_pages),
            seconds,
            seconds,
        ),
        PageHistory(pages < 0, pages < 0, pages * 0),
        ClusteringParams(preset=preset),
    )
    assert [move.page for move in result.moves if move.phase == "filter"] == [0][: len(texts)]
