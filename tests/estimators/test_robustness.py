"""Imbalance, outliers, and scales on which a fit could go wrong unnoticed."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import svor_optimum, svor_penalty
from scipy.spatial.distance import pdist
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import KERNEL_LEARNERS, LEARNERS, as_frame, each, quick

import ordinal_dml as od
from ordinal_dml._stats.sampling import subsample_rows
from ordinal_dml._stats.scaling import inlier_range
from ordinal_dml.mcvsvor._solver.linear import _LinearSolver
from ordinal_dml.metrics import c_index, rank_mae

both_machines = each([od.MCVSVOR, od.KMCVSVOR])


def sample(n_rows, cuts=(1 / 3, 2 / 3), noise=0.25):
    """Draw four features, of which the last two tell."""
    rng = np.random.default_rng(1)
    X = rng.standard_normal((n_rows, 4))
    score = X[:, 2] + X[:, 3] + noise * rng.standard_normal(n_rows)
    return X, np.digitize(score, np.quantile(score, cuts))


@both_machines
@pytest.mark.parametrize("cuts", [(0.9,), (0.05, 0.95), (0.82, 0.95)])
@pytest.mark.filterwarnings("error")
def test_imbalance_collapses_no_default_fit(cls, cuts):
    X, y = sample(5000, cuts, noise=1.6)
    model = quick(cls).fit(X[:2000], y[:2000])
    predicted, commonest = model.predict(X[2000:]), np.bincount(y).argmax()
    assert (predicted != commonest).mean() > 0.2 * (y != commonest).mean()
    assert rank_mae(y[2000:], predicted) < 1.1 * np.abs(y[2000:] - commonest).mean()
    probabilities = model.predict_proba(X[2000:])
    best = c_index(y[2000:], X[2000:, 2] + X[2000:, 3])
    for score in (probabilities @ model.classes_, model.transform(X[2000:])[:, 0]):
        assert c_index(y[2000:], score) > best - 0.04
    assert_allclose(probabilities.mean(axis=0), np.bincount(y) / len(y), atol=0.02)


def test_the_papers_collapsed_optimum_is_kept_with_a_warning():
    X, y = sample(300, (0.9,), noise=2.5)
    ones = np.ones(len(y))
    A = 300 * svor_penalty(X, y, ones, 0) + 50 * np.eye(4)
    objective, w = svor_optimum(X, y, A, 100 * ones, "explicit")
    with pytest.warns(UserWarning, match="class_weight"):
        model = od.MCVSVOR(100, rho=50).fit(X, y)
    assert_allclose(model.coef_, w, atol=1e-5)
    assert model.metadata()["final_objective"] == pytest.approx(objective)
    assert not model.predict(X).any()


@both_machines
def test_on_imbalanced_noise_one_class_is_the_answer(cls):
    X, y = sample(1000, (0.85,), noise=1e6)
    assert not quick(cls).fit(X[:500], y[:500]).predict(X[500:]).any()


@both_machines
@pytest.mark.filterwarnings("error")
def test_sound_and_balanced_fits_do_not_warn(cls):
    assert quick(cls).fit(*sample(500, (0.9,))).predict().any()
    balanced = quick(cls, class_weight="balanced").fit(*sample(500, (0.9,), 1.6))
    assert balanced.predict().mean() > 0.15


@both_machines
@pytest.mark.parametrize("absent", [0, 1, 2])
def test_a_class_without_weight_keeps_its_column(cls, absent, data):
    X, y = data
    model = quick(cls, tol=1e-9).fit(X, y, sample_weight=y != absent)
    without = quick(cls, tol=1e-9).fit(X[y != absent], y[y != absent])
    assert_array_equal(model.predict(X), without.predict(X))
    expected = np.insert(without.predict_proba(X), absent, 0, axis=1)
    assert_allclose(model.predict_proba(X), expected, atol=1e-6)
    depths = model.decision_function(X)
    assert np.isfinite(depths).all()
    assert_array_equal(depths.argmax(axis=1), model.predict(X))
    assert od.plotting.plot_thresholds(model).get_xlim()[0] > -np.inf


def test_bagging_with_a_rare_class(data):
    X, y = data[0], 2 * data[1]
    y[:2] = 1
    bag = BaggingClassifier(od.MCVSVOR(), 20, random_state=0).fit(X, y)
    assert bag.decision_function(X).shape == bag.predict_proba(X).shape == (90, 4)


COPING = {
    "MCVSVOR": od.MCVSVOR(),
    "linear kernel": od.KMCVSVOR(kernel="linear"),
    "KMCVSVOR": od.KMCVSVOR(),
    "CMOML": od.OrdinalKNN(7, quick(od.CMOML)),
    "KCMOML": od.OrdinalKNN(7, quick(od.KCMOML, n_landmarks=100)),
    "LODML": od.OrdinalKNN(7, quick(od.LODML)),
    "KODML": od.OrdinalKNN(7, quick(od.KODML, n_landmarks=50)),
    "ensemble": quick(od.OrdinalMetricEnsemble),
}


@pytest.mark.parametrize("name", COPING)
@pytest.mark.parametrize("value", [999, -1e9])
@pytest.mark.filterwarnings("ignore:Column . holds")
def test_outliers_cost_the_other_rows_little(name, value):
    X, y = sample(1200)
    spoilt = X.copy()
    # The published margin can cope only in a column that it does not need.
    spoilt[[3, 40], 0 if name == "linear kernel" else 2] = value
    clean, spoilt = (
        rank_mae(y[600:], COPING[name].fit(A[:600], y[:600]).predict(X[600:]))
        for A in (X, spoilt)
    )
    assert spoilt < clean + 0.03


@pytest.mark.parametrize(
    "model",
    [
        od.MCVSVOR(rho=1),
        quick(od.LODML, alpha=0.01),
        quick(od.CMOML, solver="de"),
        quick(od.KMCVSVOR, kernel="poly", max_iter=99),
    ],
    ids=repr,
)
def test_a_method_that_cannot_cope_names_the_cell(model):
    X, y = as_frame(*sample(200))
    X.iloc[17, 2] = 999
    with pytest.warns(Warning) as caught:
        model.fit(X, y)
    assert "Column 'f2' holds 999 in row 17" in str(caught[0].message)


def test_rare_indicators_and_long_tails_are_not_called_outliers():
    X, y = sample(2000)
    X[:, 0], X[:, 1] = X[:, 0] > 2.7, np.exp(X[:, 1])
    with warnings.catch_warnings(action="error"):
        assert od.MCVSVOR(600, rho=100).fit(X, y).score(X, y) > 0.85


def test_the_ensemble_holds_its_ends_beyond_the_training_range():
    model = od.OrdinalMetricEnsemble(random_state=0).fit(
        *sample(400, (0.25, 0.5, 0.75))
    )
    far = np.outer([4, 30, 1e6, -4, -30, -1e6], [0, 0, 1, 1])
    assert model.predict(far).tolist() == [3, 3, 3, 0, 0, 0]


@each(KERNEL_LEARNERS)
def test_the_linear_kernel_survives_a_shift(cls):
    X, y = sample(200)
    plain, shifted = (
        c_index(y, od.OrdinalKNN(7, quick(cls, kernel="linear")).fit(A, y).predict(A))
        for A in (X, X + 1e7)
    )
    assert shifted > plain - 0.02


def test_the_shifted_linear_kernel_predicts_as_the_linear_model():
    X, y = sample(200)
    X /= X.std(axis=0)
    model = od.KMCVSVOR(kernel="linear", tol=1e-9).fit(X + 1e7, y)
    assert_allclose(
        model.predict_proba(X + 1e7), od.MCVSVOR().fit(X, y).predict_proba(X), atol=1e-4
    )


@pytest.mark.parametrize("scale", [1e-3, 1e-6, 1e-12])
def test_lodml_learns_at_any_small_scale(scale):
    X, y = sample(400)
    plain, learned = (
        od.OrdinalKNN(7, learner)
        .fit(scale * X[:150], y[:150])
        .score(scale * X[150:], y[150:])
        for learner in (None, od.LODML())
    )
    assert learned > plain + 0.05


def test_lodml_ignores_the_order_of_tied_rows():
    X, y = sample(200)
    X, order = X.round(), np.random.default_rng(0).permutation(200)
    assert_array_equal(od.LODML().fit(X, y).L_, od.LODML().fit(X[order], y[order]).L_)


def test_many_implicit_thresholds_free_few_terms(monkeypatch):
    sizes, solve = [], _LinearSolver._free_rows

    def recorded(self, terms):
        sizes.append(len(terms))
        return solve(self, terms)

    monkeypatch.setattr(_LinearSolver, "_free_rows", recorded)
    X, y = od.datasets.make_ordinal(2000, 5, 100, noise=0.5, random_state=0)
    model = od.MCVSVOR(constraints="implicit").fit(X[:1000], y[:1000])
    assert model.metadata()["duality_gap"] <= 1e-8 and max(sizes) < 99_000 / 10


DAYS = np.arange(90).astype("datetime64[D]")
DATES = {
    "polars": pl.DataFrame({"a": np.arange(90.0), "seen": DAYS}),
    "polars durations": pl.DataFrame({"seen": (DAYS - DAYS[0]).astype("m8[ms]")}),
    "arrow": pa.table({"seen": DAYS}),
    "numpy": DAYS[:, None],
    "objects": np.array([[1.0, day] for day in DAYS.astype("M8[ns]")], dtype=object),
    "lists": [[day] for day in DAYS],
    "categories": pd.DataFrame({"seen": pd.Categorical(DAYS.astype("M8[ns]"))}),
}


@pytest.mark.parametrize("X", DATES.values(), ids=DATES)
def test_dates_are_refused_in_any_container(X, data):
    with pytest.raises(ValueError, match=r"Column ('seen'|\d).*dates.*TableEncoder"):
        od.MCVSVOR().fit(X, data[1])


@each(LEARNERS)
def test_transform_without_x_keeps_the_index(cls, data):
    X, y = as_frame(*data)
    model = quick(cls).set_output(transform="pandas").fit(X, y)
    assert_array_equal(model.transform().index, X.index)


@pytest.mark.parametrize("params", [{"penalty": "L1"}, {"weights": "Kernel"}])
def test_a_bad_parameter_set_after_the_fit_is_refused(params, data):
    with pytest.raises(ValueError, match=f"^{next(iter(params))} must"):
        od.OrdinalKNN().fit(*data).set_params(**params).predict(data[0])


def test_pydmls_names_for_a_start(data):
    X, y = data
    for name, start in (("euclidean", X), ("scale", X / np.ptp(X, axis=0))):
        model = od.CMOML(initial_transform=name, max_iter=0).fit(X, y)
        assert model.metadata()["initial_objective"] == od.count_chains(start, y)
        assert quick(od.KCMOML, initial_transform=name).fit(X, y).L_.shape == (4, 90)
    assert_allclose(
        pdist(od.CMOML(initial_transform="euclidean", max_iter=0).fit_transform(X, y)),
        pdist(X),
    )


@each([od.OrdinalKNN, od.OrdinalMetricEnsemble])
def test_pydmls_learners_nest_anywhere(cls, dml, data):
    X, y = data
    piped = quick(cls, dml_algorithm=make_pipeline(StandardScaler(), dml.LDA()))
    assert "Pipeline" in repr(piped)
    assert (
        cross_val_score(piped, *as_frame(X, y), cv=2, error_score="raise").min() > 0.7
    )
    on_kernel = quick(cls, dml_algorithm=dml.KDA(kernel="precomputed"))
    assert cross_val_score(on_kernel, X @ X.T, y, cv=2, error_score="raise").min() > 0.4
    frozen = FrozenEstimator(make_pipeline(StandardScaler(), dml.LDA()).fit(X, y))
    assert quick(cls, dml_algorithm=frozen).fit(X, y).score(X, y) > 0.7


@pytest.mark.parametrize("period", [2, 3, 5, 10])
def test_a_probe_falls_in_with_no_period(period):
    shares = np.bincount(subsample_rows(6000, 200) % period) / 200
    assert np.abs(shares * period - 1).max() < 0.3


def test_outliers_do_not_depend_on_the_order_of_the_rows():
    rng = np.random.default_rng(0)
    visits = np.where(np.arange(1600) % 2, rng.uniform(50, 100, 1600), rng.random(1600))
    X = np.c_[visits, rng.lognormal(0, 2, 1600)]
    low, high = inlier_range(X)
    assert high[0] == visits.max() and high[1] < X[:, 1].max()
    for order in (np.argsort(X[:, 1]), rng.permutation(1600)):
        np.testing.assert_array_equal(inlier_range(X[order]), (low, high))
