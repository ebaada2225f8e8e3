import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from tests.logs.helpers import SECTIONS, simulate_sessions
from tracker.access_logs.algorithms import dwell_statistics, intents, sessionization, similarity
from tracker.access_logs.algorithms.outliers import replace_outliers
from tracker.access_logs.algorithms.sections import assign_sections

NAN = np.nan


def make_sessions(*times):
    """Create one visitor for each list in `times`, who views pages 0, 1, 2 and so on."""
    visitor = np.repeat(np.arange(len(times)), list(map(len, times)))
    page = np.concatenate([np.arange(len(part)) for part in times])
    return sessionization.split_sessions(visitor, page, page.astype(float)).replace_dwell_times(
        np.concatenate(times).astype(float)
    )


def make_matrix(rows):
    return sparse.csr_array(np.array(rows, dtype=float))


def make_random_composites(seed, count=40):
    rng = np.random.default_rng(seed)
    session, feature = np.repeat(np.arange(count), 4), rng.integers(12, size=4 * count)
    seconds = rng.lognormal(3, 1, len(feature)) * (rng.random(len(feature)) < 0.6)
    return similarity.build_composites(
        *(similarity.sum_by_session(session, feature, x, 12) for x in (np.ones(len(feature)), seconds))
    )


def compute_reference_similarity(a, b):
    baseline = (a + b) / (a.sum() + b.sum())
    return (baseline - np.minimum(baseline, np.std([a, b], axis=0))).sum()


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("hofgesang", [0.5, 10, 300, 103.5, NAN, 10, NAN]),
        ("claypool", [NAN, 10, 300, 700, NAN, NAN, NAN]),
        ("farzan", [NAN, 10, 300, NAN, NAN, NAN, NAN]),
    ],
)
def test_outlier_policies(policy, expected):
    sessions = make_sessions([0.5, 10, 300, 700, NAN], [1500, NAN])
    np.testing.assert_equal(replace_outliers(sessions, policy).seconds, expected)


def test_rafters_policy_replaces_over_twice_the_normal_time():
    # The visitors' medians are 20, 40 and 60; so are the pages'.
    sessions = make_sessions([10, 20, 30], [20, 40, 60], [60, 50, 81])
    assert replace_outliers(sessions, "rafter").seconds.tolist() == [10, 20, 30, 20, 40, 60, 60, 50, 40]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("printed", [False, True])
def test_similarity_is_symmetric_bounded_and_as_defined(seed, printed):
    composites = make_random_composites(seed)
    actual = similarity.compute_similarities(composites, composites, printed)
    rows = (composites if printed else similarity.normalize_rows(composites)).toarray()
    np.testing.assert_allclose(
        actual, [[compute_reference_similarity(a, b) for b in rows] for a in rows], atol=1e-5
    )
    np.testing.assert_allclose(actual, actual.T, atol=1e-6)
    np.testing.assert_allclose(actual.diagonal(), 1, atol=1e-5)
    assert 0 <= actual.min() <= actual.max() <= 1


@pytest.mark.parametrize("seed", range(5))
def test_only_disjoint_sessions_score_zero(seed):
    composites = make_random_composites(seed)
    disjoint = (composites @ composites.T).toarray() == 0
    assert disjoint.any()
    np.testing.assert_equal(similarity.compute_similarities(composites, composites) == 0, disjoint)


def test_the_printed_form_on_a_worked_example():
    composites = similarity.build_composites(
        make_matrix([[1, 3, 0, 0], [0, 0, 1, 3]]), make_matrix([[15, 1, 0, 0], [0, 0, 15, 1]])
    )
    assert composites.toarray()[0] == pytest.approx([1 / 3, 1 / 15, 0, 0])
    assert similarity.compute_similarities(composites, composites, is_printed_form=True)[
        0, 1
    ] == pytest.approx(0.6)
    assert similarity.compute_similarities(composites, composites)[0, 1] == 0


def test_mds_preserves_distances():
    composites = make_random_composites(0, 12)
    distances = 1 - similarity.compute_similarities(composites, composites)
    points = intents.compute_mds(1 - distances, 12, 0)
    np.testing.assert_allclose(((points[:, None] - points) ** 2).sum(axis=2), distances, atol=0.01)


@pytest.mark.parametrize("options", [{}, {"groups": 4, "dimensions": 2, "printed": True}])
@pytest.mark.slow
def test_simulated_intents_are_recovered_outside_the_sample(monkeypatch, options):
    monkeypatch.setattr(intents, "SAMPLE_SIZE", 200)
    dwell_times = [view for session in simulate_sessions(600) for view in session]
    feature = np.array([SECTIONS.index(path.split("/")[1]) for path, _ in dwell_times])
    frequency, seconds = (
        similarity.sum_by_session(np.arange(len(feature)) // 12, feature, np.array(values, dtype=float), 4)
        for values in ([1] * len(feature), [seconds for _, seconds in dwell_times])
    )
    actual = intents.cluster_sessions(similarity.build_composites(frequency, seconds), **options)
    assert adjusted_rand_score(np.arange(600) % 4, actual.labels) > 0.95
    assert (
        adjusted_rand_score(
            np.arange(600) % 4, intents.group_by_frequency(frequency, actual.sample_indexes, 4)
        )
        < 0.05
    )


def test_frequency_alone_finds_groups_that_click_differently():
    rng, true_labels = np.random.default_rng(0), np.arange(300) % 3
    counts = make_matrix([rng.multinomial(12, np.roll([0.8, 0.1, 0.1], group)) for group in true_labels])
    assert adjusted_rand_score(true_labels, intents.group_by_frequency(counts, np.arange(100), 3)) > 0.9


@pytest.mark.parametrize("groups", [None, 5])
@pytest.mark.parametrize(
    ("rows", "sizes"), [([[1, 0]], [1]), ([[1, 2]] * 30, [30]), ([[1, 0], [0, 1], [0, 1]] * 9, [18, 9])]
)
def test_identical_sessions_share_a_cluster(rows, sizes, groups):
    assert np.bincount(intents.cluster_sessions(make_matrix(rows), groups).labels).tolist() == sizes


@pytest.mark.parametrize("count", [7, 200])
def test_statistics_match_numpy_before_and_after_aggregation(count):
    seconds = np.random.default_rng(count).lognormal(3, 1, count).round()
    sessions = make_sessions(*([time, NAN] for time in seconds))
    rows = dwell_statistics.count_dwell_times(sessions, sessions.seconds)
    for counts in (rows, dwell_statistics.aggregate_counts(rows)):
        summary = dwell_statistics.summarize_column(counts, "seconds")
        assert tuple(vars(summary).values()) == pytest.approx(
            (count, seconds.mean(), seconds.std(), np.median(seconds))
        )
        assert dwell_statistics.compute_histogram(counts) == np.bincount(seconds.astype(int)).tolist()
        assert dwell_statistics.compute_time_by_frequency(counts, 5) == [(count, round(seconds.mean(), 1))]


@pytest.mark.parametrize(
    "expected",
    [
        {
            "/": "/",
            "/a.html": "/",
            "/news": "/news/",
            "/news/1/a.html?p=/x": "/news/",
            "b.org/x/": "b.org/x/",
        },
        {"/en/docs/a/1.html": "/en/docs/a/", "/en/docs/b/1.html": "/en/docs/b/", "/en/docs/": "/en/docs/"},
        {"/a.html": "/a.html", "/?p=1": "/?p=1"},
        {},
    ],
)
def test_sections(expected):
    assert assign_sections(list(expected), [1] * len(expected)) == list(expected.values())
