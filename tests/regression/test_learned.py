"""The learned kernel, against SciPy's distances, pydml's base and known truths."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss
from support import KERNEL_LEARNERS, each, quick

import ordinal_dml as od
from ordinal_dml._input.training import check_supervision
from ordinal_dml._regression.learning import learn_kernel


def classes(score):
    return np.searchsorted(np.quantile(score, [0.25, 0.5, 0.75]), score)


def error(cls, X, y, n_rows):
    model = quick(cls) if cls is od.KMCVSVOR else od.OrdinalKNN(7, quick(cls))
    predicted = model.fit(X[:n_rows], y[:n_rows]).predict(X[n_rows:])
    return np.abs(predicted - y[n_rows:]).mean()


def test_it_is_positive_definite_and_blind_to_the_order_of_the_rows(data):
    X, y = data

    def kernel(rows):
        training = check_supervision(y[rows], None, None, 90).with_columns(X[rows])
        return learn_kernel(training).name.against(X)(X)

    K = kernel(slice(None))
    assert np.linalg.eigvalsh(K)[0] > 0 and K.diagonal() == pytest.approx(1)
    assert_allclose(kernel(slice(None, None, -1)), K)


@each(KERNEL_LEARNERS)
@pytest.mark.parametrize("n_landmarks", [None, 30])
def test_pydmls_own_code_evaluates_it_also_after_storing(cls, n_landmarks, dml, data):
    from dml.dml_algorithm import KernelDML_Algorithm as Base

    X, y = data
    model = quick(cls, n_landmarks=n_landmarks).fit(X, y, sample_weight=1 + y)
    new = 1.5 * X[:6]
    K = Base._get_kernel(pickle.loads(pickle.dumps(model)), new, model.X_)
    assert_allclose(K @ model.transformer().T, model.transform(new), atol=1e-8)


@each(KERNEL_LEARNERS)
def test_three_telling_columns_are_found_among_two_hundred(cls):
    X = np.random.default_rng(0).normal(size=(520, 200))
    assert error(cls, X, classes(X[:, 0] + X[:, 1] - X[:, 2]), 120) < 0.35


def test_wide_noise_is_not_fitted():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 200)), rng.integers(0, 3, 600)
    model = od.KMCVSVOR().fit(X[:100], y[:100])
    assert model.score(X[:100], y[:100]) < 0.6
    assert model.predict_proba(X[100:]).max(axis=1).mean() < 0.45


def test_columns_that_matter_only_together_are_kept():
    X = np.random.default_rng(0).uniform(-1, 1, size=(800, 6))
    assert error(od.KMCVSVOR, X, classes(X[:, 0] * X[:, 1]), 400) < 0.25


def test_noisier_labels_get_a_lower_cost():
    clean, noisy = (
        od.KMCVSVOR().fit(*od.datasets.make_ordinal(400, 4, 4, noise=n, random_state=0))
        for n in (0.05, 2.0)
    )
    assert noisy.C_ < clean.C_ / 3
    assert od.KMCVSVOR(kernel="rbf").fit(clean.X_, clean.y_).C_ == 0.3


def test_probabilities_are_no_surer_than_new_rows_bear_out():
    X, y = od.datasets.make_ordinal(3300, 8, 4, noise=1.0, random_state=0)
    proba = od.KMCVSVOR().fit(X[:300], y[:300]).predict_proba(X[300:])
    accuracy = (proba.argmax(axis=1) == y[300:]).mean()
    assert proba.max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)


def test_values_beyond_all_rows_hold_the_ends():
    X = np.random.default_rng(0).normal(size=(300, 2))
    model = od.KMCVSVOR().fit(X, classes(X.sum(axis=1)))
    assert model.predict([[1e6, 1e6], [-50, -50]]).tolist() == [3, 0]


@pytest.mark.parametrize(("n_rows", "n_columns", "noise"), [(300, 8, 0.1), (80, 40, 1)])
@pytest.mark.parametrize("cls", [od.MCVSVOR, od.KMCVSVOR])
def test_probabilities_beat_the_class_frequencies(cls, n_rows, n_columns, noise):
    X, y = od.datasets.make_ordinal(3000, n_columns, 4, noise=noise, random_state=0)
    proba = cls().fit(X[:n_rows], y[:n_rows]).predict_proba(X[n_rows:])
    assert log_loss(y[n_rows:], proba) < np.log(4) * (0.5 if noise < 1 else 1.05)
