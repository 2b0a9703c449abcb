"""Resolve ``num_dims`` into the number of rows of a map."""

import numpy as np

from .._kernels.kernel import Kernel
from .._stats.sampling import subsample_rows
from .._stats.scaling import standardise
from .._utils.typing import Array

# A precomputed kernel has a column per row, which would make a map far too tall.
_PRECOMPUTED_DIMS = 16


def linear_dims(
    num_dims: float | None, X: Array, weights: Array, *, scaled: bool
) -> int:
    """Resolve a count, a share of the variance of the rows with weight, or None."""
    if num_dims is None:
        return X.shape[1]
    if num_dims >= 1:
        return min(int(num_dims), X.shape[1])
    X, weights = X[weights > 0], weights[weights > 0]
    X = (standardise(X, weights).values if scaled else X)[subsample_rows(len(X))]
    held = np.cumsum(np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2)
    return int(np.searchsorted(held, num_dims * held[-1])) + 1


def kernel_dims(
    num_dims: float | None, X: Array, weights: Array, kernel: Kernel | None
) -> int:
    """Resolve ``num_dims``, which with a kernel may exceed the columns of X."""
    n_rows, n_columns = X.shape
    if num_dims is None:
        is_precomputed = kernel is not None and kernel.name == "precomputed"
        most = _PRECOMPUTED_DIMS if is_precomputed else n_columns
        return max(min(n_columns, most), 2)
    if num_dims >= 1:
        return min(int(num_dims), max(n_rows, n_columns))
    return linear_dims(num_dims, X, weights, scaled=kernel is None)
