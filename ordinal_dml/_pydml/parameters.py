"""Make pydml's estimators clone, print and take ``set_params`` as scikit-learn's do.

They keep their arguments under other names, and derive further settings from them.
"""

import functools
import inspect
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from .wrapping import Function

# Where the learners keep the matrix or the name that they start from.
_STARTS = ("M0_", "L0_", "initial_")


def reveal_parameters(cls: Any) -> None:
    """Let a class remember its arguments, and be set up again from changed ones.

    A fitted learner keeps its fit, and takes up new arguments when it is fitted again.
    """
    original, signature = cls.__init__, inspect.signature(cls.__init__)
    original_fit = cls.fit
    extras = [n for n, p in signature.parameters.items() if p.kind is p.VAR_KEYWORD]

    @functools.wraps(original)
    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        call = signature.bind(self, *args, **kwargs)
        call.apply_defaults()
        original(self, *args, **kwargs)
        _, *names = (name for name in call.arguments if name not in extras)
        self._arguments = {name: call.arguments[name] for name in names}
        for name in extras:
            self._arguments |= call.arguments[name]

    def get_params(self: Any, deep: bool = True) -> dict[str, Any]:
        if type(self).__init__ is not __init__:  # a subclass with arguments of its own
            return BaseEstimator.get_params(self, deep)
        return dict(self._arguments)

    def set_params(self: Any, **params: Any) -> Any:
        if type(self).__init__ is not __init__:
            return BaseEstimator.set_params(self, **params)
        if not extras and (unknown := params.keys() - self._arguments.keys()):
            raise ValueError(
                f"Invalid parameter {min(unknown)!r} for estimator {self!r}. Valid "
                f"parameters are: {sorted(self._arguments)}."
            )
        if hasattr(self, "_has_new_arguments"):
            self._arguments, self._has_new_arguments = self._arguments | params, True
        else:
            __init__(self, **self._arguments | params)
        return self

    @functools.wraps(original_fit)
    def fit(self: Any, *args: Any, **kwargs: Any) -> Any:
        if getattr(self, "_has_new_arguments", False):
            __init__(self, **self._arguments)
        self._has_new_arguments = False
        original_fit(self, *args, **kwargs)
        return self  # some of pydml's return None

    cls.__init__, cls.fit = __init__, fit
    cls.get_params, cls.set_params = get_params, set_params


def tag_precomputed_kernel(host: Function) -> Function:
    """Tell cross-validation to split a precomputed kernel by rows and by columns."""

    @functools.wraps(host)
    def __sklearn_tags__(self: Any) -> Tags:
        tags = host(self)
        kernel = getattr(self, "_arguments", {}).get("kernel")
        kernel = kernel or getattr(self, "kernel_", None)
        tags.input_tags.pairwise = kernel == "precomputed"
        return tags

    return __sklearn_tags__


class _StartingMatrix(np.ndarray):
    """A matrix that equals no name, as NumPy's arrays once did not."""

    def __eq__(self, other: object) -> Any:
        return False if isinstance(other, str) else super().__eq__(other)


def start_from_a_matrix(fit: Function) -> Function:
    """Fix ``start == "euclidean"`` on a matrix, and keep the matrix intact."""

    @functools.wraps(fit)
    def repaired(self: Any, *args: Any, **kwargs: Any) -> Any:
        state = vars(self)
        given = {name: state[name] for name in _STARTS if np.ndim(state.get(name))}
        for name, matrix in given.items():
            state[name] = np.array(matrix, dtype=float).view(_StartingMatrix)
        try:
            return fit(self, *args, **kwargs)
        finally:
            derived = {k: v for k, v in state.items() if type(v) is _StartingMatrix}
            state |= {k: np.asarray(v)[()] for k, v in derived.items()} | given

    return repaired
