import numpy as np
import pytest
import sklearn.utils
from dml import KMCVSVOR, MCVSVOR
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_predict
from sklearn.utils.estimator_checks import check_estimator

EXCUSED = {
    "check_mixin_order": "DML_Algorithm lists its parents the other way",
    "check_classifiers_train": "predict is not the most probable class",
    "check_classifiers_classes": "three words do not show their order",
}
POINTS = [[0, 0], [1, 2], [3, 1], [2, 0], [2, 3], [4, 1], [5, 4], [3, 3]]
LABELS = [0, 0, 0, 1, 1, 2, 2, 2]
X = np.random.default_rng(0).standard_normal((400, 2))
y = np.digitize((X**2).sum(axis=1), [0.8, 2.2])


def test_an_example_that_a_qp_solver_worked_out():
    model = KMCVSVOR(gamma=0.25, constraints="explicit", tol=1e-9)
    model.fit(POINTS, LABELS)
    assert_allclose(model.thresholds_, [-1.050612, 0.178787], atol=1e-5)


@pytest.mark.parametrize("constraints", ["explicit", "implicit"])
def test_it_separates_rings_and_its_first_axis_is_the_score(constraints):
    model = KMCVSVOR(constraints=constraints).fit(X[:200], y[:200])
    assert model.metadata()["duality_gap"] <= 1e-3
    assert model.score(X[200:], y[200:]) > 0.9
    assert np.corrcoef(model.transform(X[200:])[:, 0], y[200:])[0, 1] > 0.85


def test_neither_a_small_cache_nor_a_precomputed_kernel_changes_the_result():
    expected = KMCVSVOR(gamma=0.5, tol=1e-8).fit(X, y).thresholds_
    cached = KMCVSVOR(gamma=0.5, tol=1e-8, cache_size=0.1).fit(X, y)
    given = KMCVSVOR(tol=1e-8, kernel="precomputed", num_dims=2).fit(rbf_kernel(X), y)
    assert_allclose([cached.thresholds_, given.thresholds_], [expected] * 2, atol=1e-5)


def test_a_precomputed_kernel_and_other_units_give_the_same_answers():
    X = np.random.default_rng(0).standard_normal((90, 2))
    y = np.digitize(np.hypot(*X.T), [0.8, 1.5])
    named = KMCVSVOR(gamma=0.5).fit(X[:60], y[:60]).predict(X[60:])
    K = rbf_kernel(X, gamma=0.5)
    given = KMCVSVOR(kernel="precomputed").fit(K[:60, :60], y[:60])
    assert (given.predict(K[60:, :60]) == named).all()
    plain, scaled = (cross_val_predict(KMCVSVOR(), A, y) for A in (X, X * [1e-3, 1e4]))
    assert (plain == scaled).all()


@pytest.mark.skipif(
    not hasattr(sklearn.utils, "get_tags"), reason="older checks differ"
)
@pytest.mark.parametrize("cls", [MCVSVOR, KMCVSVOR])
def test_both_pass_the_estimator_checks(cls):
    results = check_estimator(
        cls(), expected_failed_checks=EXCUSED, on_fail=None, on_skip=None
    )
    failed = {
        r["check_name"]: r["exception"] for r in results if r["status"] == "failed"
    }
    assert not failed
