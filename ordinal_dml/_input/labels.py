"""From labels to ranks and back. Every estimator, metric and plot goes through here."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from .._utils.messages import warn_caller
from .._utils.typing import Array, Data
from .frames import as_array, as_pandas, check_same_order
from .order import (
    composed,
    infer_order,
    label_numbers,
    listed_labels,
    refuse_no_answer_codes,
)


class LabelOrderWarning(UserWarning):
    """Two text labels came without an order, so the alphabetical one was assumed."""


@dataclass(frozen=True)
class Labels:
    """A target in ranks.

    Attributes
    ----------
    scale : ndarray
        All known labels, lowest first, including declared ones with no rows.
    order : ndarray
        The labels that have rows, lowest first, typed as they were given.
    order_ranks : ndarray
        The position in ``scale`` of each label in ``order``.
    codes : ndarray
        Each row's position in ``order``.
    assumed : bool
        Whether the order is only the alphabet's.
    """

    scale: Array
    order: Array
    order_ranks: Array
    codes: Array
    assumed: bool = False

    @property
    def ranks(self) -> Array:
        """Each row's position in ``scale``."""
        return self.order_ranks[self.codes]

    def of_rows(self, rows: Array | slice) -> "Labels":
        """Return the labels of some rows, on the same scale."""
        return replace(self, codes=self.codes[rows])

    def categorical(self) -> pd.Categorical:
        """Return the target in a form that carries its order along."""
        return pd.Categorical.from_codes(self.ranks, self.scale, ordered=True)


def carried_order(y: Data) -> Array | None:
    """Return the order that the target's own type declares, if it does."""
    y = as_pandas(y)
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    dtype = getattr(y, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype):
        return np.asarray(dtype.categories) if dtype.ordered else None
    if getattr(getattr(dtype, "pyarrow_dtype", None), "ordered", False):
        chunks = pd.array(y).__arrow_array__()
        return np.asarray(chunks.combine_chunks().dictionary)
    return None


def label_values(y: Data, name: str = "y") -> Array:
    """Return the labels as a 1-D array, refusing missing ones."""
    if y is None:
        raise ValueError(
            f"This requires {name} to be passed, but the target y is None."
        )
    values = as_array(y)
    if values.ndim != 1:
        column_or_1d(np.empty(values.shape, dtype=bool), warn=True)
        values = values.ravel()
    if not len(values):
        raise ValueError(f"{name} is empty.")
    missing = pd.isna(values)
    if missing.any():
        message = (
            f"{name} has a missing label (NaN or None) at position {missing.argmax()}."
        )
        if any(isinstance(value, str) for value in values):
            message += (
                ' If "None" or "NA" is a class, read the file with '
                'pandas.read_csv(..., keep_default_na=False, na_values=[""]).'
            )
        raise ValueError(message)
    if values.dtype == object:
        kind = pd.api.types.infer_dtype(values)
        if kind in ("integer", "floating", "mixed-integer-float", "boolean"):
            return np.array(values.tolist())
    return values


def paired_values(y_true: Data, y_pred: Data) -> tuple[Array, Array]:
    """Return true and predicted labels as arrays of one length."""
    check_same_order(y_true=y_true, y_pred=y_pred)
    true, predicted = label_values(y_true, "y_true"), label_values(y_pred, "y_pred")
    if len(true) != len(predicted):
        raise ValueError(
            f"y_true has {len(true)} labels and y_pred has {len(predicted)}."
        )
    return true, predicted


def sorted_positions(order: Array) -> Array:
    """Return what sorts the classes; those that cannot be compared stay by rank."""
    try:
        return np.argsort(order)
    except TypeError:
        return np.arange(len(order))


def warn_of_assumed_order(order: Array) -> None:
    """Say that the alphabetical order was assumed, and how to set another."""
    warn_caller(
        f"Assuming the order {' < '.join(map(str, order))}, which is alphabetical. "
        "To set it, pass label_order=[lowest, ..., highest] or make y an ordered "
        "pandas Categorical.",
        LabelOrderWarning,
    )


def check_label_order(label_order: Data) -> Array:
    """Return a declared order as an array of distinct labels."""
    label_order = as_pandas(label_order)
    if isinstance(label_order, Set | Mapping) or np.ndim(label_order) != 1:
        raise ValueError(
            "label_order must list the labels from lowest to highest; "
            f"got {label_order!r}."
        )
    scale = label_values(label_order, "label_order").copy()
    repeated = pd.Index(scale).duplicated()
    if repeated.any():
        raise ValueError(f"label_order repeats {listed_labels(scale[repeated])}.")
    return _merged(scale)[1]


