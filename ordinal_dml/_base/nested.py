"""Hold another learner as a parameter, even one of pydml's, which cannot be cloned."""

import copy
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_array

from .._data.features import with_names
from .._data.labels import Labels
from .._utils.linalg import spaced_rows
from .._utils.typing import Array
from .estimator import OrdinalEstimator


def hides_parameters(learner: Any) -> bool:
    """Tell whether it stores its parameters under other names, as pydml's do."""
    if isinstance(learner, FrozenEstimator):
        return hides_parameters(learner.estimator)
    if not isinstance(learner, BaseEstimator):
        return False
    try:
        params = learner.get_params(deep=False)
        type(learner)(**params).get_params(deep=False)
    except AttributeError:
        return True
    return any(getattr(value, "__self__", None) is learner for value in params.values())


class OpaqueLearner:
    """How such a learner appears in ``get_params``, so that nothing looks inside."""

    def __init__(self, learner: Any):
        self.learner = learner

    def __repr__(self) -> str:
        return f"{type(self.learner).__name__}(...)"

    def __eq__(self, other: object) -> bool:
        return self.learner is unwrapped(other)

    def __hash__(self) -> int:
        return id(self.learner)


def unwrapped(value: Any) -> Any:
    """Return the learner behind an OpaqueLearner, and anything else as it is."""
    return value.learner if isinstance(value, OpaqueLearner) else value


def fresh_copy(learner: Any) -> Any:
    """Clone the learner if it allows that, else copy it."""
    if isinstance(learner, FrozenEstimator):
        return learner
    return (
        copy.deepcopy(learner)
        if hides_parameters(learner)
        else clone(learner, safe=False)
    )


def seed_nested(learner: Any, seed: int) -> None:
    """Set every ``random_state`` that the learner reveals, also inside a pipeline."""
    if isinstance(learner, FrozenEstimator) or hides_parameters(learner):
        return
    if hasattr(learner, "set_params"):
        names = [name for name in learner.get_params() if name.endswith("random_state")]
        learner.set_params(**dict.fromkeys(names, seed))


def _reads_label_order(learner: Any) -> bool:
    steps = (step for _, step in getattr(learner, "steps", []))
    return isinstance(learner, OrdinalEstimator) or any(
        getattr(step, "label_order", None) is not None for step in steps
    )


def fit_nested(learner: Any, X: Array, labels: Labels, names: Array | None) -> None:
    """Fit a learner so that it sees the labels' order, and names if it can use them."""
    X = X.copy()  # a foreign learner may work in place
    y = labels.categorical() if _reads_label_order(learner) else labels.codes.copy()
    learner.fit(X if hides_parameters(learner) else with_names(X, names), y)


def embed_with(learner: Any, X: Array, names: Array | None) -> Array:
    """Transform by a nested learner, whose output must be real and finite."""
    Z = learner.transform(
        with_names(X.copy(), names if hasattr(learner, "feature_names_in_") else None)
    )
    return check_array(
        Z, dtype=np.float64, order="C", input_name="the learner's output"
    )


def linear_map_of(learner: Any, X: Array, Z: Array) -> Array | None:
    """Return the learner's matrix, if it takes differences in X to those in Z."""
    if hasattr(learner, "kernel_"):
        return None
    L: Any = (
        learner.transformer()
        if hasattr(learner, "transformer")
        else getattr(learner, "components_", None)
    )
    if np.shape(L) != (Z.shape[1], X.shape[1]):
        return None
    probe = spaced_rows(len(X), 100)
    expected = Z[probe] - Z[0]
    error = np.abs((X[probe] - X[0]) @ np.transpose(L) - expected).max()
    return np.asarray(L) if error <= 1e-6 * np.abs(expected).max() else None


class NestedLearnerMixin:
    """Keeps ``get_params``, ``clone`` and ``repr`` working around a nested learner."""

    # Parameters whose learner is used as fitted, so a clone must not reset it.
    _fitted_parameters: ClassVar[tuple[str, ...]] = ()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters of this estimator.

        Parameters
        ----------
        deep : bool, default=True
            Whether to include those of a nested learner that reveals them.

        Returns
        -------
        dict
            Parameter names mapped to their values.
        """
        params = super().get_params(deep=False)  # type: ignore[misc]
        for name, value in list(params.items()):
            if hides_parameters(value):
                params[name] = OpaqueLearner(value)
            elif deep and hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{k}": v for k, v in value.get_params().items()}
        return params

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, unwrapped(value))

    def __sklearn_clone__(self) -> Any:
        held = {
            name: unwrapped(value)
            for name, value in self.get_params(deep=False).items()
            if isinstance(value, OpaqueLearner) or name in self._fitted_parameters
        }
        if not held:
            return super().__sklearn_clone__()  # type: ignore[misc]
        shell = copy.copy(self)
        vars(shell).update(dict.fromkeys(held))
        twin = super(NestedLearnerMixin, shell).__sklearn_clone__()  # type: ignore[misc]
        vars(twin).update(copy.deepcopy(held))
        return twin
