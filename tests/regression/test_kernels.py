import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels, rbf_kernel
from sklearn.model_selection import cross_val_score
from support import KERNEL_LEARNERS, each, quick

import ordinal_dml as od

INDEFINITE = ("sigmoid", "additive_chi2")


def inverse_multiquadric(a, b, width):
    return 1 / np.sqrt(1 + ((a - b) ** 2).sum() / width)


@pytest.fixture
def positive(data):
    return data[0][:60] - data[0].min(), data[1][:60], data[0][60:] - data[0].min()


@each(KERNEL_LEARNERS)
@pytest.mark.parametrize("n_landmarks", [None, 20])
@pytest.mark.parametrize("kernel", [*sorted(kernel_metrics()), inverse_multiquadric])
def test_transform_is_the_kernel_times_the_map(cls, kernel, n_landmarks, positive, dml):
    X, y, X_new = positive
    params = {"width": 2} if callable(kernel) else None
    model = quick(cls, kernel=kernel, kernel_params=params, n_landmarks=n_landmarks)
    if cls is od.KMCVSVOR and kernel in INDEFINITE and n_landmarks is None:
        with pytest.raises(ValueError, match="n_landmarks"):
            model.fit(X, y)
        return
    model.fit(X, y)
    options = params or {"gamma": model.gamma_, "degree": 3, "coef0": 1}
    K = pairwise_kernels(X_new, model.X_, metric=kernel, filter_params=True, **options)
    Z = model.transform(X_new)
    assert_allclose(Z, K @ model.transformer().T, atol=1e-7 * np.abs(Z).max())
    by_host = dml.dml_algorithm.KernelDML_Algorithm.transform(model, X_new)
    assert_allclose(Z, by_host, atol=1e-7 * np.abs(Z).max())
    assert model.transformer().shape == (Z.shape[1], 60) and 2 <= Z.shape[1] <= 4
    assert len(model.landmark_indices_) == (n_landmarks or 60)
    assert not np.delete(model.L_, model.landmark_indices_, axis=1).any()


@pytest.mark.parametrize("n_landmarks", [None, 20])
def test_the_papers_search_covers_every_landmark(n_landmarks, positive):
    X, y, X_new = positive
    model = quick(od.KCMOML, solver="de", gamma=0.3, n_landmarks=n_landmarks).fit(X, y)
    assert model.L_.any(axis=0).sum() == (n_landmarks or 60)
    assert_allclose(
        model.transform(X_new), rbf_kernel(X_new, X, 0.3) @ model.L_.T, atol=1e-9
    )


@each(KERNEL_LEARNERS)
@pytest.mark.parametrize("n_landmarks", [None, 20])
def test_a_precomputed_kernel_gives_the_same_map(cls, n_landmarks, positive):
    X, y, X_new = positive
    options = {"num_dims": 2, "n_landmarks": n_landmarks}
    named = quick(cls, kernel="laplacian", gamma=0.2, **options).fit(X, y)
    K, K_new = (pairwise_kernels(A, X, "laplacian", gamma=0.2) for A in (X, X_new))
    given = quick(cls, kernel="precomputed", **options).fit(K, y)
    assert_allclose(given.transform(K_new), named.transform(X_new), atol=1e-6)


@each(KERNEL_LEARNERS)
def test_cross_validation_slices_a_precomputed_kernel(cls, data):
    X, y = data
    model = od.OrdinalKNN(5, quick(cls, kernel="precomputed"))
    assert cross_val_score(model, rbf_kernel(X, gamma=0.1), y, cv=3).mean() > 0.65
    with pytest.raises(ValueError, match="square"):
        model.fit(X, y)


@each(KERNEL_LEARNERS)
def test_only_the_landmarks_columns_are_evaluated(cls, positive):
    X, y, X_new = positive
    calls = []

    def counting(a, b):
        calls.append(1)
        return a @ b

    model = quick(cls, kernel=counting, n_landmarks=10).fit(X, y)
    calls.clear()
    model.transform(X_new)
    assert len(calls) == 10 * len(X_new)


@each(KERNEL_LEARNERS)
def test_the_default_gamma_follows_the_scale(cls, data):
    X, y = data
    assert quick(cls, kernel="rbf").fit(X * 32, y).gamma_ == pytest.approx(
        quick(cls, kernel="rbf").fit(X, y).gamma_ / 1024
    )
