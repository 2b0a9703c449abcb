import json
import math
import pickle

import numpy as np
import pytest
from oracles import chain_counts, chains_by_enumeration, chains_by_recursion
from scipy.stats import ortho_group
from support import DATA

from ordinal_dml import count_chains
from ordinal_dml._search._finder import vector_paths
from ordinal_dml._utils.threads import thread_team
from ordinal_dml.cmoml._counter import ChainCounter

CASES = json.loads((DATA / "chain_cases.json").read_text("utf-8"))


@pytest.fixture(params=vector_paths(), autouse=True)
def vector_path(request, monkeypatch):
    monkeypatch.setenv("ORDINAL_DML_SIMD", request.param)


def counts(X, y, *sizes, **options):
    return count_chains(X, y, *sizes, per_sample=True, **options).tolist()


def lattice(seed, n_rows=120, n_columns=3, n_classes=4):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 4, (n_rows, n_columns)).astype(float)
    return X, rng.permutation(n_rows) % n_classes


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_enumerated_cases(case):
    arguments = [case[key] for key in ("X", "y", "chain_size", "neighborhood_size")]
    assert counts(*arguments) == case["per_sample"]
    assert count_chains(*arguments) == case["total"]


@pytest.mark.parametrize("seed", range(4))
def test_lattices_match_enumeration(seed):
    X, y = lattice(seed, 40, 1 + seed)
    expected = chain_counts(X, y, 3, 9, chains_by_enumeration)
    assert counts(X, y, 3, 9) == expected
    assert chain_counts(X, y, 3, 9, chains_by_recursion) == expected


@pytest.mark.parametrize("seed", range(3))
def test_rounding_breaks_no_tie(seed):
    X, y = lattice(seed)
    expected = chain_counts(X, y, 7, 20)
    rotated = X @ ortho_group.rvs(3, random_state=seed)
    for copy in (rotated, X / 3 + 0.1, rotated + 1000, X * 1e-30, rotated * 1e30):
        assert counts(copy, y) == expected


def test_row_order_does_not_matter():
    X, y = lattice(0, 500)
    order = np.random.default_rng(0).permutation(len(X))
    assert counts(X[order], y[order]) == np.take(counts(X, y), order).tolist()


@pytest.mark.parametrize("n_jobs", [2, 3, -1])
def test_any_thread_count(n_jobs):
    X, y = lattice(1, 700, 6)
    assert counts(X, y, n_jobs=n_jobs) == counts(X, y)


@pytest.mark.parametrize("shape", [(3000, 2), (2500, 9), (900, 40), (30, 200)])
def test_continuous_data(shape):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape) * rng.lognormal(size=shape[1])
    y = np.digitize(X[:, 0] / X[:, 0].std() + rng.normal(0, 0.3, len(X)), [-1, 0, 1])
    rows = range(0, len(X), len(X) // 30)
    assert np.take(counts(X, y), rows).tolist() == chain_counts(X, y, 7, 20, rows=rows)


def test_gaps_that_float32_cannot_see():
    X, y = lattice(2)
    X += np.random.default_rng(0).normal(0, 1e-7, X.shape)
    X[0] = 1e5
    assert counts(X, y, 4, 12) == chain_counts(X, y, 4, 12)


def test_many_classes():
    X, y = lattice(3, 300, 4, n_classes=150)
    assert counts(X, y, 3, 15) == chain_counts(X, y, 3, 15)


@pytest.mark.parametrize(("length", "size"), [(3, 65), (7, 100), (2, 140), (12, 30)])
def test_large_neighborhoods(length, size):
    X, y = lattice(4, 150)
    rows = range(0, 150, 15)
    found = np.take(counts(X, y, length, size), rows).tolist()
    assert found == chain_counts(X, y, length, size, rows=rows)


def test_one_size_per_sample():
    X, y = lattice(5)
    sizes = np.random.default_rng(0).integers(1, 30, len(X))
    assert counts(X, y, 4, sizes) == chain_counts(X, y, 4, sizes)


def test_duplicates_can_push_a_sample_out_of_its_own_neighborhood():
    X, y = np.zeros((300, 2)), np.arange(300) % 3
    assert counts(X, y) == [math.comb(20, 7)] * 300


def two_far_classes(size):
    return np.r_[np.arange(size), 1e4 + np.arange(size)][:, None], np.repeat(
        [0, 1], size
    )


def test_counts_are_exact_up_to_63_bits():
    X, y = two_far_classes(66)
    assert 2**62 < math.comb(66, 33) < 2**63
    assert counts(X, y, 33, 66) == [math.comb(66, 33)] * 132
    total = count_chains(X, y, 33, 66)
    assert isinstance(total, float)
    assert total == pytest.approx(132 * math.comb(66, 33), rel=1e-12)


@pytest.mark.parametrize("size", [67, 68, 200])
def test_counts_past_63_bits_become_floats(size):
    found = count_chains(*two_far_classes(size), size // 2, size, per_sample=True)
    assert found.dtype == float
    np.testing.assert_allclose(found, float(math.comb(size, size // 2)), rtol=1e-12)


def test_a_generation_counts_like_its_maps_one_by_one():
    X, y = lattice(6, 600, 4)
    maps = np.random.default_rng(0).uniform(-1, 1, (5, 3, 4))
    counter, each = ChainCounter(X, y, 7, 20), [counts(X @ L.T, y) for L in maps]
    for step in (7, 2, 50):  # later generations reuse the trees
        anchors = np.arange(0, 600, step)
        with thread_team(2):
            totals = counter.totals(maps, anchors)
        assert totals.tolist() == [np.take(row, anchors).sum() for row in each]
        counter = pickle.loads(pickle.dumps(counter)) if step == 2 else counter


def test_a_map_that_overflows_is_refused():
    X, y = lattice(0)
    maps = np.full((2, 1, X.shape[1]), 1e300)
    with thread_team(1), pytest.raises(ValueError, match="overflows"):
        ChainCounter(X * 1e20, y, 7, 20).totals(maps)


def test_an_unknown_vector_path_is_refused(monkeypatch):
    monkeypatch.setenv("ORDINAL_DML_SIMD", "abacus")
    with pytest.raises(ValueError, match=r"abacus.*portable"):
        count_chains(*lattice(0))


@pytest.mark.parametrize("sizes", [0, 2.5, [3, 4], "wide", np.nan])
def test_bad_sizes_are_refused(sizes):
    with pytest.raises(ValueError, match="neighborhood_size"):
        count_chains(*lattice(0), 3, sizes)
