"""Coarse tables, copies, light rows and few rows, against what new rows show."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import linear_kernel
from support import VOTERS, each, quick, warnings_of

import ordinal_dml as od

pytestmark = pytest.mark.filterwarnings("ignore:.*copies of others")


def noisy(n_rows, n_columns, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    score = X[:, 0] - X[:, 1] + rng.normal(0, noise, n_rows)
    return X, od.datasets.equal_frequency_labels(score, 4)


def error(model, X, y):
    return od.metrics.rank_mae(y, model.predict(X))


def overconfidence(model, X, y):
    shares = model.predict_proba(X)
    return shares.max(axis=1).mean() - np.mean(shares.argmax(axis=1) == y)


def test_a_balanced_design_without_noise_is_learned():
    cells = np.indices((2, 4)).reshape(2, -1).T
    labels = np.abs(3 * cells[:, 0] - cells[:, 1])
    model = od.KMCVSVOR().fit(cells.repeat(25, axis=0), labels.repeat(25))
    assert (model.predict(cells) == labels).all()
    assert (model.predict_proba(cells).argmax(axis=1) == labels).all()


@pytest.mark.parametrize("shape", [(5,), (3, 3), (4, 4), (3, 3, 3)])
def test_any_lookup_table_is_learned_from_enough_cases(shape):
    cells, rng = np.indices(shape).reshape(len(shape), -1).T, np.random.default_rng(0)
    for _ in range(3):
        labels = rng.permutation(np.arange(len(cells)) % 4)
        model = od.KMCVSVOR().fit(cells, labels, rng.integers(20, 40, len(cells)))
        assert (model.predict(cells) == labels).all()


@each([od.MCVSVOR, od.KMCVSVOR])
def test_counted_levels_get_their_own_labels(cls):
    for n_levels in (4, 5, 6, 25):
        X, labels = np.eye(n_levels), np.arange(n_levels) * 2 % 3
        model = cls().fit(X, labels, 40 + np.arange(n_levels))
        assert (model.predict_proba(X).argmax(axis=1) == labels).all()


@each([*VOTERS, od.MCVSVOR, od.KMCVSVOR])
def test_a_model_of_counted_rows_is_judged_as_that_of_the_rows(cls):
    X, y = noisy(900, 2)
    X, new = X[:700].round().clip(-1, 1), (X[700:].round().clip(-1, 1), y[700:])
    lines, counts = np.unique(np.c_[X, y[:700]], axis=0, return_counts=True)
    counted = quick(cls).fit(lines[:, :2], lines[:, 2], counts)
    repeated = quick(cls).fit(
        *(each.repeat(counts, 0) for each in (lines[:, :2], lines[:, 2]))
    )
    first, second = (od.report(model, *new) for model in (counted, repeated))
    pd.testing.assert_frame_equal(first.scores, second.scores)
    pd.testing.assert_frame_equal(first.drift, second.drift)
    frozen = od.ConformalOrdinalClassifier(FrozenEstimator(counted)).fit(*new)
    low, high = frozen.predict_interval(new[0]).T
    assert np.mean((low <= new[1]) & (new[1] <= high)) >= 0.9


def test_a_copy_has_the_median_but_is_not_certain():
    X, y = noisy(200, 4)
    model = od.OrdinalKNN().fit(np.tile(X, (3, 1)), np.tile(y, 3))
    assert (model.predict(X) == y).all()
    assert model.predict_proba(X).max(axis=1).mean() < 0.8


@pytest.mark.parametrize("visits", ["forty close ones", "numbered ones"])
def test_a_persons_visits_are_held_out_together(visits):
    X, y = noisy(40, 5)
    people = np.arange(40).repeat(40 if visits == "forty close ones" else 3)
    if visits == "numbered ones":
        rows = np.c_[X[people], 3 * (np.arange(120) % 3)]
    else:
        rows = X[people] + np.random.default_rng(0).normal(0, 0.005, (1600, 5))
    found = od.OrdinalKNN(3).fit(rows, y[people]).kneighbors()[1]
    assert (people[found] != people[:, np.newaxis]).all()


def test_rows_without_any_real_weight_take_no_voters_place():
    X, y = noisy(600, 3)
    weights = np.where(np.arange(600) < 100, 1.0, 1e-5)
    assert od.OrdinalKNN(5).fit(X, y, weights).kneighbors(X)[1].max() < 100


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (od.OrdinalKNN(dml_algorithm=od.CMOML()), (120, 300)),
        (od.KMCVSVOR(kernel="laplacian", C=10), (250, 8)),
    ],
)
def test_probabilities_on_few_rows_are_about_as_sure_as_right(model, shape):
    X, y = noisy(shape[0] + 600, shape[1])
    assert overconfidence(model.fit(X[600:], y[600:]), X[:600], y[:600]) < 0.2


def test_an_ensembles_own_error_on_few_rows_is_that_on_new_ones():
    X, y = noisy(720, 200)
    model = od.OrdinalMetricEnsemble(random_state=0).fit(X[:120], y[:120])
    assert error(model, None, y[:120]) > 0.8 * error(model, X[120:], y[120:])
    for found, shares in zip(model.explain(), model.predict_proba(), strict=True):
        assert list(found.distribution.values()) == pytest.approx(shares)
        assert found.neighbors.weights.min() > 0


@pytest.mark.parametrize(
    "model",
    [
        od.OrdinalKNN(),
        od.OrdinalKNN(dml_algorithm=od.CMOML()),
        od.OrdinalKNN(dml_algorithm=od.KCMOML()),
        od.OrdinalMetricEnsemble(random_state=0),
    ],
    ids=["Euclidean", "CMOML", "KCMOML", "ensemble"],
)
def test_many_visits_of_few_people_are_few_cases(model):
    people, figures = np.arange(40).repeat(8), []
    for seed in range(5):  # the error on 40 people varies widely
        X, y = noisy(440, 30, seed=seed)
        visits = X[people] + np.random.default_rng(9).normal(0, 0.1, (320, 30))
        model.fit(visits, y[people])
        own, new = error(model, None, y[people]), error(model, X[40:], y[40:])
        figures.append([own / new, overconfidence(model, X[40:], y[40:])])
    ratio, excess = np.mean(figures, axis=0)
    assert ratio > 0.8 and excess < 0.17


def test_many_idle_columns_do_not_drown_the_linear_score():
    X, y = noisy(1600, 100, noise=0.3)
    voted = od.OrdinalKNN(dml_algorithm=od.MCVSVOR()).fit(X[:1000], y[:1000])
    new = X[1000:], y[1000:]
    assert error(voted, *new) < error(voted.dml_algorithm_, *new) + 0.04


def test_the_kernel_models_other_axes_do_not_repeat_its_score():
    points = od.KMCVSVOR(num_dims=3).fit_transform(*noisy(200, 5, noise=0.3))
    assert np.abs(np.corrcoef(points.T)[0, 1:]).max() < 0.3


def test_calibration_folds_hold_out_runs_of_rows():
    X, y = noisy(1300, 4, noise=1.5)
    people = np.arange(100).repeat(6)
    visits = X[people] + np.random.default_rng(1).normal(0, 0.15, (600, 4))
    model = od.ConformalOrdinalClassifier(od.OrdinalKNN(10), coverage=0.9)
    model.fit(visits, y[people], groups=np.arange(600))
    low, high = model.predict_interval(X[100:]).T
    assert np.mean((low <= y[100:]) & (y[100:] <= high)) > 0.85


def test_a_share_of_the_variance_follows_the_weights():
    X, y = noisy(120, 4)
    X[:60] = X[:60, :1] + 0.01 * X[:60]
    assert len(od.MCVSVOR(num_dims=0.9).fit(X, y, np.repeat([99, 1], 60)).L_) == 1


def test_a_code_beside_three_answers_is_named():
    X = np.random.default_rng(0).integers(1, 4, (90, 2))
    y, X[::9, 1] = X[:, 0].copy(), -999
    (said,) = warnings_of(od.MCVSVOR().fit, X, y)
    assert "Column 1 holds -999" in said


def test_a_refusal_below_a_scale_from_one_is_no_class():
    X, y = noisy(60, 3)
    with pytest.raises(ValueError, match=r"\[-1\]"):
        od.MCVSVOR().fit(X, np.where(y, y, -1))


def test_an_outlier_of_the_fit_hides_no_new_far_value():
    X, y = noisy(100, 3)
    X[7, 2] = 1e5
    model = od.OrdinalKNN().fit(X, y)
    assert not warnings_of(model.predict, X)
    assert "holds 900" in warnings_of(model.predict, [[0, 0, 900]])[0]


def test_the_metric_matches_cells_by_name():
    X, y = noisy(60, 3)
    metric = quick(od.CMOML).fit(pd.DataFrame(X, columns=list("abc")), y).get_metric()
    assert metric({"c": 3, "a": 1, "b": 2}, [1, 2, 3]) == 0
    with pytest.raises(ValueError, match="'d'"):
        metric({"d": 3, "a": 1, "b": 2}, [1, 2, 3])


def test_a_kernel_function_of_matrices_is_explained():
    with pytest.raises(ValueError, match="gets two rows"):
        od.KCMOML(kernel=linear_kernel).fit(*noisy(30, 3))


def test_sureness_follows_parameters_that_are_set_later():
    X, y = noisy(150, 3)
    used, fresh = (od.OrdinalKNN(25).fit(X[30:], y[30:]) for _ in range(2))
    used.explain(X[:1])
    first, second = (
        [
            each._sureness
            for each in model.set_params(weights="distance").explain(X[:30])
        ]
        for model in (used, fresh)
    )
    assert first == second


def test_the_stated_cost_is_that_of_a_balanced_refit():
    X, y = noisy(600, 2, noise=2.5)
    model = od.MCVSVOR(C=2.0).fit(X, (y == 3) & (np.arange(600) % 4 == 0))
    assert model.metadata()["initial_objective"] == pytest.approx(600 * model.C_)
    assert model.C_ < 2


def test_the_objective_of_many_classes_counts_every_threshold():
    X, y = od.datasets.make_ordinal(150, 2, 25, random_state=1)
    model = od.KMCVSVOR().fit(X, y)
    gaps = model.predict_latent()[:, np.newaxis] - model.thresholds_
    sides = np.sign(y[:, np.newaxis] - np.arange(24) - 0.5)
    loss = model.C_ * (1 - sides * gaps).clip(0).sum()
    assert loss <= model.metadata()["final_objective"] < 1.5 * loss


def test_a_stack_can_be_calibrated_by_groups():
    X, y = noisy(80, 3)
    stack = StackingClassifier([("vote", od.OrdinalKNN(5))], LogisticRegression(), cv=2)
    model = od.ConformalOrdinalClassifier(stack, cv=2)
    assert len(model.fit(X, y, groups=np.arange(80) // 4).predict_interval(X)) == 80


def test_a_notebook_display_does_not_compute_importances():
    learner = quick(od.KCMOML).fit(*noisy(40, 3))
    learner._repr_html_()
    assert "feature_importances_" not in vars(learner)
    assert len(learner.feature_importances_) == 3
