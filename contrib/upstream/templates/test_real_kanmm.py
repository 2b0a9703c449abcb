import numpy as np
from dml import KANMM
from sklearn.datasets import load_iris


def test_the_output_is_real():
    X, y = load_iris(return_X_y=True)
    assert np.isrealobj(KANMM().fit(X[::2], y[::2]).transform(X))
