import numpy as np
import pytest
from dml import KMCVSVOR, MCVSVOR
from numpy.testing import assert_allclose
from sklearn.svm import SVC

POINTS = [[0, 0], [1, 2], [3, 1], [2, 0], [2, 3], [4, 1], [5, 4], [3, 3]]
LABELS = [0, 0, 0, 1, 1, 2, 2, 2]


def test_worked_examples():
    linear = MCVSVOR(1, constraints="implicit").fit(POINTS, LABELS)
    assert_allclose(linear.coef_, [1.321355, 0.321355], atol=1e-5)
    kernel = KMCVSVOR(gamma=0.25, tol=1e-9).fit(POINTS, LABELS)
    assert_allclose(kernel.thresholds_, [-1.050612, 0.178787], atol=1e-5)


@pytest.mark.parametrize("cls", [MCVSVOR, KMCVSVOR])
@pytest.mark.parametrize("constraints", ["explicit", "implicit"])
def test_the_duality_gap_certifies_the_optimum(cls, constraints):
    X = np.random.default_rng(0).standard_normal((200, 4))
    y = np.digitize(X[:, 0] - X[:, 1] ** 2, [-2, -1, 0])
    model = cls(constraints=constraints, tol=1e-7).fit(X, y)
    assert abs(model.metadata()["duality_gap"]) <= 1e-7


def test_two_classes_give_an_svm_on_whitened_rows():
    y = np.repeat([0, 1], 50)
    X = np.random.default_rng(0).standard_normal((100, 3)) + y[:, np.newaxis]
    scatter = sum(50 * np.cov(X[y == label].T, bias=True) for label in (0, 1))
    root = np.linalg.cholesky(np.linalg.inv(scatter))
    svm = SVC(C=30, kernel="linear", tol=1e-9).fit(X @ root, y)
    assert_allclose(MCVSVOR(30, rho=0).fit(X, y).coef_, root @ svm.coef_[0], atol=1e-4)
