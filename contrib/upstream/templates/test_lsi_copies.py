import numpy as np
from dml import LSI
from sklearn.datasets import load_iris


def test_the_metric_is_finite():
    X, y = (values[::5] for values in load_iris(return_X_y=True))
    X[-1] = X[0]
    assert np.isfinite(LSI(supervised=True, max_iter=5).fit(X, y).metric()).all()
