"""Generated input. `make sanitize` runs these on a checked build."""

import os
import warnings
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import chain_counts, svor_objective, svor_penalty
from sklearn.exceptions import ConvergenceWarning
from support import CLASSIFIERS, LEARNERS, output, quick

import ordinal_dml as od
from ordinal_dml._search._finder import vector_paths
from ordinal_dml._stats.scaling import standardise


@st.composite
def problems(draw, most_rows=60):
    """Draw awkward features, and ranks from 0 that hold at least two classes."""
    n_rows, n_columns = draw(st.integers(2, most_rows)), draw(st.integers(1, 20))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    levels = draw(st.sampled_from([1, 2, 3, 10, 10**6]))
    X = rng.integers(0, levels, (n_rows, n_columns)) * 2.0 ** draw(st.integers(-30, 30))
    if draw(st.booleans()):
        X = X[rng.integers(0, n_rows // 2, n_rows)]
    y = np.arange(n_rows) % draw(st.integers(2, 12))
    if draw(st.booleans()):
        return X[np.argsort(X[:, 0])], np.sort(y)
    return X, y


@given(
    problems(), st.integers(1, 9), st.integers(1, 70), st.sampled_from(vector_paths())
)
def test_the_count_follows_its_definition(problem, length, size, path):
    with mock.patch.dict(os.environ, ORDINAL_DML_SIMD=path):
        found = od.count_chains(*problem, length, size, per_sample=True)
    assert found.tolist() == chain_counts(*problem, length, size)


@given(problems(1500), st.integers(1, 12), st.integers(1, 150), st.integers(1, 3))
def test_all_vector_paths_agree(problem, length, size, n_jobs):
    totals = set()
    for path in vector_paths():
        with mock.patch.dict(os.environ, ORDINAL_DML_SIMD=path):
            totals.add(od.count_chains(*problem, length, size, n_jobs=n_jobs))
    assert totals == {od.count_chains(*problem, length, size)}


@given(problems(), st.sampled_from(LEARNERS))
def test_every_learner_gives_a_finite_metric(problem, cls):
    model = quick(cls).fit(*problem)
    assert np.isfinite(output(model, problem[0])).all()
    assert np.isfinite(list(model.metadata().values())).all()
    values = np.linalg.eigvalsh(model.metric())
    assert values[0] >= -1e-9 * values[-1]


@given(problems(), st.sampled_from(CLASSIFIERS))
def test_every_classifier_gives_a_distribution(problem, cls):
    X, y = problem
    if cls is od.OrdinalCaseClassifier and not np.ptp(X, axis=0).any():
        with pytest.raises(ValueError, match="no usable column"):
            quick(cls).fit(X, y)
        return
    model = quick(cls).fit(X, y)
    probabilities = model.predict_proba(2 * X)
    assert probabilities.min() >= 0
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert set(model.predict(2 * X)) <= set(y)


@given(problems(1200), st.sampled_from(["explicit", "implicit"]), st.floats(1e-3, 30))
def test_the_linear_solver_closes_its_gap(problem, constraints, C):
    X, y = problem
    model = od.MCVSVOR(C, shrinkage=0.5, constraints=constraints)
    assert model.fit(X, y).metadata()["duality_gap"] <= 1e-8
    assert (np.diff(model.thresholds_) >= 0).all()
    # A collapsed optimum would give way to another problem's.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ordinal_dml.mcvsvor._steps.has_collapsed", lambda *_: False)
        assert model.fit(X, y).metadata()["duality_gap"] <= 1e-8
    weights = np.ones(len(y))
    # It is the problem on standardised columns, whose outliers are pulled in.
    X, origin, factors = standardise(X)
    A = svor_penalty(X, y, weights, 0.5)
    if np.ptp(X[y == 0], axis=0).any():
        coefficients = model.coef_ / np.where(factors > 0, factors, 1)
        thresholds = model.thresholds_ - origin @ model.coef_
        reached = svor_objective(
            coefficients, thresholds, X, y, A, C * weights, constraints
        )
        assert reached == pytest.approx(model.metadata()["final_objective"], rel=1e-6)


@given(problems(300), st.sampled_from(["explicit", "implicit"]), st.floats(1e-4, 1))
def test_the_cache_size_leaves_the_optimum_alone(problem, constraints, cache_size):
    with warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning)
        objectives = [
            od.KMCVSVOR(constraints=constraints, cache_size=size)
            .fit(*problem)
            .metadata()["final_objective"]
            for size in (cache_size, 100)
        ]
    assert objectives[0] == pytest.approx(objectives[1], rel=2e-3)


@given(
    problems(), st.integers(1, 12), st.sampled_from(["uniform", "distance", "kernel"])
)
def test_votes_ignore_row_order(problem, k, weights):
    X, y = problem
    order = np.random.default_rng(0).permutation(len(X))
    first = od.OrdinalKNN(k, weights=weights).fit(X, y)
    second = od.OrdinalKNN(k, weights=weights).fit(X[order], y[order])
    np.testing.assert_allclose(
        first.predict_proba(X), second.predict_proba(X), atol=1e-12
    )
    np.testing.assert_array_equal(first.predict()[order], second.predict())
