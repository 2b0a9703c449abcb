"""A setting that is ignored, or that turns the scaling off, says so."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import minmax_scale, scale
from support import ESTIMATORS, each, quick, warnings_of

import ordinal_dml as od

X, y = od.datasets.make_ordinal(120, 4, 3, random_state=0)
MIXED = pd.DataFrame(X * [1, 0.05, 1, 300], columns=["a", "rate", "b", "income"])


@pytest.mark.parametrize(
    "cls, name, value",
    [
        (od.CMOML, "solver", "de"),
        (od.KCMOML, "solver", "de"),
        (od.KCMOML, "gamma", 0.5),
        (od.KCMOML, "kernel", "poly"),
        (od.MCVSVOR, "rho", 2.0),
        (od.KMCVSVOR, "rho", 2.0),
        (od.KMCVSVOR, "kernel", "linear"),
        (od.LODML, "alpha", 0.1),
        (od.KODML, "alpha", 0.1),
    ],
)
def test_mixed_units_are_named_where_a_setting_keeps_them(cls, name, value):
    fit = quick(cls, **{name: value}).fit
    (said,) = (each for each in warnings_of(fit, MIXED, y) if "Scaler" in each)
    assert f"{name}={value!r}" in said and "'rate'" in said and "'income'" in said
    with_rare_flag = np.c_[MIXED, np.arange(120) == 0, np.ones(120)]
    for scaled in scale(with_rare_flag), minmax_scale(with_rare_flag):
        assert "Scaler" not in str(warnings_of(fit, scaled, y))


@pytest.mark.parametrize("kernel", ["chi2", "precomputed", np.dot])
def test_a_kernel_that_must_not_be_standardised_gets_no_advice_to(kernel):
    rows = np.abs(MIXED.to_numpy())
    rows = rows @ rows.T if kernel == "precomputed" else rows
    assert not warnings_of(quick(od.KCMOML, kernel=kernel).fit, rows, y)


@each(ESTIMATORS)
def test_the_defaults_warn_of_nothing(cls):
    assert not warnings_of(cls().fit, MIXED, y)


@pytest.mark.parametrize(
    "model, ignored, cause",
    [
        (od.MCVSVOR(30, rho=1.0, shrinkage=0.2), "shrinkage", "rho"),
        (od.KMCVSVOR(30, rho=1.0, shrinkage=0.2), "shrinkage", "rho"),
        (od.MCVSVOR(num_dims=1, residual_weight=1), "residual_weight", "num_dims"),
        (od.KMCVSVOR(n_landmarks=20, cache_size=9), "cache_size", "n_landmarks"),
        (od.KMCVSVOR(kernel_params={"gamma": 2}), "kernel_params", "kernel='auto'"),
        (od.KMCVSVOR(kernel="rbf", degree=2), "degree", "kernel='rbf'"),
        (quick(od.KODML, kernel="linear", gamma=2), "gamma", "kernel='linear'"),
        (quick(od.KCMOML, kernel="laplacian", coef0=0), "coef0", "laplacian"),
        (quick(od.KCMOML, kernel=np.dot, gamma=2), "gamma", "function"),
        (od.CMOML(max_iter=0, popsize=8), "popsize", "max_iter"),
        (od.CMOML(max_iter=0, callback=print), "callback", "max_iter"),
        (
            od.OrdinalMetricEnsemble(
                2, FrozenEstimator(od.LODML().fit(X, y)), max_features=2
            ),
            "max_features",
            "frozen",
        ),
        (
            od.ConformalOrdinalClassifier(
                FrozenEstimator(od.MCVSVOR().fit(-X, 2 - y)), cv=3
            ),
            "cv",
            "frozen",
        ),
    ],
)
def test_an_ignored_argument_is_named_with_its_cause(model, ignored, cause):
    (said,) = warnings_of(model.fit, X, y)
    assert said.startswith(f"{ignored} has no effect") and cause in said


def test_sizes_given_to_fit_replace_the_constructors_with_a_warning():
    (said,) = warnings_of(quick(od.CMOML, neighborhood_size=9).fit, X, y, [12] * 120)
    assert "neighborhood_size has no effect" in said


def test_a_matrix_as_the_start_leaves_the_kernel_learned():
    first = quick(od.KCMOML).fit(MIXED, y)
    again = od.KCMOML(initial_transform=first.L_, max_iter=0).fit(MIXED, y)
    new = MIXED + MIXED.std() / 2
    assert_allclose(pdist(again.transform(new)), pdist(first.transform(new)), 1e-6)
