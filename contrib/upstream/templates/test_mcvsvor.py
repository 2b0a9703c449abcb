import numpy as np
from dml import MCVSVOR, MultiDML_kNN
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.svm import SVC

POINTS = [[0, 0], [1, 2], [3, 1], [2, 0], [2, 3], [4, 1], [5, 4], [3, 3]]
LABELS = [0, 0, 0, 1, 1, 2, 2, 2]


def test_an_example_that_a_qp_solver_worked_out():
    model = MCVSVOR(C=1, constraints="implicit").fit(POINTS, LABELS)
    assert_allclose(model.coef_, [1.321355, 0.321355], atol=1e-5)


def test_two_classes_give_an_svm_on_whitened_rows():
    y = np.repeat([0, 1], 50)
    X = np.random.default_rng(0).standard_normal((100, 3)) + y[:, np.newaxis]
    scatter = sum(50 * np.cov(X[y == label].T, bias=True) for label in (0, 1))
    root = np.linalg.cholesky(np.linalg.inv(scatter))
    svm = SVC(C=30, kernel="linear", tol=1e-9).fit(X @ root, y)
    assert_allclose(
        MCVSVOR(C=30, rho=0).fit(X, y).coef_, root @ svm.coef_[0], atol=1e-4
    )


def test_it_predicts_half_steps_and_improves_on_the_euclidean_distance():
    X = np.random.default_rng(0).standard_normal((400, 8))
    ranks = np.digitize(X[:, 0] - X[:, 1], [-1, 0, 1])
    model = clone(MCVSVOR()).fit(X[:200], ranks[:200] / 2)
    assert np.mean(model.predict(X[200:]) == ranks[200:] / 2) > 0.9
    knn = MultiDML_kNN(5, MCVSVOR()).fit(X[:200], ranks[:200])
    euclidean, learned = knn.score_all(X[200:], ranks[200:])
    assert learned > euclidean + 0.15
