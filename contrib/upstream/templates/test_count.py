from itertools import combinations

import numpy as np
import pytest
from dml import count_chains


@pytest.mark.parametrize("n_features", [1, 4, 40])
@pytest.mark.parametrize("tied", [False, True])
def test_the_count_equals_enumeration(n_features, tied):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((80, n_features)), rng.integers(4, size=80)
    X = X.round() if tied else X
    total = 0
    for point, own in zip(X, y):
        order = np.lexsort((y, -abs(y - own), ((X - point) ** 2).sum(axis=1)))
        for chain in combinations(y[order[:8]], 3):
            steps = np.diff([own, *chain])
            total += bool((steps >= 0).all() or (steps <= 0).all())
    assert count_chains(X, y, 3, 8) == total
