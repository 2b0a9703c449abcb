"""Copy, seed, fit and apply other people's estimators inside ours."""

import copy
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array, get_tags
from sklearn.utils.validation import has_fit_parameter

from .._stats.sampling import subsample_rows
from .._utils.typing import Array, Data
from .features import as_real, with_names
from .labels import Labels, carried_order, check_label_order, positions_in
from .metadata import fit_with
from .pipelines import children, final_estimator, first_attribute
from .training import TrainingSet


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


def declared_order(estimator: Any) -> Data:
    """Return the ``label_order`` of an estimator or of one of its parts, if any."""
    return first_attribute(estimator, "label_order")


def reads_label_order(estimator: Any) -> bool:
    """Tell whether it must get the labels themselves, and not their codes."""
    return hasattr(estimator, "label_order") or declared_order(estimator) is not None


def ends_in_ours(estimator: Any) -> bool:
    """Tell whether a pipeline or a search ends in an estimator that reads orders."""
    return hasattr(final_estimator(estimator), "label_order")


def nested_order(y: Data, own: Data, nested: Data) -> Data:
    """Adopt a nested estimator's order if there is no other; refuse a clash."""
    if nested is None:
        return own
    own = carried_order(y) if own is None else own
    if own is None:
        return nested
    places = positions_in(check_label_order(own), check_label_order(nested))
    if (np.diff(places[places >= 0]) < 0).any():
        raise ValueError(
            f"The label order {list(own)} contradicts the nested estimator's, "
            f"{list(nested)}."
        )
    return own


def keeps_order(labels: Labels) -> bool:
    """Tell whether sorting these labels, as others will, gives their order."""
    order = labels.order
    is_plain = order.dtype.kind in "biuU" or all(type(v) is str for v in order.tolist())
    is_whole = order.dtype.kind == "f" and (order == order.round()).all()
    return bool((is_plain or is_whole) and (order[:-1] < order[1:]).all())


def target_for(transformer: Any, labels: Labels) -> Data:
    """Return y for a learner or an encoder: the user's own, if they are numbers."""
    if reads_label_order(transformer) or ends_in_ours(transformer):
        return labels.categorical()
    if labels.order.dtype.kind in "iuf" and keeps_order(labels):
        return labels.order[labels.codes]
    recode_class_weights(transformer, labels)
    return labels.codes.copy()


def recode_class_weights(estimator: Any, labels: Labels) -> None:
    """Make each ``class_weight`` of an estimator that will get codes name the codes."""
    if isinstance(estimator, FrozenEstimator) or hides_parameters(estimator):
        return
    code_of = {label: code for code, label in enumerate(labels.order.tolist())}
    for name, value in getattr(estimator, "get_params", dict)().items():
        is_weights = name.endswith("class_weight") and isinstance(value, dict)
        if is_weights and value.keys() <= set(labels.scale.tolist()):
            recoded = {code_of[k]: v for k, v in value.items() if k in code_of}
            estimator.set_params(**{name: recoded})


def fit_nested(learner: Any, training: TrainingSet) -> None:
    """Fit a learner so that it sees the labels' order, and names if it can use them."""
    X = training.X.copy()  # it may work in place
    y = target_for(learner, training.labels)
    weights, groups = training.weights, training.groups
    if weights is not None:
        weights = training.relative_weights
        # A learner that takes no weights must still not see the absent rows.
        if not takes_kernel_matrix(learner):
            X, y, weights = (each[training.weighted_rows] for each in (X, y, weights))
            groups = None if groups is None else groups[training.weighted_rows]
    X = X if is_pydmls(learner) else with_names(X, training.names)
    fit_with(learner, X, y, weights, groups)


def fit_apart(learner: Any, training: TrainingSet, rng: np.random.Generator) -> None:
    """Fit a learner so that it cannot just find each row's own group.

    One that takes groups gets them. Any other gets only a few rows of each group.
    """
    if has_fit_parameter(final_estimator(learner), "groups"):
        if training.groups is None:  # or it would look for copies again
            training = replace(training, groups=np.arange(len(training)))
    elif training.groups is not None and not takes_kernel_matrix(learner):
        rows = training.apart(rng)
        training = training.take(rows)
    fit_nested(learner, training)


def embed_with(learner: Any, names: Array | None, X: Array) -> Array:
    """Transform by a nested learner, if any, whose output must be real and finite."""
    if learner is None:
        return X
    if type(learner).__module__.startswith("ordinal_dml.") and hasattr(learner, "L_"):
        return learner._embed(X)  # ours need not check the rows a second time
    Z = learner.transform(
        with_names(X.copy(), names if hasattr(learner, "feature_names_in_") else None)
    )
    return check_array(
        as_real(Z), dtype=np.float64, order="C", input_name="the learner's output"
    )


def linear_map_of(learner: Any, X: Array, Z: Array) -> Array | float | None:
    """Return the matrix that takes differences in X to those in Z; 1 for no learner."""
    if learner is None:
        return 1.0
    if hasattr(learner, "kernel_"):
        return None
    L = as_real(
        learner.transformer()
        if hasattr(learner, "transformer")
        else getattr(learner, "components_", None)
    )
    if np.shape(L) != (Z.shape[1], X.shape[1]):
        return None
    subsample = subsample_rows(len(X), 100)
    expected = Z[subsample] - Z[0]
    error = np.abs((X[subsample] - X[0]) @ np.transpose(L) - expected).max()
    return np.asarray(L) if error <= 1e-6 * np.abs(expected).max() else None
