import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import triplet_rows, triplets
from sklearn.metrics.pairwise import rbf_kernel

from ordinal_dml import KODML, LODML
from ordinal_dml.datasets import make_ordinal
from ordinal_dml.odml._descent import HingeLoss, find_neighbors

X, y = make_ordinal(40, 3, 4, random_state=0)


def mean_hinge(rows, M):
    return np.maximum(1 + rows @ M.ravel(), 0).mean()


def optimum(points, found, alpha):
    M = cp.Variable((points.shape[1],) * 2, PSD=True)
    hinges = cp.pos(1 + triplet_rows(points, found) @ cp.vec(M, order="C"))
    objective = alpha * cp.trace(M) + cp.sum(hinges) / len(found)
    return cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)


@pytest.mark.parametrize(("k", "v"), [(3, 6), (50, 50)])
def test_the_subgradient_matches_finite_differences(k, v):
    L = np.random.default_rng(0).standard_normal((3, 3))
    rows, M = triplet_rows(X, triplets(X, y, k, v)), L.T @ L
    listed = find_neighbors(X, y, k, v), y, np.ones(40)
    hinge = HingeLoss(X - X.mean(axis=0), *listed)
    *_, found = map(hinge.at, [L[:1], 1.001 * L, L])  # each updates the one before
    assert hinge.n_triplets == len(rows)
    assert found[0] == pytest.approx(mean_hinge(rows, M))
    steps = 1e-7 * np.eye(9).reshape(9, 3, 3)
    slopes = [(mean_hinge(rows, M + s) - mean_hinge(rows, M - s)) / 2e-7 for s in steps]
    assert_allclose(found[1].ravel(), slopes, atol=1e-6)


@pytest.mark.parametrize(
    ("scale", "alpha"), [(1, 0.01), (1, 0.1), (0.2, 0.01), (100, 0.01)]
)
def test_lodml_reaches_a_conic_solvers_optimum(scale, alpha):
    points = scale * X
    found = triplets(points, y, 3, 6)
    model = LODML(3, 6, alpha).fit(points, y)
    M = model.metric()
    reached = alpha * np.trace(M) + mean_hinge(triplet_rows(points, found), M)
    assert model.metadata()["final_objective"] == pytest.approx(reached)
    assert reached == pytest.approx(optimum(X, found, alpha / scale**2), rel=1e-3)


def test_kodml_reaches_a_conic_solvers_optimum():
    K = rbf_kernel(X[:16], gamma=0.3)
    found = triplets(K, y[:16], 2, 4)
    M = KODML(2, 4, 0.01, gamma=0.3, num_dims=16).fit(X[:16], y[:16]).metric()
    reached = 0.01 * np.trace(M @ K) + mean_hinge(triplet_rows(K, found), M)
    assert reached == pytest.approx(
        optimum(np.linalg.cholesky(K), found, 0.01), rel=1e-2
    )


@pytest.mark.parametrize("cls", [LODML, KODML])
def test_the_default_ends_sooner_and_near_the_optimum(cls):
    X, y = make_ordinal(200, 5, random_state=0)
    default, patient = cls().fit(X, y), cls(tol=0).fit(X, y)
    assert default.n_iter_ < patient.n_iter_ / 2
    assert default.metadata()["final_objective"] == pytest.approx(
        patient.metadata()["final_objective"], abs=0.01
    )


def test_a_crushing_penalty_still_leaves_a_metric():
    model = LODML(alpha=1e6).fit(X, y)
    assert np.ptp(model.transform()[:, 0]) > 0


def test_num_dims_keeps_the_widest_directions():
    assert_allclose(LODML(num_dims=1).fit(X, y).L_, LODML().fit(X, y).L_[:1])
