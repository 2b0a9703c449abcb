"""Copy and seed other people's estimators, even those that cannot be cloned."""

import copy
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .parts import children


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
        return getattr(learner, "kernel_", None) == "precomputed"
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
