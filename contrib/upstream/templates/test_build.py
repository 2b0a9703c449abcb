import dml
from sklearn.datasets import load_iris


def test_nca_runs_on_current_numpy():
    X, y = load_iris(return_X_y=True)
    assert dml.NCA(num_dims=2, max_iter=1).fit(X, y).transform(X).shape == (150, 2)
