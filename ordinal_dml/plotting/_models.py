"""Find what a plot needs inside a pipeline, a search or another wrapper."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._input.fitted_labels import order_for_model
from .._input.labels import Labels, encode_labels
from .._input.nested import fresh_copy
from .._input.pipelines import Step, locate
from .._utils.typing import Data
from ..neighbors import OrdinalKNN

ONE_METRIC = (
    "one learned metric: a fitted learner, or a classifier that holds one. An ensemble "
    "has one for each of its estimators_, and the Euclidean distance has none"
)


def find_part(model: Any, needed: str, description: str) -> tuple[Any, Step]:
    """Return the fitted part with this attribute, and what turns X into its input."""
    check_is_fitted(model)
    if (found := locate(model, needed)) is None:
        raise ValueError(f"This plot needs {description}; got {type(model).__name__}.")
    part, steps = found

    def prepare(X: Data) -> Data:
        for step in steps if X is not None else []:
            X = step(X)
        return X

    return part, prepare


def ranked(model: Any, y: Data, label_order: Data, n_rows: int) -> Labels:
    labels = encode_labels(
        y, order_for_model(model, y) if label_order is None else label_order
    )
    if len(labels.codes) != n_rows:
        raise ValueError(f"X has {n_rows} rows and y has {len(labels.codes)}.")
    return labels


def fitted_classifier(
    model: Any, X: Data, y: Data, fitted: bool | None, label_order: Data
) -> Any:
    """Return something that predicts: the model if fitted, else a fitted copy."""
    if fitted is None:
        # pydml's learners have trailing underscores from birth, so ask for the results.
        last = model[-1] if isinstance(model, Pipeline) else model
        fitted = any(hasattr(last, name) for name in ("classes_", "X_", "trX"))
    if not hasattr(model, "predict"):
        model = OrdinalKNN(7, FrozenEstimator(model) if fitted else model)
    elif fitted:
        return getattr(model, "best_estimator_", model)
    else:
        model = fresh_copy(model)
    if label_order is not None:
        y = encode_labels(y, label_order).categorical()
    model.fit(X, y)
    return getattr(model, "best_estimator_", model)
