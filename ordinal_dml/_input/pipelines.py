"""The one walk through pipelines, searches and other estimators that hold others."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .._utils.typing import Data
from .features import with_names

Step = Callable[[Data], Data]


def is_search(estimator: Any) -> bool:
    """Tell a search over parameters."""
    return hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions")


def children(estimator: Any, *, fitted: bool = False) -> list[Any]:
    """List those that it hands y to as it is or, if ``fitted``, all that it holds."""
    if isinstance(estimator, FrozenEstimator):
        return [estimator.estimator]
    if hasattr(estimator, "steps"):
        return [step for _, step in estimator.steps]
    if fitted and hasattr(estimator, "calibrated_classifiers_"):
        return [each.estimator for each in estimator.calibrated_classifiers_]
    if fitted:
        names = ["best_estimator_", "dml_algorithm_", "estimator_", "estimator"]
    else:
        names = ["estimator" if is_search(estimator) else "dml_algorithm"]
    held = (getattr(estimator, name, None) for name in names)
    return [each for each in held if each is not None][:1]


def held_estimators(estimator: Any) -> list[Any]:
    """List every estimator among its parameters, a search's candidates included."""

    def within(value: Any) -> list[Any]:
        if isinstance(value, dict | list | tuple):
            items = value.values() if isinstance(value, dict) else value
            return [each for item in items for each in within(item)]
        return [value] if hasattr(value, "fit") and not isinstance(value, type) else []

    return within([v for k, v in vars(estimator).items() if "_" not in (k[0], k[-1])])


def walk(
    estimator: Any, parts_of: Callable[[Any], list[Any]] = children
) -> Iterator[Any]:
    """Yield an estimator and then all within it, a pipeline's last step first."""
    yield estimator
    for part in reversed(parts_of(estimator)):
        yield from walk(part, parts_of)


def first_attribute(estimator: Any, name: str, *, fitted: bool = False) -> Any:
    """Return the first value of this name on the walk that is not None."""
    parts = walk(estimator, partial(children, fitted=fitted))
    values = (getattr(part, name, None) for part in parts)
    return next((value for value in values if value is not None), None)


def final_estimator(estimator: Any) -> Any:
    """Return the estimator that a pipeline or a search ends in."""
    while isinstance(estimator, Pipeline) or is_search(estimator):
        estimator = children(estimator)[-1]
    return estimator


def unwrap(model: Any) -> list[Any]:
    """List a fitted model's wrappers, outermost first, then the part that predicts."""
    return list(
        walk(
            model,
            lambda part: (
                children(part, fitted=True)[-1:] if _only_forwards(part) else []
            ),
        )
    )


def locate(model: Any, name: str) -> tuple[Any, list[Step]] | None:
    """Find the fitted part with this attribute, and the steps from X to its input."""
    if hasattr(model, name) and not _only_forwards(model):
        return model, []
    held = children(model, fitted=True)
    if not (_only_forwards(model) or hasattr(model, "dml_algorithm_")):
        held = []  # bagging and the like hold parts that answer for themselves alone
    for position, child in reversed(list(enumerate(held))):
        if found := locate(child, name):
            return found[0], _steps_to(model, child, position) + found[1]
    return None


def _only_forwards(model: Any) -> bool:
    return (
        isinstance(model, FrozenEstimator | Pipeline)
        or is_search(model)
        or hasattr(model, "predict_interval")
    )


def _steps_to(model: Any, child: Any, position: int) -> list[Step]:
    if isinstance(model, Pipeline):
        return [model[:position].transform] if position else []
    if _only_forwards(model):
        return []
    names = getattr(child, "feature_names_in_", None)
    return [lambda X: with_names(model._read_samples(X), names)]
