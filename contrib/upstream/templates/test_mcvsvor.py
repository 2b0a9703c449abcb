import numpy as np
from dml import KMCVSVOR, MCVSVOR
from dml.ordinal.datasets import make_ordinal
from numpy.testing import assert_allclose
from sklearn.svm import SVC

POINTS = [[0, 0], [1, 2], [3, 1], [2, 0], [2, 3], [4, 1], [5, 4], [3, 3]]
LABELS = [0, 0, 0, 1, 1, 2, 2, 2]


def test_worked_examples():
    linear = MCVSVOR(1, constraints="implicit").fit(POINTS, LABELS)
    assert_allclose(linear.coef_, [1.321355, 0.321355], atol=1e-5)
    kernel = KMCVSVOR(gamma=0.25, tol=1e-9).fit(POINTS, LABELS)
    assert_allclose(kernel.thresholds_, [-1.050612, 0.178787], atol=1e-5)


def test_two_classes_give_an_svm_on_whitened_rows():
    X, y = make_ordinal(100, 3, 2, noise=0.5, random_state=0)
    scatter = sum(50 * np.cov(X[y == label].T, bias=True) for label in (0, 1))
    root = np.linalg.cholesky(np.linalg.inv(scatter))
    svm = SVC(C=30, kernel="linear", tol=1e-9).fit(X @ root, y)
    assert_allclose(MCVSVOR(30, rho=0).fit(X, y).coef_, root @ svm.coef_[0], atol=1e-4)
