"""Scores for ordered labels, and scorers for scikit-learn's model selection."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array
from sklearn.utils.metadata_routing import MetadataRequest

from ._input.fitted_labels import exceedance_of, order_for_model
from ._input.frames import check_same_order
from ._input.labels import (
    carried_order,
    check_label_order,
    encode_labels,
    paired_values,
    positions_in,
)
from ._input.weights import check_weights
from ._stats.scores import (
    kappa,
    macro_error,
    mean_error,
    ordered_pairs,
    probability_errors,
)
from ._utils.typing import Array, Data

__all__ = [
    "c_index",
    "get_scorer",
    "macro_rank_mae",
    "quadratic_kappa",
    "rank_mae",
    "ranked_probability_score",
]


def _declared_order(y_true: Data, y_pred: Data, label_order: Data) -> Data:
    orders = (label_order, carried_order(y_true), carried_order(y_pred))
    return next((order for order in orders if order is not None), None)


def _paired_ranks(y_true: Data, y_pred: Data, label_order: Data) -> tuple[Array, Array]:
    """Rank both on one scale: the declared one, else that of all labels present."""
    true, predicted = paired_values(y_true, y_pred)
    if not (true.dtype.kind in "biuf" and predicted.dtype.kind in "biuf"):
        true, predicted = true.astype(object), predicted.astype(object)
    ranks = encode_labels(
        np.concatenate([true, predicted]),
        _declared_order(y_true, y_pred, label_order),
        "y_true or y_pred",
        symmetric=True,
    ).ranks
    return ranks[: len(true)], ranks[len(true) :]


def _are_scores(predicted: Array, true: Array, order: Data) -> bool:
    """Tell real scores from predicted labels, which may run against numeric order."""
    if predicted.dtype.kind not in "biuf":
        return False
    if order is None:
        return True
    known = positions_in(check_label_order(order), pd.unique(predicted)) >= 0
    # Integers beside numeric labels are labels, so that a stray one is an error.
    return not known.all() and (
        predicted.dtype.kind == "f" or true.dtype.kind not in "biuf"
    )


def _weights(sample_weight: Data, n_rows: int) -> Array:
    weights = check_weights(sample_weight, n_rows)
    return np.ones(n_rows) if weights is None else weights


def _of_ranks(
    score: Callable[..., Array], y_true: Data, y_pred: Data, order: Data, weights: Data
) -> float:
    check_same_order(y_true=y_true, sample_weight=weights)
    true, predicted = _paired_ranks(y_true, y_pred, order)
    return float(score(true, predicted, _weights(weights, len(true))))


def c_index(
    y_true: Data, y_pred: Data, *, label_order: Data = None, sample_weight: Data = None
) -> float:
    """Share of pairs with different labels that the prediction puts in order.

    A pair with equal predictions counts one half, and weighs the product of its rows'
    weights. The cost is O(N log N) for each doubling of the number of classes.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels, of at least two classes.
    y_pred : array-like of shape (n_samples,)
        Predicted labels, or real scores that rise with the rank.
    label_order : array-like, default=None
        The labels from lowest to highest; see :func:`ordinal_dml.to_ranks`.
    sample_weight : array-like of shape (n_samples,), default=None
        A weight of 2 equals a repeated row.

    Returns
    -------
    float
        1 for a perfect order, 0.5 for chance, 0 for a reversed order.

    Examples
    --------
    >>> c_index([1, 2, 3, 3], [1, 3, 3, 2])
    0.7
    """
    check_same_order(y_true=y_true, sample_weight=sample_weight)
    true, predicted = paired_values(y_true, y_pred)
    order = _declared_order(y_true, y_pred, label_order)
    if _are_scores(predicted, true, order):
        true = encode_labels(true, order, "y_true").ranks
    else:
        true, predicted = _paired_ranks(true, predicted, order)
    weights = _weights(sample_weight, len(true))
    ordered, pairs = ordered_pairs(true.astype(np.int64), predicted, weights)
    if not pairs.any():
        raise ValueError("The C-index needs two classes in y_true; it has one class.")
    return float(ordered.sum() / pairs.sum())


def rank_mae(
    y_true: Data, y_pred: Data, *, label_order: Data = None, sample_weight: Data = None
) -> float:
    """Mean absolute error, in ranks.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The true and the predicted labels.
    label_order : array-like, default=None
        The labels from lowest to highest. Without it or an ordered Categorical,
        only labels that occur in the arguments have a rank.
    sample_weight : array-like of shape (n_samples,), default=None
        A weight of 2 equals a repeated row.

    Returns
    -------
    float
        The error; 0 is best.

    Examples
    --------
    >>> rank_mae([3, 5, 7, 7], [3, 7, 7, 3])
    0.75
    """
    return _of_ranks(mean_error, y_true, y_pred, label_order, sample_weight)


def macro_rank_mae(
    y_true: Data, y_pred: Data, *, label_order: Data = None, sample_weight: Data = None
) -> float:
    """Mean absolute error in ranks, with every true class weighing the same.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The true and the predicted labels.
    label_order : array-like, default=None
        As in :func:`rank_mae`.
    sample_weight : array-like of shape (n_samples,), default=None
        A weight of 2 equals a repeated row.

    Returns
    -------
    float
        The mean of the errors of the classes in ``y_true``; 0 is best.
    """
    return _of_ranks(macro_error, y_true, y_pred, label_order, sample_weight)


def quadratic_kappa(
    y_true: Data, y_pred: Data, *, label_order: Data = None, sample_weight: Data = None
) -> float:
    """Cohen's kappa, with disagreements weighted by their squared rank distance.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The true and the predicted labels; together they must hold two classes.
    label_order : array-like, default=None
        As in :func:`rank_mae`.
    sample_weight : array-like of shape (n_samples,), default=None
        A weight of 2 equals a repeated row.

    Returns
    -------
    float
        1 for full agreement, 0 for chance.
    """
    if np.isnan(score := _of_ranks(kappa, y_true, y_pred, label_order, sample_weight)):
        raise ValueError("Kappa needs two classes; y_true and y_pred have one class.")
    return score


def ranked_probability_score(
    y_true: Data,
    y_cumulative: Data,
    *,
    label_order: Data = None,
    sample_weight: Data = None,
) -> float:
    """Squared error of the probabilities P(y > c), summed over the cuts c.

    It rewards probabilities that are both sharp and calibrated, and lying near the true
    class. For a certain prediction it is the absolute error in ranks.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    y_cumulative : array-like of shape (n_samples, n_classes - 1)
        What ``predict_cumulative_proba`` gives.
    label_order : array-like, default=None
        The classes from lowest to highest, one more than there are columns. It is
        needed where ``y_true`` lacks a class: pass the model's ``label_order_``.
    sample_weight : array-like of shape (n_samples,), default=None
        A weight of 2 equals a repeated row.

    Returns
    -------
    float
        The mean over the samples; 0 is best.

    Examples
    --------
    >>> ranked_probability_score([0, 1, 2], [[0.5, 0], [1, 0], [1, 0.5]]) * 3
    0.5
    """
    check_same_order(y_true=y_true, sample_weight=sample_weight)
    labels = encode_labels(y_true, label_order, "y_true")
    above = check_array(
        y_cumulative, ensure_2d=False, dtype=np.float64, input_name="y_cumulative"
    )
    above = above.reshape(len(above), -1)
    if above.shape != (len(labels.codes), len(labels.scale) - 1):
        raise ValueError(
            f"y_cumulative must have shape {len(labels.codes), len(labels.scale) - 1}, "
            f"a column for each class but the highest; got {above.shape}. Pass what "
            "predict_cumulative_proba gives, and the model's label_order_ as "
            "label_order."
        )
    if (np.diff(above, axis=1, prepend=1, append=0) > 1e-6).any():
        raise ValueError(
            "y_cumulative must hold P(y > c), which falls from 1 to 0 along a row."
        )
    errors = probability_errors(labels.ranks, above)
    return float(np.average(errors, weights=_weights(sample_weight, len(above))))


@dataclass(frozen=True)
class _Scorer:
    metric: Callable[..., float]
    sign: int
    weight_request: bool | str | None = True

    def __call__(
        self, estimator: Any, X: Data, y: Data, sample_weight: Data = None
    ) -> float:
        check_same_order(X=X, y=y, sample_weight=sample_weight)
        order = order_for_model(estimator, y)
        if self.metric is ranked_probability_score:
            order, predicted = exceedance_of(estimator, X, y, order)
        else:
            predicted = estimator.predict(X)
        return self.sign * self.metric(
            y, predicted, label_order=order, sample_weight=sample_weight
        )

    def set_score_request(self, *, sample_weight: bool | str | None) -> "_Scorer":
        """Return a scorer that asks metadata routing for other weights, or none."""
        return replace(self, weight_request=sample_weight)

    def get_metadata_routing(self) -> MetadataRequest:
        """Tell metadata routing which weights to pass."""
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self.weight_request)
        return request

    def _accept_sample_weight(self) -> bool:
        # Without routing, a search with several scorers asks each one by this name.
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        # A stored search must not name this private class.
        name = self.metric.__name__
        if self.weight_request is True:
            return get_scorer, (name,)
        request = operator.methodcaller(
            "set_score_request", sample_weight=self.weight_request
        )
        return operator.call, (request, get_scorer(name))

    def __repr__(self) -> str:
        return f"get_scorer({self.metric.__name__!r})"


_SCORERS = {
    "c_index": _Scorer(c_index, 1),
    "quadratic_kappa": _Scorer(quadratic_kappa, 1),
    "rank_mae": _Scorer(rank_mae, -1),
    "macro_rank_mae": _Scorer(macro_rank_mae, -1),
    "ranked_probability_score": _Scorer(ranked_probability_score, -1),
}


def get_scorer(name: str) -> Callable[..., float]:
    """Return a scorer that reads the label order from the fitted model.

    Parameters
    ----------
    name : str
        The name of one of this module's scores. The errors are negated, since
        scikit-learn maximises.

    Returns
    -------
    callable
        ``scorer(estimator, X, y, sample_weight=None)``, for any ``scoring=`` argument.
        It looks for the order inside pipelines and searches too. Under metadata
        routing it asks for ``sample_weight``; ``set_score_request`` returns a scorer
        that asks otherwise.
    """
    if name not in _SCORERS:
        raise ValueError(f"name must be one of {list(_SCORERS)}; got {name!r}.")
    return _SCORERS[name]
