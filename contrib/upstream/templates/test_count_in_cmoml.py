import numpy as np
import pandas as pd
import pytest
from dml import CMOML

X = np.random.default_rng(0).random((70, 3))
y = np.random.default_rng(1).integers(4, size=70)


# The counts of the Python code that the compiled count replaces.
@pytest.mark.parametrize(
    ("rows", "expected"), [(X, 395869), ((3 * X).round(), 390218), (X[y], 769888)]
)
def test_the_objective_is_unchanged_also_on_ties_and_copies(rows, expected):
    assert CMOML._compute_L_objective(np.eye(3), rows, y, 3, 50) == -expected


def test_text_labels_are_learned_in_their_declared_order():
    ranks = (3 * X[:, 0]).astype(int)
    words = pd.Categorical.from_codes(ranks, ["low", "medium", "high"], ordered=True)
    learner = CMOML(n_dims=1, neighborhood_size=10, n_jobs=1).fit(X, words)
    plain = -CMOML._compute_L_objective(np.eye(3), X, ranks, 3, 10)
    assert learner.final_objective_ > learner.initial_objective_ == plain
