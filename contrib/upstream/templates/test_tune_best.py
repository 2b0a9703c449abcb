from dml import PCA, tune, tune_knn
from sklearn.datasets import load_iris

X, y = load_iris(return_X_y=True)
GRID = {"num_dims": [1, 3]}


def test_tune_returns_the_best_parameters():
    assert tune(PCA, X, y, {}, GRID, ["num_dims"])[1] == ({"num_dims": 3}, 3)


def test_tune_knn_returns_the_best_parameters():
    assert tune_knn(PCA, X, y, 3, {}, GRID, seed=0)[1][0] == {"num_dims": 3}
