import numpy as np
from dml import NCA, tune_knn


def test_equal_cases_score_equally():
    X, y = np.random.default_rng(0).random((60, 2)), np.arange(60) % 2
    results = tune_knn(NCA, X, y, 3, {"max_iter": 0}, {"tol": [1, 2, 3, 4]})[0]
    assert results["SCORE"].nunique() == 1
