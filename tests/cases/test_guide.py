"""The guide's parts, against finite differences, refits and a convex solver."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from ordinal_dml._kernels.score import JITTER, fit_kernel_score
from ordinal_dml._storage.legacy.tilted_vote import STIFFNESS, tilted

rng = np.random.default_rng(0)
X, WEIGHTS = rng.standard_normal((60, 3)), rng.uniform(0.2, 3, 60)
TARGET = np.sin(X[:, 0]) + X[:, 1] + 0.3 * rng.standard_normal(60)


def fitted(distance, stretch):
    return fit_kernel_score(
        X, TARGET, WEIGHTS, landmarks=X[:21], stretch=stretch, distance=distance
    )


def test_gradients_match_finite_differences():
    score, samples = fitted("euclidean", np.ones(3))[0], X[30:]
    slopes = [
        (score.predict(samples + step) - score.predict(samples - step)) / 2e-6
        for step in 1e-6 * np.eye(3)
    ]
    assert_allclose(score.gradients(samples), np.transpose(slopes), atol=1e-6)


@pytest.mark.parametrize(
    ("distance", "scipy_name"), [("euclidean", "euclidean"), ("manhattan", "cityblock")]
)
def test_the_score_and_its_left_out_values_equal_refits(distance, scipy_name):
    stretch = rng.standard_normal((3, 2))
    score, fit = fitted(distance, stretch)
    K = np.exp(-cdist(X @ stretch, X[:21] @ stretch, scipy_name) / score.width)
    design, penalty = np.c_[K, np.ones(60)], np.zeros((22, 22))
    penalty[:21, :21] = fit.penalty * (K[:21] + JITTER * np.eye(21))

    def refit(weights):
        weighted = design.T * weights
        return design @ np.linalg.solve(weighted @ design + penalty, weighted @ TARGET)

    assert_allclose(score.predict(X), refit(WEIGHTS), atol=1e-7)
    left_out = [refit(WEIGHTS * (np.arange(60) != row))[row] for row in range(60)]
    assert_allclose(fit.left_out, left_out, atol=1e-7)


@pytest.mark.parametrize("target", [0.3, 0.62, 0.79, 0.9, -0.2])
def test_the_tilt_is_the_nearest_vote_with_that_mean(target):
    shares, scores = np.array([0.1, 0.6, 0.0, 0.3, 0.0]), np.linspace(0.2, 1, 5)
    held = shares > 0
    vote = cp.Variable(held.sum())
    miss = cp.square(scores[held] @ vote - target) / 2
    objective = STIFFNESS * cp.sum(cp.rel_entr(vote, shares[held])) + miss
    cp.Problem(cp.Minimize(100 * objective), [cp.sum(vote) == 1]).solve(cp.CLARABEL)
    found = tilted(shares[np.newaxis], scores, np.array([target]))[0]
    assert_allclose(found[held], vote.value, atol=1e-4)
    assert not found[~held].any()
