"""Scores for ordered labels, and scorers for scikit-learn's model selection."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import kendalltau

from ._data.labels import (
    carried_order,
    encode_labels,
    label_values,
    order_for_model,
    paired_values,
    positions_in,
)
from ._utils.typing import Array, Data

__all__ = ["c_index", "get_scorer", "macro_rank_mae", "quadratic_kappa", "rank_mae"]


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
    ).ranks
    return ranks[: len(true)], ranks[len(true) :]


def _are_scores(predicted: Array, true: Array, order: Data) -> bool:
    """Tell real scores from predicted labels, which may run against numeric order."""
    if predicted.dtype.kind not in "biuf":
        return False
    if order is None or true.dtype.kind not in "biuf":
        return True
    known = positions_in(label_values(order), pd.unique(predicted)) >= 0
    return predicted.dtype.kind == "f" and not known.all()


def _untied_pairs(values: Array) -> float:
    counts = np.unique(values, return_counts=True)[1].astype(float)
    return (len(values) ** 2 - counts @ counts) / 2


def c_index(y_true: Data, y_pred: Data, *, label_order: Data = None) -> float:
    """Share of pairs with different labels that the prediction puts in order.

    A pair with equal predictions counts one half. The cost is O(N log N).

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels, of at least two classes.
    y_pred : array-like of shape (n_samples,)
        Predicted labels, or real scores that rise with the rank.
    label_order : array-like, default=None
        The labels from lowest to highest; see :func:`ordinal_dml.to_ranks`.

    Returns
    -------
    float
        1 for a perfect order, 0.5 for chance, 0 for a reversed order.

    Examples
    --------
    >>> c_index([1, 2, 3, 3], [1, 3, 3, 2])
    0.7
    """
    true, predicted = paired_values(y_true, y_pred)
    order = _declared_order(y_true, y_pred, label_order)
    if _are_scores(predicted, true, order):
        true = encode_labels(true, order, "y_true").ranks
    else:
        true, predicted = _paired_ranks(true, predicted, order)
    comparable, predicted_apart = _untied_pairs(true), _untied_pairs(predicted)
    if not comparable:
        raise ValueError("The C-index needs two classes in y_true; it has one class.")
    if not predicted_apart:
        return 0.5
    # Kendall's tau-b is (concordant - discordant) over this geometric mean.
    tau = kendalltau(true, predicted).statistic
    lead = round(tau * np.sqrt(comparable * predicted_apart))
    return float(0.5 + lead / (2 * comparable))


def rank_mae(y_true: Data, y_pred: Data, *, label_order: Data = None) -> float:
    """Mean absolute error, in ranks.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The true and the predicted labels.
    label_order : array-like, default=None
        The labels from lowest to highest. Without it or an ordered Categorical,
        only labels that occur in the arguments have a rank.

    Returns
    -------
    float
        The error; 0 is best.

    Examples
    --------
    >>> rank_mae([3, 5, 7, 7], [3, 7, 7, 3])
    0.75
    """
    true, predicted = _paired_ranks(y_true, y_pred, label_order)
    return float(np.abs(true - predicted).mean())


def macro_rank_mae(y_true: Data, y_pred: Data, *, label_order: Data = None) -> float:
    """Mean absolute error in ranks, with every true class weighing the same.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The true and the predicted labels.
    label_order : array-like, default=None
        As in :func:`rank_mae`.

    Returns
    -------
    float
        The mean of the errors of the classes in ``y_true``; 0 is best.
    """
    true, predicted = _paired_ranks(y_true, y_pred, label_order)
    weights = 1 / np.bincount(true)[true]
    return float(np.average(np.abs(true - predicted), weights=weights))


def quadratic_kappa(y_true: Data, y_pred: Data, *, label_order: Data = None) -> float:
    """Cohen's kappa, with disagreements weighted by their squared rank distance.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The true and the predicted labels; together they must hold two classes.
    label_order : array-like, default=None
        As in :func:`rank_mae`.

    Returns
    -------
    float
        1 for full agreement, 0 for chance.
    """
    true, predicted = _paired_ranks(y_true, y_pred, label_order)
    by_chance = true.var() + predicted.var() + (true.mean() - predicted.mean()) ** 2
    if not by_chance:
        raise ValueError("Kappa needs two classes; y_true and y_pred have one class.")
    return float(1 - np.mean((true - predicted) ** 2) / by_chance)


@dataclass(frozen=True)
class _Scorer:
    metric: Callable[..., float]
    sign: int

    def __call__(self, estimator: Any, X: Data, y: Data) -> float:
        order = order_for_model(estimator, y)
        return self.sign * self.metric(y, estimator.predict(X), label_order=order)

    def __reduce__(self) -> tuple[Any, ...]:
        # A stored search must not name this private class.
        return get_scorer, (self.metric.__name__,)

    def __repr__(self) -> str:
        return f"get_scorer({self.metric.__name__!r})"


_SCORERS = {
    "c_index": _Scorer(c_index, 1),
    "quadratic_kappa": _Scorer(quadratic_kappa, 1),
    "rank_mae": _Scorer(rank_mae, -1),
    "macro_rank_mae": _Scorer(macro_rank_mae, -1),
}


def get_scorer(name: str) -> Callable[[Any, Data, Data], float]:
    """Return a scorer that reads the label order from the fitted model.

    Parameters
    ----------
    name : {"c_index", "rank_mae", "macro_rank_mae", "quadratic_kappa"}
        The score. The two errors are negated, since scikit-learn maximises.

    Returns
    -------
    callable
        ``scorer(estimator, X, y)``, for any ``scoring=`` argument. It looks for the
        order inside pipelines and searches too.
    """
    if name not in _SCORERS:
        raise ValueError(f"name must be one of {list(_SCORERS)}; got {name!r}.")
    return _SCORERS[name]
