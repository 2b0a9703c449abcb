"""The learned distance is a distance, and treats training rows like new ones."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import pairwise_kernels, silhouette_score
from sklearn.neighbors import NearestNeighbors
from support import ESTIMATORS, KERNEL_LEARNERS, LEARNERS, each, quick, warnings_of

import ordinal_dml as od


def curved(n_rows, seed, noise=0.4):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    score = X[:, 0] * X[:, 1] + np.abs(X[:, 2]) + noise * rng.normal(size=n_rows)
    return X, np.digitize(score, [0, 0.8, 1.6])


(X, y), (X_new, y_new) = curved(300, 0), curved(900, 1)


@pytest.fixture(scope="module", params=LEARNERS, ids=lambda cls: cls.__name__)
def learner(request):
    return quick(request.param).fit(X, y)


def test_it_is_a_distance_and_agrees_with_transform(learner):
    rows = np.r_[X[:10], X_new[:10]]
    pairs = np.stack([rows.repeat(20, axis=0), np.tile(rows, (20, 1))], axis=1)
    D = learner.pair_distance(pairs).reshape(20, 20)
    assert_allclose(D, cdist(*[learner.transform(rows)] * 2), atol=1e-9)
    assert_allclose(D, D.T, atol=1e-9)
    assert (D[:, np.newaxis] <= D[..., np.newaxis] + D + 1e-9).all()
    metric = learner.get_metric()
    assert_allclose(cdist(rows[8:12], rows[8:12], metric), D[8:12, 8:12], atol=1e-9)
    assert metric(rows[0], list(rows[15]), squared=True) == pytest.approx(D[0, 15] ** 2)


def test_pairs_of_another_shape_are_refused(learner):
    with pytest.raises(ValueError, match=r"\(n_pairs, 2, 6\)"):
        learner.pair_distance(X[:2])
    with pytest.raises(ValueError, match="one row of 6"):
        learner.get_metric()(X[:2], X[2:4])


@each(LEARNERS)
def test_the_metric_outlives_a_refit_and_a_pickle(cls):
    model = quick(cls).fit(X[:80], y[:80])
    metric = model.get_metric()
    expected = NearestNeighbors(n_neighbors=3).fit(model.transform(X[:30])).kneighbors()
    model.fit(X_new[:50], y_new[:50])
    search = NearestNeighbors(n_neighbors=3, metric=pickle.loads(pickle.dumps(metric)))
    assert_allclose(
        search.set_params(algorithm="brute").fit(X[:30]).kneighbors(), expected
    )


def test_importances_are_the_movements_under_shuffling(learner):
    rng, movements = np.random.default_rng(0), []
    rows = np.tile(X, (8, 1)) + rng.normal(0, 0.05, (8 * len(X), 6))  # new rows
    for column in range(6):
        shuffled = rows.copy()
        rng.shuffle(shuffled[:, column])
        gaps = learner.transform(shuffled) - learner.transform(rows)
        movements.append((gaps**2).sum())
    expected = np.divide(movements, sum(movements))
    assert_allclose(learner.feature_importances_, expected, atol=0.03)
    assert learner.feature_importances_.sum() == pytest.approx(1)
    bars = od.plotting.plot_importances(learner).patches
    assert_allclose(
        [b.get_width() for b in bars], np.sort(learner.feature_importances_)[::-1]
    )


def test_a_precomputed_kernel_has_no_importances():
    model = quick(od.KCMOML, kernel="precomputed").fit(X[:50] @ X[:50].T, y[:50])
    assert not hasattr(model, "feature_importances_")


def test_a_position_depends_on_the_row_alone(learner):
    expected = learner.transform()
    mixed = np.r_[X_new[:5], X[::-1]]
    assert_allclose(learner.transform(mixed)[:4:-1], expected, atol=1e-9)
    assert_allclose(learner.transform(X[7:8]), expected[7:8], atol=1e-9)
    assert_array_equal(pickle.loads(pickle.dumps(learner)).transform(X), expected)


@each(KERNEL_LEARNERS)
def test_other_rows_keep_the_kernel_identity(cls):
    model = quick(cls).fit(X[:60], y[:60])
    K = pairwise_kernels(X[55:65], X[:60], metric=model.kernel_)
    is_kept = np.isclose(K @ model.L_.T, model.transform(X[55:65]), atol=1e-6).all(
        axis=1
    )
    assert is_kept.tolist() == [False] * 5 + [True] * 5


@pytest.mark.filterwarnings("ignore:.*copies of others")
@pytest.mark.parametrize("repeats", [1, 2])
@each(KERNEL_LEARNERS)
def test_leave_one_out_error_is_that_of_new_rows(cls, repeats):
    model = od.OrdinalKNN(dml_algorithm=quick(cls))
    model.fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    left_out = np.abs(model.predict() - model.y_).mean()
    assert left_out == pytest.approx(
        np.abs(model.predict(X_new) - y_new).mean(), rel=0.15
    )


@each(KERNEL_LEARNERS)
def test_a_groups_rows_are_left_out_together(cls):
    rng, people = np.random.default_rng(0), np.arange(100).repeat(4)
    visits, labels = (
        X[people] + rng.normal(0, 0.25, (400, 6)),
        rng.integers(0, 3, 100)[people],
    )
    points = quick(cls, num_dims=2).fit_transform(visits, labels, groups=people)
    assert silhouette_score(points, labels) < 0.05


@pytest.mark.parametrize("shape", [(300, 3), (60, 20)])
@each(KERNEL_LEARNERS)
def test_pure_noise_shows_no_islands(cls, shape):
    rng = np.random.default_rng(0)
    noise, labels = rng.normal(size=shape), rng.integers(0, 3, shape[0])
    points = quick(cls, num_dims=2).fit_transform(noise, labels)
    assert silhouette_score(points, labels) < 0.05


def test_equal_rows_share_one_position():
    coarse = X[:, :3].round()
    points = quick(od.KCMOML).fit_transform(coarse, y)
    assert (pdist(points)[pdist(coarse) == 0] < 1e-9).all()


def test_the_residual_follows_its_formula():
    rows = X * [1, 100, 0.01, 1, 5, 1]
    learned, joined = (
        pdist(od.CMOML(residual_weight=w, max_iter=0).fit_transform(rows, y)) ** 2
        for w in (0, 0.5)
    )
    plain = pdist(rows / rows.std(axis=0)) ** 2
    assert_allclose(joined, learned / learned.std() + 0.25 * plain / plain.std(), 0.01)


@each([od.CMOML, od.KCMOML])
def test_the_residual_brings_alike_neighbours_and_its_chains_are_counted(cls):
    def plain_gap(weight):
        model = od.OrdinalKNN(7, quick(cls, residual_weight=weight)).fit(X, y)
        learner = model.dml_algorithm_
        count = od.count_chains(learner.transform(), y)
        figures = learner.metadata()
        assert figures["final_objective"] == count >= figures["initial_objective"]
        return np.linalg.norm(
            X[model.kneighbors(X_new)[1]] - X_new[:, None], axis=2
        ).mean()

    assert plain_gap(1) < plain_gap("auto") < plain_gap(0)


@pytest.mark.parametrize("shape", [(150, 40), (30, 700)])
@each(LEARNERS)
def test_a_default_map_has_no_padding(cls, shape):
    rows, labels = od.datasets.make_ordinal(*shape, random_state=0)
    rows[:, 5], rows[:, 6] = 3.0, rows[:, 7]
    points = quick(cls).fit_transform(rows, labels)
    assert points.shape[1] <= min(shape) and points[:, 0].std() > 0
    assert points.shape[1] == 2 or (points.std(axis=0) > 0).all()


def test_a_map_of_one_direction_keeps_two_rows_for_plots(data):
    assert od.MCVSVOR(residual_weight=0).fit(*data).L_.any(axis=1).tolist() == [
        True,
        False,
    ]


@each(ESTIMATORS)
def test_one_far_cell_is_named(cls):
    table = pd.DataFrame(X[:100]).add_prefix("c")
    model = quick(cls).fit(table, y[:100])
    call = getattr(model, "predict", None) or model.transform
    (said,) = warnings_of(call, table[:1].assign(c4=-80.0))
    assert "'c4' holds -80" in said
    assert not warnings_of(call, table[:1].assign(c4=-9.0))


def test_the_default_vote_chooses_its_size_and_weights_by_distance():
    model = od.OrdinalKNN().fit(X, y)
    for size, weights, expected in (
        (model.n_neighbors_, "kernel", model),
        (7, "uniform", od.OrdinalKNN(7).fit(X, y)),
    ):
        named = od.OrdinalKNN(size, weights=weights).fit(X, y)
        assert_array_equal(named.predict_proba(X_new), expected.predict_proba(X_new))
