from itertools import combinations

import numpy as np
import pytest
from dml import CMOML, KCMOML, kNN
from dml.dml_algorithm import DML_Algorithm
from dml.ordinal.chains import count_chains
from dml.ordinal.datasets import make_ordinal

X, y = make_ordinal(120, 6, 4, n_informative=2, random_state=0)


def test_the_count_equals_enumeration():
    total = 0
    for point, own in zip(X, y, strict=True):
        labels = y[np.argsort(((X - point) ** 2).sum(axis=1))[:8]]
        for chain in combinations(labels, 3):
            steps = np.diff([own, *chain])
            total += bool((steps >= 0).all() or (steps <= 0).all())
    assert count_chains(X, y, 3, 8) == total


@pytest.mark.parametrize("cls", [CMOML, KCMOML])
def test_it_improves_nearest_neighbors(cls):
    learner = cls(random_state=0).fit(X[:80], y[:80])
    assert isinstance(learner, DML_Algorithm)
    assert learner.metadata()["final_objective"] == count_chains(
        learner.transform(), y[:80]
    )
    knn = kNN(7, learner).fit(X[:80], y[:80])
    assert knn.score(X[80:], y[80:]) > knn.score_orig(X[80:], y[80:])
