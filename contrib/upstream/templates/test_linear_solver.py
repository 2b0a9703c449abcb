import numpy as np
import pytest
from dml.ordinal._svor.solver.limits import Limits
from dml.ordinal._svor.solver.linear import solve_linear
from dml.ordinal._svor.solver.problem import Hinges
from numpy.testing import assert_allclose
from sklearn.svm import SVC


def sorted_rows(n_classes, size):
    y = np.repeat(np.arange(n_classes), size)
    return np.random.default_rng(0).standard_normal((len(y), 3)) + y[:, np.newaxis], y


def test_two_classes_give_libsvms_solution():
    X, y = sorted_rows(2, 100)
    hinges = Hinges(np.bincount(y), np.full(200, 0.7), explicit=True)
    solution = solve_linear(X, hinges, 1e-10, 2000, Limits())
    svm = SVC(C=0.7, kernel="linear", tol=1e-9).fit(X, y)
    assert_allclose(solution.coefficients, svm.coef_[0], atol=1e-4)
    assert_allclose(solution.thresholds, -svm.intercept_, atol=1e-4)


@pytest.mark.parametrize("explicit", [True, False])
def test_the_duality_gap_certifies_the_optimum(explicit):
    X, y = sorted_rows(5, 2000)
    hinges = Hinges(np.bincount(y), np.ones(len(y)), explicit)
    solution = solve_linear(X, hinges, 1e-8, 2000, Limits())
    assert solution.gap <= 1e-8 and (np.diff(solution.thresholds) > 0).all()