def _merged(labels: Array) -> tuple[Array, Array]:
    """Join labels that differ only in Unicode normalisation; give each one's place."""
    places = pd.factorize(np.fromiter(map(composed, labels.tolist()), object))[0]
    return places, labels[np.unique(places, return_index=True)[1]]


def positions_in(scale: Array, labels: Array) -> Array:
    """Return each label's rank on the scale, or -1."""
    rank_of = {composed(label): rank for rank, label in enumerate(scale.tolist())}
    rank_of |= {label: rank for rank, label in enumerate(scale.tolist())}
    ranks = [rank_of.get(v, rank_of.get(composed(v), -1)) for v in labels.tolist()]
    return np.array(ranks, dtype=np.intp)


def positions_of(scale: Array, values: Array) -> Array:
    """Do so for a whole column of labels, of which few are distinct."""
    codes, distinct = pd.factorize(values.astype(object))
    return positions_in(scale, distinct)[codes]


def encode_labels(
    y: Data, label_order: Data = None, name: str = "y", *, symmetric: bool = False
) -> Labels:
    """Rank a target by ``label_order``, else its own order, else the inferred one.

    ``symmetric`` promises that reversing the order would change no result, so that two
    classes need no warning.
    """
    y = as_pandas(y)
    values = label_values(y, name)
    if values.dtype.kind in "iu":
        codes, seen = pd.factorize(values.astype(values.dtype.newbyteorder("=")))
    else:
        codes, seen = pd.factorize(values.astype(object))
        places, seen = _merged(seen.astype(values.dtype))
        codes = places[codes]
    if label_order is None:
        label_order = carried_order(y)
    if label_order is None:
        scale = infer_order(seen)
        assumed = isinstance(scale[0], str | bytes) and label_numbers(scale) is None
        if assumed and len(scale) > 1 + symmetric:
            warn_of_assumed_order(scale)
    else:
        scale, assumed = check_label_order(label_order), False

    ranks = positions_in(scale, seen)
    if (ranks < 0).any():
        message = (
            f"{name} holds {listed_labels(seen[ranks < 0])}, which label_order "
            f"{listed_labels(scale)} lacks."
        )
        if seen.dtype.kind in "iu":
            message += (
                " If a meta-estimator recoded the labels, their order is lost: fit it "
                "on to_ranks(y, label_order) and leave label_order unset."
            )
        raise ValueError(message)
    if seen.dtype == object and isinstance(seen[0], str):
        seen = scale[ranks].astype(object)  # as the order spells them
    by_rank = np.argsort(ranks)
    codes = np.argsort(by_rank)[codes]
    return Labels(scale, seen[by_rank], ranks[by_rank], codes, assumed)


def encode_target(y: Data, label_order: Data, n_samples: int) -> Labels:
    """Encode a training target, which needs one label per row and two classes."""
    labels = encode_labels(y, label_order, symmetric=True)
    if len(labels.codes) != n_samples:
        raise ValueError(
            "Found input variables with inconsistent numbers of samples: "
            f"X has {n_samples} rows and y has {len(labels.codes)}."
        )
    if len(labels.order) < 2:
        raise ValueError(
            "Two classes or more are needed; y has one class, "
            f"{listed_labels(labels.order)}."
        )
    if label_order is None and carried_order(y) is None:
        refuse_no_answer_codes(labels.scale)
    return labels


def widened_labels(y: Data, label_order: Data, classes: Array) -> Labels:
    """Encode y as if these classes had rows too."""
    values = label_values(y)
    both = label_values([*classes.tolist(), *values.tolist()])
    label_order = carried_order(y) if label_order is None else label_order
    labels = encode_labels(both, label_order, symmetric=True)
    return labels.of_rows(np.arange(len(classes), len(both)))


def to_ranks(y: Data, label_order: Data = None) -> Array:
    """Replace labels by integer ranks, for tools that would lose their order.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        The labels.
    label_order : array-like, default=None
        The labels from lowest to highest. By default, the order of an ordered
        Categorical, Arrow dictionary or polars Enum, else that of the labels' numbers.
        Two words go by the alphabet, with a warning; more are refused.

    Returns
    -------
    ndarray of shape (n_samples,)
        Positions in the order, from 0. A declared label with no rows keeps its place.

    Examples
    --------
    >>> to_ranks(["low", "high", "medium"], ["low", "medium", "high"])
    array([0, 2, 1])
    """
    return encode_labels(y, label_order).ranks
