"""Declarative parameter checks, with one message form."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .messages import warn_caller
from .typing import Seed


@dataclass(frozen=True)
class Rule:
    """A set of allowed values and its description; ``|`` joins two."""

    description: str
    allows: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.description} or {other.description}",
            lambda value: self.allows(value) or other.allows(value),
        )


def _is(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def integer(lowest: int) -> Rule:
    """Allow integers from ``lowest`` up."""
    return Rule(f"an integer >= {lowest}", lambda v: _is(v, Integral) and v >= lowest)


def real(low: float, high: float = math.inf, closed: str = "") -> Rule:
    """Allow an interval, closed on the "left", the "right", "both" or neither side."""
    left, right = closed in ("left", "both"), closed in ("right", "both")
    return Rule(
        f"a number in {'[' if left else '('}{low}, {high}{']' if right else ')'}",
        lambda v: (
            _is(v, Real)
            and (low < v < high or (left and v == low) or (right and v == high))
        ),
    )


def one_of(*options: str) -> Rule:
    """Allow these strings."""
    return Rule(
        " or ".join(map(repr, options)), lambda v: isinstance(v, str) and v in options
    )


def having(description: str, *methods: str) -> Rule:
    """Allow instances with these methods."""
    return Rule(
        description,
        lambda v: not isinstance(v, type) and all(hasattr(v, name) for name in methods),
    )


NONE = Rule("None", lambda v: v is None)
CALLABLE = Rule("a callable", callable)
MAPPING = Rule("a dict", lambda v: isinstance(v, Mapping))
MATRIX = Rule("a matrix", lambda v: hasattr(v, "shape") or isinstance(v, list | tuple))
LEARNER = having("a learner with fit and transform", "fit", "transform")
N_JOBS = Rule("a non-zero integer", lambda v: _is(v, Integral) and v != 0) | NONE
NUM_DIMS = (
    integer(1)
    | Rule("a fraction in (0, 1)", lambda v: _is(v, Real) and 0 < v < 1)
    | NONE
)
RANDOM_STATE = (
    integer(0)
    | Rule("a RandomState", lambda v: isinstance(v, np.random.RandomState))
    | NONE
)
BOOL = Rule("a bool", lambda v: isinstance(v, Integral | np.bool_))
RUN_RULES = {"n_jobs": N_JOBS, "random_state": RANDOM_STATE, "verbose": BOOL}


def check_value(name: str, value: Any, rule: Rule) -> None:
    """Raise a ValueError that names the parameter, what it allows and what it got."""
    if not rule.allows(value):
        raise ValueError(f"{name} must be {rule.description}; got {value!r}.")


def warn_if_ignored(estimator: Any, *names: str, beside: str) -> None:
    """Warn of each of these parameters that is set, but has no effect beside another.

    ``beside`` describes that other setting.
    """
    defaults = inspect.signature(type(estimator).__init__).parameters
    for name in names:
        value = getattr(estimator, name, None)
        if name in defaults and not _is_default(value, defaults[name].default):
            warn_caller(f"{name} has no effect with {beside}.", UserWarning)


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (np.isscalar(value) and bool(value == default))


def seeded_generator(random_state: Seed) -> np.random.Generator:
    """Derive a Generator from scikit-learn's kind of seed."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        random_state = check_random_state(random_state).randint(2**31 - 1)
    return np.random.default_rng(random_state)


def as_list(value: Any) -> list[Any]:
    """Read an argument that may be one item, or several."""
    is_one = isinstance(value, str) or not isinstance(value, Iterable)
    return [value] if is_one else list(value)
