from itertools import combinations

import numpy as np
import pytest
from dml import CMOML, KCMOML, kNN
from dml.dml_algorithm import DML_Algorithm

X = np.random.default_rng(0).standard_normal((200, 6))
y = np.digitize(X[:, 0] - X[:, 1], [-1, 0, 1])


@pytest.mark.parametrize("cls", [CMOML, KCMOML])
def test_the_reported_count_equals_enumeration(cls):
    learner = cls(chain_size=3, neighborhood_size=8, random_state=0).fit(X, y)
    Z, total = learner.transform(), 0
    for point, own in zip(Z, y):
        for chain in combinations(y[np.argsort(((Z - point) ** 2).sum(axis=1))[:8]], 3):
            steps = np.diff([own, *chain])
            total += bool((steps >= 0).all() or (steps <= 0).all())
    assert learner.metadata()["final_objective"] == total


@pytest.mark.parametrize("cls", [CMOML, KCMOML])
def test_it_improves_nearest_neighbors(cls):
    learner = cls(random_state=0).fit(X[:120], y[:120])
    assert isinstance(learner, DML_Algorithm)
    knn = kNN(7, learner).fit(X[:120], y[:120])
    assert knn.score(X[120:], y[120:]) > knn.score_orig(X[120:], y[120:])
