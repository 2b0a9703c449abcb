"""Get weights and groups to all that take them, within someone else's estimator."""

from typing import Any

from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing
from sklearn.utils.validation import has_fit_parameter

from .._utils.messages import warn_caller
from .._utils.typing import Array, Data
from .pipelines import final_estimator, held_estimators, is_search, walk


def fit_with(
    estimator: Any,
    X: Data,
    y: Data,
    weights: Array | None,
    groups: Array | None = None,
    *,
    method: str = "fit",
) -> Any:
    """Fit a copy of ours, with weights and groups for each part that is willing."""
    fit = getattr(estimator, method)
    if any(hasattr(part, "stack_method") for part in _parts(estimator)):
        groups = None  # a stack would force them on its final estimator
    given = {"sample_weight": weights, "groups": groups}
    given = {name: values for name, values in given.items() if values is not None}
    if not given:
        return fit(X, y)
    if _can_be_routed(estimator):
        with config_context(enable_metadata_routing=True):
            _request(estimator, list(given))
            wanted = get_routing_for_object(estimator).consumes("fit", given)
            return fit(X, y, **{name: given[name] for name in wanted})
    # Routing does not see other libraries' estimators, nor do all of its own route.
    arguments = {a: given[name] for name in given for a in _arguments(estimator, name)}
    with config_context(enable_metadata_routing=False):
        return fit(X, y, **arguments)


def warn_of_lost_weights(estimator: Any, consequence: str) -> None:
    """Name the predictors within an estimator that weights cannot reach."""
    last = final_estimator(estimator)
    if _can_be_routed(estimator):
        parts = _predictors(estimator)
    else:
        parts = [] if _arguments(last, "sample_weight") else [last]
    lacking = [
        type(p).__name__ for p in parts if not has_fit_parameter(p, "sample_weight")
    ]
    if lacking:
        names = " and ".join(sorted(set(lacking)))
        warn_caller(f"{names} takes no sample_weight, so {consequence}.", UserWarning)


def _held(estimator: Any) -> list[Any]:
    """List the parts that its fit reaches; ours see to their own."""
    if type(estimator).__module__.startswith("ordinal_dml"):
        return []
    return [p for p in held_estimators(estimator) if not isinstance(p, FrozenEstimator)]


def _parts(estimator: Any) -> list[Any]:
    return (
        [] if isinstance(estimator, FrozenEstimator) else list(walk(estimator, _held))
    )


def _predictors(estimator: Any) -> list[Any]:
    leaves = (part for part in _parts(estimator) if not _held(part))
    return [part for part in leaves if hasattr(part, "predict")]


def _can_be_routed(estimator: Any) -> bool:
    """Tell a meta-estimator whose every part takes part in scikit-learn's routing."""
    parts = _parts(estimator)
    is_meta = any(
        hasattr(part, "cv") or _held(part)
        for part in parts
        if not isinstance(part, Pipeline)
    )
    if not is_meta or not all(isinstance(part, BaseEstimator) for part in parts):
        return False
    if any(_held(part) and _declines(part, "sample_weight") for part in parts):
        return False  # its own parts would still get them
    # With routing on, this one fails unless its splitter asks for groups.
    if any(isinstance(p, TargetEncoder) and not hasattr(p.cv, "split") for p in parts):
        return False
    try:
        with config_context(enable_metadata_routing=True):
            get_routing_for_object(estimator)
    except NotImplementedError:
        return False
    return True


def _request(estimator: Any, names: list[str]) -> None:
    """Ask for the metadata wherever the user has neither asked for it nor declined."""
    for part in _parts(estimator):
        for method in ("fit", "score"):
            if not hasattr(part, f"set_{method}_request"):  # it only routes
                continue
            stated = getattr(BaseEstimator.get_metadata_routing(part), method).requests
            if unset := [name for name in names if stated.get(name, False) is None]:
                getattr(part, f"set_{method}_request")(**dict.fromkeys(unset, True))
    if "sample_weight" not in names:
        return
    for part in reversed([p for p in _parts(estimator) if hasattr(p, "scoring")]):
        if _scores_without_weights(part):
            named = part.scoring not in (None, "warn")  # both mean the default score
            default = "accuracy" if is_classifier(part) else "r2"
            part.scoring = _weighted(part.scoring if named else default)


def _scores_without_weights(estimator: Any) -> bool:
    """Tell whether its scorer would refuse weights, having not asked for any."""
    try:
        process_routing(estimator, "fit", sample_weight=())
    except UnsetMetadataPassedError:
        return True
    except TypeError:  # nothing in it takes weights
        return False
    return False


def _weighted(scoring: Any) -> Any:
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: _weighted(each) for name, each in scoring.items()}
    scorer = get_scorer(scoring)
    stated = getattr(get_routing_for_object(scorer), "score", None)
    if stated is not None and stated.requests.get("sample_weight", False) is None:
        return scorer.set_score_request(sample_weight=True)
    return scoring


def _arguments(estimator: Any, name: str) -> list[str]:
    """Return the arguments of ``fit`` by which metadata reaches all that take it."""
    if isinstance(estimator, FrozenEstimator) or not hasattr(estimator, "fit"):
        return []
    if isinstance(estimator, Pipeline):
        return [
            f"{step_name}__{argument}"
            for step_name, step in estimator.steps
            for argument in _arguments(step, name)
        ]
    if is_search(estimator):
        # A search keeps groups for its splitter, and passes all else on.
        inner = _arguments(estimator.estimator, name)
        return list(dict.fromkeys(inner + [name] * (name == "groups")))
    if name == "sample_weight" and hasattr(type(estimator), "named_estimators"):
        # A committee gives its weights to every member, or to none.
        return [name] * all(
            _arguments(part, name) == [name] for part in _held(estimator)
        )
    takes = has_fit_parameter(estimator, name) and not _declines(estimator, name)
    return [name] * takes


def _declines(estimator: Any, name: str) -> bool:
    if not get_config()["enable_metadata_routing"]:
        return False
    # One that also routes, if only to callbacks, hides its own request in its router.
    requests = (
        BaseEstimator.get_metadata_routing(estimator)
        if isinstance(estimator, BaseEstimator)
        else get_routing_for_object(estimator)
    )
    request = getattr(requests, "fit", None)
    return request is not None and request.requests.get(name) is False
