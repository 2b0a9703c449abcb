import numpy as np
from dml import PCA, tune_knn


def test_equal_cases_score_equally():
    X, y = np.random.default_rng(0).random((60, 2)), np.arange(60) % 2
    keeps_both_axes = {"thres": np.linspace(0.9, 0.99, 10)}
    assert tune_knn(PCA, X, y, 3, {}, keeps_both_axes)[0]["SCORE"].nunique() == 1
