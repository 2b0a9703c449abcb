"""Ordinal data for examples and tests. Nothing is downloaded."""

import itertools

import numpy as np
import pandas as pd
from sklearn.utils import Bunch, check_array, check_random_state, column_or_1d

from ._utils.params import check_value, integer, real
from ._utils.typing import Array, Data, Seed

__all__ = ["equal_frequency_labels", "load_balance", "make_ordinal"]

_BALANCE_DESCRIPTION = """\
Balance scale (R. S. Siegler, 1976), built from its rule.

All 625 ways to hang a weight of 1 to 5 at a distance of 1 to 5 on each arm.
The arm with the larger moment goes down: left < balanced < right.
"""


def load_balance(*, return_X_y: bool = False, as_frame: bool = False) -> Data:
    """Build the balance scale data: 625 samples, 4 features, 3 ordered classes.

    Parameters
    ----------
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` instead of a Bunch.
    as_frame : bool, default=False
        Whether ``data`` is a DataFrame and ``target`` a Series.

    Returns
    -------
    sklearn.utils.Bunch or tuple
        With ``data``, ``target`` (0, 1, 2), ``target_names`` (left, balanced,
        right), ``feature_names``, ``frame`` and ``DESCR``.

    Examples
    --------
    >>> X, y = load_balance(return_X_y=True)
    >>> X.shape, np.bincount(y)
    ((625, 4), array([288,  49, 288]))
    """
    names = ["left_weight", "left_distance", "right_weight", "right_distance"]
    data: Data = np.array(list(itertools.product(range(1, 6), repeat=4)), dtype=float)
    target: Data = (
        np.sign(data[:, 2] * data[:, 3] - data[:, 0] * data[:, 1]).astype(int) + 1
    )
    frame = None
    if as_frame:
        frame = pd.DataFrame(data, columns=names).assign(target=target)
        data, target = frame[names], frame["target"]
    if return_X_y:
        return data, target
    return Bunch(
        data=data,
        target=target,
        frame=frame,
        target_names=np.array(["left", "balanced", "right"]),
        feature_names=names,
        DESCR=_BALANCE_DESCRIPTION,
    )


def equal_frequency_labels(values: Data, n_classes: int = 5) -> Array:
    """Cut a real target into ordered classes of about equal size.

    Equal values always share a class, so heavy ties give uneven or fewer classes.

    Parameters
    ----------
    values : array-like of shape (n_samples,)
        The real target.
    n_classes : int, default=5
        How many classes to aim for.

    Returns
    -------
    ndarray of shape (n_samples,)
        Consecutive integer labels from 0.

    Examples
    --------
    >>> equal_frequency_labels([0.3, 9.0, 2.5, 0.1, 2.6, 7.0], 3)
    array([0, 2, 1, 0, 1, 2])
    """
    check_value("n_classes", n_classes, integer(2))
    values = column_or_1d(check_array(values, ensure_2d=False, input_name="values"))
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    doubled_mid_ranks = 2 * np.cumsum(counts) - counts
    bins = doubled_mid_ranks * n_classes // (2 * len(values))
    return np.unique(bins, return_inverse=True)[1][inverse]


def make_ordinal(
    n_samples: int = 200,
    n_features: int = 5,
    n_classes: int = 5,
    *,
    n_informative: int | None = None,
    noise: float = 0.2,
    random_state: Seed = None,
) -> tuple[Array, Array]:
    """Draw Gaussian features, and classes cut from a noisy linear score.

    Parameters
    ----------
    n_samples : int, default=200
        Number of rows.
    n_features : int, default=5
        Number of columns.
    n_classes : int, default=5
        Number of equally frequent classes.
    n_informative : int, default=None
        How many leading columns enter the score; by default half, rounded up.
    noise : float, default=0.2
        Standard deviation of the noise, relative to the score's.
    random_state : int or RandomState, default=None
        Seed.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The features.
    y : ndarray of shape (n_samples,)
        The labels, from 0.
    """
    check_value("n_classes", n_classes, integer(2))
    check_value("n_samples", n_samples, integer(n_classes))
    check_value("n_features", n_features, integer(1))
    check_value("noise", noise, real(0, closed="left"))
    if n_informative is None:
        n_informative = (n_features + 1) // 2
    check_value("n_informative", n_informative, integer(1))
    if n_informative > n_features:
        raise ValueError(
            f"n_informative={n_informative} exceeds n_features={n_features}."
        )
    rng = check_random_state(random_state)
    X = rng.standard_normal((n_samples, n_features))
    weights = rng.uniform(0.5, 1.5, n_informative) * rng.choice([-1, 1], n_informative)
    score = X[:, :n_informative] @ weights / np.linalg.norm(weights)
    score += noise * rng.standard_normal(n_samples)
    return X, equal_frequency_labels(score, n_classes)
