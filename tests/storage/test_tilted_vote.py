import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ordinal_dml._storage.legacy.votes import STIFFNESS, tilted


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
