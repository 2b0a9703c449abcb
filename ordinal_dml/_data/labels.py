"""From labels to ranks and back. Every estimator, metric and plot goes through here."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from .._utils.typing import Array, Data
from .._utils.warn import warn_caller
from .frames import as_pandas
from .spelling import find_respelling

# Text such as "3.7" may be a grade. With more such values, it is a measurement.
_MOST_FRACTIONAL_GRADES = 15


class LabelOrderWarning(UserWarning):
    """Text labels came without an order, so the alphabetical one was assumed."""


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

    def of_rows(self, rows: Array) -> "Labels":
        """Return the labels of rows that still hold every class."""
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
    y = as_pandas(y)
    # As objects first: numpy would turn a NaN among strings into the text "nan".
    values = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if values.dtype.kind == "T":  # NumPy's new strings, which pandas does not take
        values = values.astype(object)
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
    true, predicted = label_values(y_true, "y_true"), label_values(y_pred, "y_pred")
    if len(true) != len(predicted):
        raise ValueError(
            f"y_true has {len(true)} labels and y_pred has {len(predicted)}."
        )
    return true, predicted


def infer_order(labels: Array) -> Array:
    """Order distinct labels: numbers and numerals by value, other text by alphabet."""
    if labels.dtype.kind == "c":
        raise ValueError("Complex data not supported as labels.")
    if labels.dtype.kind == "f":
        _refuse_continuous(labels, ~np.isfinite(labels) | (labels != np.floor(labels)))
    if labels.dtype == object and all(isinstance(v, Decimal | Real) for v in labels):
        _refuse_measurements(labels, labels.astype(float))
    try:
        ordered = np.sort(labels)
    except TypeError:
        raise ValueError(
            "The labels mix types, or have no order of their own: "
            f"{listed_labels(labels)}. List them from lowest to highest in label_order."
        ) from None
    if not isinstance(ordered[0], str | bytes):
        return ordered
    refuse_respellings(ordered)
    numerals = _as_numerals(ordered)
    if numerals is None:
        return ordered
    _refuse_measurements(ordered, numerals)
    return ordered[np.argsort(numerals, kind="stable")]


def is_numerals(labels: Array) -> bool:
    """Tell whether the labels are texts that all spell numbers."""
    return isinstance(labels[0], str | bytes) and _as_numerals(labels) is not None


def _as_numerals(texts: Array) -> Array | None:
    numbers = pd.to_numeric(texts.astype(str), errors="coerce").astype(float)
    return numbers if np.isfinite(numbers).all() else None


def _refuse_measurements(labels: Array, numbers: Array) -> None:
    if len(numbers) > _MOST_FRACTIONAL_GRADES:
        _refuse_continuous(labels, 2 * numbers != np.floor(2 * numbers))


def _refuse_continuous(labels: Array, fractional: Array) -> None:
    if fractional.any():
        raise ValueError(
            f"Unknown label type: continuous (such as {labels[fractional][0]}). "
            "Cut the target into classes with datasets.equal_frequency_labels, or, "
            "if these are classes, list them in label_order."
        )


def refuse_respellings(labels: Array) -> None:
    """Refuse distinct labels that look like one class, typed in two ways."""
    if pair := find_respelling(labels.tolist()):
        raise ValueError(
            f"The labels {pair[0]!r} and {pair[1]!r} differ only in spelling. Make "
            "them one, or, if they are two classes, list both in label_order."
        )


def sorted_positions(order: Array) -> Array:
    """Return what sorts the classes; those that cannot be compared stay by rank."""
    try:
        return np.argsort(order)
    except TypeError:
        return np.arange(len(order))


def listed_labels(labels: Array) -> str:
    shown = labels[:20].tolist()
    return str(shown) if len(labels) <= 20 else f"{str(shown)[:-1]}, ...]"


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
    return scale


def positions_in(scale: Array, labels: Array) -> Array:
    """Return each label's rank on the scale, or -1."""
    rank_of = {label: rank for rank, label in enumerate(scale.tolist())}
    return np.array(
        [rank_of.get(label, -1) for label in labels.tolist()], dtype=np.intp
    )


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
        seen = seen.astype(values.dtype)
    if label_order is None:
        label_order = carried_order(y)
    if label_order is None:
        scale = infer_order(seen)
        assumed = isinstance(scale[0], str | bytes) and _as_numerals(scale) is None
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
        Categorical, Arrow dictionary or polars Enum, else numeric order, else
        alphabetical order with a warning.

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
