from itertools import combinations

import numpy as np
import pandas as pd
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
        order = np.argsort(((X - point) ** 2).sum(axis=1), kind="stable")
        for chain in combinations(y[order[:8]], 3):
            steps = np.diff([own, *chain])
            total += bool((steps >= 0).all() or (steps <= 0).all())
    assert count_chains(X, y, 3, 8) == total


def test_words_count_in_their_declared_order_or_not_at_all():
    X, ranks = np.random.default_rng(0).random((40, 2)), np.arange(40) % 3
    words = pd.Categorical.from_codes(ranks, ["low", "medium", "high"], ordered=True)
    assert count_chains(X, pd.Series(words)) == count_chains(X, ranks)
    with pytest.raises(ValueError, match="order"):
        count_chains(X, list(words))
