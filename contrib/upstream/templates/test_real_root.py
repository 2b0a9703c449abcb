import numpy as np
import pytest
from dml.dml_utils import metric_to_linear


@pytest.mark.parametrize("shift", [0, 1])
def test_a_metric_with_repeated_eigenvalues_is_factored_exactly(shift):
    for seed in range(10):
        A = np.random.default_rng(seed).standard_normal((2, 12))
        M = A.T @ A + shift * np.eye(12)
        L = metric_to_linear(M)
        assert np.isrealobj(L)
        np.testing.assert_allclose(L.T @ L, M, atol=1e-10)
