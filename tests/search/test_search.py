"""The neighbour search, against brute force."""

import tracemalloc
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import chain_counts, nearest_rows
from support import CLASSIFIERS, each, quick

import ordinal_dml as od
from ordinal_dml._search._finder import vector_paths


@pytest.fixture(params=vector_paths())
def vector_path(request, monkeypatch):
    monkeypatch.setenv("ORDINAL_DML_SIMD", request.param)


def awkward(kind, n_columns, n_rows=700):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns))
    if kind == "unix time":
        X[:, 0] = 1.4e9 + 365 * 86400.0 * rng.integers(0, 10, n_rows)
    elif kind == "nanoseconds":
        X[:, 0] = 1.7e18 + 86400e9 * rng.integers(0, 10, n_rows)
    elif kind == "sentinels":
        X[rng.random(X.shape) < 0.3 / n_columns] = 99999999
    elif kind == "lattice":
        X = rng.integers(0, 3, X.shape).astype(float)
    elif kind == "copies":
        X = np.eye(n_columns)[rng.integers(0, 3, n_rows)]
        X[-40::2] = 0.0  # equally far from all
    elif kind == "constant column":
        X[:-40, 1] = 7.0
    elif kind == "far queries":
        X[-40:] *= 10.0 ** rng.integers(0, 40, (40, 1))
    return X, rng.integers(0, 4, n_rows)


@cache
def brute_force(kind, n_columns, k):
    """The distances and rows nearest to the 40 queries, and to 40 rows left out."""
    X, y = awkward(kind, n_columns)
    X, y, queries = X[:-40], y[:-40], X[-40:]
    found = [nearest_rows(X, y, query, k) for query in queries]
    found += [nearest_rows(X, y, X[i], k, i) for i in range(40)]
    return np.array([each[0] for each in found]), np.array([each[1] for each in found])


KINDS = ["plain", "unix time", "nanoseconds", "sentinels", "lattice", "copies"]


@pytest.mark.parametrize("kind", [*KINDS, "constant column", "far queries"])
@pytest.mark.parametrize("n_columns", [3, 17, 90, 140])
@pytest.mark.parametrize("k", [1, 20])
def test_rows_and_distances_equal_brute_force(kind, n_columns, k, vector_path):
    X, y = awkward(kind, n_columns)
    model = od.OrdinalKNN(k).fit(X[:-40], y[:-40])
    new, own = model.kneighbors(X[-40:]), model.kneighbors()
    distances, rows = brute_force(kind, n_columns, k)
    assert_allclose(np.r_[new[0], own[0][:40]], distances, rtol=1e-6)
    assert np.r_[new[1], own[1][:40]].tolist() == rows.tolist()


def test_wide_rows_are_found_across_the_blocks_of_a_product():
    X, y = awkward("plain", 140, n_rows=2100)
    found = od.OrdinalKNN(20).fit(X, y).kneighbors(X[:600], return_distance=False)
    for i in range(0, 600, 15):
        assert found[i].tolist() == nearest_rows(X, y, X[i], 20, None)[1]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_columns", [17, 90, 140])
def test_the_count_is_exact_on_the_same_data(kind, n_columns, vector_path):
    X, y = awkward(kind, n_columns)
    rows = range(0, len(X), 25)
    found = od.count_chains(X, y, 3, 12, per_sample=True)[rows]
    assert found.tolist() == chain_counts(X, y, 3, 12, rows=rows)


@pytest.mark.parametrize("size", range(1, 60))
def test_a_tie_of_any_size_is_dealt_by_golden_section(size):
    X, y = np.r_[np.zeros(size), 1][:, None], np.r_[np.arange(size) % 3, 3]
    rows = od.OrdinalKNN(size).fit(X, y).kneighbors([[0]])[1]
    assert rows[0].tolist() == nearest_rows(X, y, [0], size)[1]


@pytest.mark.parametrize("kind", KINDS)
def test_neither_row_order_nor_batch_nor_threads_matter(kind):
    X, y = awkward(kind, 17, 1500)
    order = np.random.default_rng(0).permutation(900)
    expected = od.OrdinalKNN().fit(X[:900], y[:900]).predict_proba(X[900:])
    model = od.OrdinalKNN(n_jobs=2).fit(X[order], y[order])
    assert_array_equal(model.predict_proba(X[900:]), expected)
    assert_array_equal(model.predict_proba(X[905:906]), expected[5:6])


@each(CLASSIFIERS)
def test_predicting_holds_little_beyond_the_samples_and_the_answer(cls):
    X, y = od.datasets.make_ordinal(200_300, 2, 3, random_state=0)
    model = quick(cls).fit(X[:300], y[:300])
    peaks = []
    for n_queries in (100_000, 200_000):
        tracemalloc.start()
        model.predict(X[-n_queries:])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[1] - peaks[0]) / 100_000 < 200
