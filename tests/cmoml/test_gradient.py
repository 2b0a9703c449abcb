import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ordinal_dml import chain_gradient, count_chains
from ordinal_dml._search._finder import vector_paths
from ordinal_dml._utils.threads import thread_team
from ordinal_dml.cmoml._counter import ChainCounter
from ordinal_dml.datasets import make_ordinal


def small_problem(seed, n_columns=3):
    """Odd seeds lie on a grid, with ties and copies."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(24, n_columns))
    return X.round() if seed % 2 else X, rng.permutation(np.arange(24) % 4), rng


def assert_same_gradient(found, expected):
    assert np.abs(expected).max() > 0
    assert_allclose(found, expected, atol=1e-9 * np.abs(expected).max())


@pytest.mark.parametrize("path", vector_paths())
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("length", "size"), [(2, 5), (3, 8), (5, 9), (3, 3), (2, 24)])
def test_the_gains_agree_with_enumeration(path, seed, length, size, monkeypatch):
    monkeypatch.setenv("ORDINAL_DML_SIMD", path)
    X, y, _ = small_problem(seed)
    expected = oracles.chain_gradient(X, y, length, size)
    assert_same_gradient(chain_gradient(X, y, length, size), expected)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_columns", [2, 150])
def test_weights_and_a_size_for_each_row(seed, n_columns):
    X, y, rng = small_problem(seed, n_columns)
    sizes, weights = rng.integers(1, 10, len(X)), rng.random(len(X))
    L = rng.normal(size=(n_columns, n_columns)).round()
    with thread_team(1):
        total, found = ChainCounter(X, y, 3, sizes, weights).gradient(L)
    assert total == pytest.approx(weights @ oracles.chain_counts(X @ L.T, y, 3, sizes))
    expected = oracles.chain_gradient(X @ L.T, y, 3, sizes, weights)
    assert_same_gradient(found, expected.T @ X)


def test_the_default_sizes_agree_with_recursion():
    X, y = make_ordinal(40, 3, 6, random_state=0)
    expected = oracles.chain_gradient(X, y, 7, 20, count=oracles.chains_by_recursion)
    assert_same_gradient(chain_gradient(X, y), expected)


@pytest.mark.parametrize(("length", "size"), [(16, 36), (30, 34), (15, 32)])
def test_counts_on_both_sides_of_31_bits(length, size):
    X = np.random.default_rng(0).normal(size=(size + 5, 2))
    y = np.r_[np.ones(size + 2, int), 0, 2, 2]
    sizes = np.r_[size, size, np.ones(size + 3, int)]
    expected = oracles.chain_gradient(
        X, y, length, sizes, count=oracles.chains_by_recursion
    )
    assert_same_gradient(chain_gradient(X, y, length, sizes), expected)


def test_following_it_gains_chains():
    X, y = make_ordinal(300, 3, random_state=0)
    moved = X.copy()
    for _ in range(10):
        step = chain_gradient(moved, y)
        moved += 0.05 * step / np.sqrt((step**2).mean())
    assert count_chains(moved, y) > 1.5 * count_chains(X, y)


def test_it_follows_the_order_the_scale_and_no_thread_count():
    X, y = make_ordinal(1500, 3, random_state=0)
    X, order = X.round(), np.random.default_rng(0).permutation(len(X))
    expected = chain_gradient(X, y)
    assert_array_equal(chain_gradient(X, y, n_jobs=2), expected)
    assert_same_gradient(chain_gradient(X[order], y[order]), expected[order])
    for factor in (2.0**-600, 2.0**200):
        assert_same_gradient(chain_gradient(X * factor, y) * factor, expected)


def test_it_reads_its_arguments_as_the_count_does():
    X, y = make_ordinal(60, 2, 3, random_state=0)
    words = ["low", "medium", "high"]
    found = chain_gradient(X.tolist(), np.take(words, y), label_order=words)
    assert_array_equal(found, chain_gradient(X, y))
    assert chain_gradient(X, y, 3, "radius").any()
    assert not chain_gradient(X, y, chain_size=1).any()
    with pytest.raises(ValueError, match="NaN"):
        chain_gradient(X * np.nan, y)
