"""Choose the plane in which a classifier's regions are drawn, and predict in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .._data.features import check_features, with_names
from .._data.labels import encode_labels, positions_in
from .._utils.foreign import fresh_copy
from .._utils.typing import Array, Data
from ..neighbors import OrdinalKNN


@dataclass(frozen=True)
class Plane:
    """Two columns of a classifier's input, with the others held at their means."""

    classifier: Any
    X: Array
    columns: list[int]
    axis_names: list[str]
    scale: Array

    def predict(self, grid: Array) -> Array:
        """Return the rank predicted at each point of the plane."""
        X = np.tile(self.X.mean(axis=0), (len(grid), 1))
        X[:, self.columns] = grid
        names = getattr(self.classifier, "feature_names_in_", None)
        codes, labels = pd.factorize(
            np.asarray(self.classifier.predict(with_names(X, names)))
        )
        return positions_in(self.scale, labels)[codes]


def choose_plane(classifier: Any, X: Data, attrs: Data, scale: Array) -> Plane:
    """Take a learned plane that holds all the classifier sees, else two features."""
    values = check_features(X)
    if attrs is None and values.shape[1] > 2 and (reduced := _reduced(classifier, X)):
        return Plane(*reduced, [0, 1], ["Learned axis 1", "Learned axis 2"], scale)
    names = (
        list(X.columns) if isinstance(X, pd.DataFrame) else list(range(values.shape[1]))
    )
    attrs = names[:2] if attrs is None else list(attrs)
    if (
        len(attrs) != 2
        or attrs[0] == attrs[1]
        or not all(name in names for name in attrs)
    ):
        raise ValueError(
            f"A plane needs two different columns out of {names}; got {attrs}."
        )
    titles = [name if isinstance(name, str) else f"x{name}" for name in attrs]
    return Plane(
        classifier, values, [names.index(name) for name in attrs], titles, scale
    )


def _reduced(classifier: Any, X: Data) -> tuple[Any, Array] | None:
    """Return the final classifier and its input, if that input has two columns."""
    if isinstance(classifier, Pipeline):
        X = classifier[:-1].transform(X) if len(classifier) > 1 else X
        classifier = classifier[-1]
        if np.shape(X)[1] == 2:
            return classifier, check_features(X)
    if not isinstance(classifier, OrdinalKNN) or classifier.embedding_.shape[1] != 2:
        return None
    in_plane = OrdinalKNN(
        classifier.n_neighbors_,
        weights=classifier.weights,
        penalty=classifier.penalty,
        label_order=classifier.label_scale_,
    )
    return in_plane.fit(classifier.embedding_, classifier.y_), classifier._embed(
        check_features(X, classifier)
    )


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
