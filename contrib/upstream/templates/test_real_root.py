import numpy as np
import pytest
from dml.dml_utils import SDProject, metric_to_linear


@pytest.mark.parametrize("shift", [0, 1])
def test_a_metric_with_repeated_eigenvalues_is_factored_exactly(shift):
    for seed in range(10):
        A = np.random.default_rng(seed).standard_normal((2, 12))
        M = A.T @ A + shift * np.eye(12)
        L = metric_to_linear(M)
        assert np.isrealobj(L)
        np.testing.assert_allclose(L.T @ L, M, atol=1e-10)


def test_a_projection_drops_only_the_negative_eigenvalues():
    axes = np.linalg.qr(np.random.default_rng(0).standard_normal((12, 12)))[0]
    values = np.r_[-2, 3, np.ones(10)]
    found = SDProject(axes * values @ axes.T)
    np.testing.assert_allclose(found, axes * values.clip(0) @ axes.T, atol=1e-10)
