import numpy as np
from dml import CMOML
from scipy.spatial.distance import cdist


def test_the_objective_equals_the_count_in_python():
    rng = np.random.default_rng(0)
    X, y, L = rng.random((70, 3)), rng.integers(4, size=70), rng.random((2, 3))
    distances = cdist(X @ L.T, X @ L.T)
    expected = sum(
        CMOML._count_ordered_chains(i, distances, y, 3, 50, CMOML.numOfIncSubseqOfSizeK)
        for i in range(70)
    )
    assert CMOML._compute_L_objective(L, X, y, 3, 50) == -expected


def test_a_fit_gains_chains():
    X = np.random.default_rng(0).random((60, 2))
    learner = CMOML(neighborhood_size=10, n_jobs=1).fit(X, (3 * X[:, 0]).astype(int))
    assert learner.final_objective_ > learner.initial_objective_


def test_half_steps_count_as_their_ranks():
    X = np.random.default_rng(0).random((60, 2))
    y = (3 * X[:, 0]).astype(int)
    counts = [CMOML._compute_L_objective(np.eye(2), X, v, 3, 10) for v in (y, y / 2)]
    assert counts[0] == counts[1]
