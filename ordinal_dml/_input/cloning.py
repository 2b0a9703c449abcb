"""Copy, seed and hold other people's estimators, even those that cannot be cloned."""

import copy
from typing import Any, ClassVar

from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .pipelines import children


def is_pydmls(learner: Any) -> bool:
    """Tell one of pydml's own learners, which take plain arrays and have no tags."""
    fit = getattr(type(learner), "fit", None)
    return getattr(fit, "__module__", "").startswith("dml.")


def hides_parameters(learner: Any) -> bool:
    """Tell whether it cannot be cloned, as pydml's cannot before ``register()``."""
    if isinstance(learner, FrozenEstimator | Pipeline):
        return any(map(hides_parameters, children(learner)))
    if not isinstance(learner, BaseEstimator):
        return False
    try:
        params = learner.get_params(deep=False)
        type(learner)(**params).get_params(deep=False)
        learner.get_params()  # those of what it holds
    except AttributeError:
        return True
    return any(getattr(v, "__self__", None) is learner for v in params.values())


def takes_kernel_matrix(learner: Any) -> bool:
    """Tell whether its X is a precomputed kernel, which splits must cut both ways."""
    if isinstance(learner, Pipeline):
        return takes_kernel_matrix(children(learner)[0])
    if not isinstance(learner, BaseEstimator):
        return False
    if is_pydmls(learner):
        # Release 0.1.0 keeps the argument as kernel_; patched, only a fit sets that.
        kernel = getattr(learner, "kernel", getattr(learner, "kernel_", None))
        return kernel == "precomputed"
    return get_tags(learner).input_tags.pairwise


def fresh_copy(learner: Any) -> Any:
    """Clone the learner if it allows that, else copy it."""
    if isinstance(learner, FrozenEstimator):
        return learner
    if hides_parameters(learner):
        return copy.deepcopy(learner)
    return clone(learner, safe=False)


def seed_nested(learner: Any, seed: int, *, overwrite: bool = True) -> None:
    """Set every ``random_state`` that the learner reveals, or only the unset ones."""
    if isinstance(learner, FrozenEstimator) or hides_parameters(learner):
        return
    if hasattr(learner, "set_params"):
        names = [
            name
            for name, value in learner.get_params().items()
            if name.endswith("random_state") and (overwrite or value is None)
        ]
        learner.set_params(**dict.fromkeys(names, seed))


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
        cloned = super(NestedLearnerMixin, shell).__sklearn_clone__()  # type: ignore[misc]
        vars(cloned).update(copy.deepcopy(held))
        return cloned
