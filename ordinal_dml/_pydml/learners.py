"""Repairs to pydml's own learners.

Its modules are compiled, but they look up their global names at run time. So a name
that today's libraries broke is given back its old behaviour, in that module alone.
"""

import functools
import math
from typing import Any

import numpy as np
import scipy.linalg

from .._utils.typing import Array
from .wrapping import Function


def _scalar(value: Any) -> Any:
    return np.asarray(value).item()


class _TakesSingleElements(np.ndarray):
    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, _scalar(value))


class NumpyForItml:
    """NumPy, as it was when a 1 x 1 matrix passed for a number."""

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    def empty(self, shape: list[float], **options: Any) -> Array:
        """Allow sizes that are floats, and cells that are set to such matrices."""
        return np.empty(list(map(int, shape)), **options).view(_TakesSingleElements)

    def min(self, values: list[Any]) -> float:
        """Allow a list that mixes numbers with such matrices."""
        return min(map(_scalar, values))


class LinalgForDmlEig:
    """The one function of ``scipy.linalg`` that DML_eig calls, by its old keyword."""

    @staticmethod
    def eigh(matrix: Array, **options: Any) -> tuple[Array, Array]:
        """Call SciPy's, with ``eigvals`` under its present name."""
        if "eigvals" in options:
            options["subset_by_index"] = options.pop("eigvals")
        return scipy.linalg.eigh(matrix, **options)


def sqrt_for_lsi(value: Any) -> float:
    """Take the root of a number, or of the 1 x 1 matrix that a gradient divides by.

    Two rows at no distance give no direction, so an infinite divisor leaves them out.
    """
    root = math.sqrt(max(_scalar(value), 0.0))
    return math.inf if np.ndim(value) and not root else root


def real_root(M: Array) -> Array:
    """Factor a metric by the symmetric solver, whose output is never complex."""
    values, vectors = np.linalg.eigh((M + M.T).real / 2)
    return (vectors * np.sqrt(values.clip(0))).T[::-1]


def nearest_metric(M: Array) -> Array:
    """Drop the negative eigenvalues, along orthogonal axes even where they tie."""
    root = real_root(np.asarray_chkfinite(M))
    return root.T @ root


def keep_map_real(fit: Function) -> Function:
    """Fix the complex map that a general eigensolver leaves.

    Its complex rows come in conjugate pairs, whose sums of parts give the same metric.
    """

    @functools.wraps(fit)
    def repaired(self: Any, *args: Any, **kwargs: Any) -> Any:
        result = fit(self, *args, **kwargs)
        self.L_ = self.L_.real + self.L_.imag
        return result

    return repaired
