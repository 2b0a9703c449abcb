"""The kernel score, against finite differences and refits."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from ordinal_dml._input.training import check_supervision
from ordinal_dml._regression.kernel import Kernel
from ordinal_dml._regression.laplace import LaplaceKernel, LearnedKernel
from ordinal_dml._regression.mapping import JITTER, KernelMap

rng = np.random.default_rng(0)
X, WEIGHTS = rng.standard_normal((60, 3)), rng.uniform(0.2, 3, 60)
WEIGHTS /= WEIGHTS.mean()
TARGET = np.sin(X[:, 0]) + X[:, 1] + 0.3 * rng.standard_normal(60)


def fitted(distance, projection):
    term = LaplaceKernel(projection, distance).with_width_for(X[:21])
    kernel, sample = (
        LearnedKernel([term], np.ones(1)),
        check_supervision(TARGET > 0, None, WEIGHTS, 60),
    )
    sample = replace(sample, X=X, residuals=TARGET)
    fit = KernelMap(Kernel(X, kernel), np.arange(21)).fit_ridge(sample)
    return kernel.term_scores(X[:21], fit)[0], fit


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
    projection = rng.standard_normal((3, 2))
    score, fit = fitted(distance, projection)
    K = np.exp(
        -cdist(X @ projection, X[:21] @ projection, scipy_name) / score.kernel.width
    )
    design, penalty = np.c_[K, np.ones(60)], np.zeros((22, 22))
    penalty[:21, :21] = fit.penalty * (K[:21] + JITTER * np.eye(21))

    def refit(weights):
        weighted = design.T * weights
        return design @ np.linalg.solve(weighted @ design + penalty, weighted @ TARGET)

    assert_allclose(score.predict(X), refit(WEIGHTS), atol=1e-7)
    left_out = [refit(WEIGHTS * (np.arange(60) != row))[row] for row in range(60)]
    assert_allclose(fit.left_out, left_out, atol=1e-7)
