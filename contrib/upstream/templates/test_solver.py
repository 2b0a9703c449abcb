import numpy as np
from dml.svor import Classes, Penalty, Settings, fit_linear
from numpy.testing import assert_allclose
from sklearn.svm import SVC


def test_two_classes_give_an_svm_on_whitened_rows():
    y = np.repeat([0, 1], 50)
    X = np.random.default_rng(0).standard_normal((100, 3)) + y[:, np.newaxis]
    scatter = sum(50 * np.cov(X[y == label].T, bias=True) for label in (0, 1))
    root = np.linalg.cholesky(np.linalg.inv(scatter))
    svm = SVC(C=30, kernel="linear", tol=1e-9).fit(X @ root, y)
    settings = Settings(Penalty(30, 0.5, 0), True, 1e-8, None, 0.2, 3)
    model = fit_linear(X, Classes(np.bincount(y), np.ones(100)), settings)
    assert_allclose(model.coefficients, root @ svm.coef_[0], atol=1e-4)
