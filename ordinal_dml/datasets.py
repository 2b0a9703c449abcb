"""Ordinal data for examples and tests. Nothing is downloaded."""

import itertools

import numpy as np
import pandas as pd
from sklearn.utils import Bunch, check_array, check_random_state, column_or_1d

from ._utils.params import check_value, integer, real
from ._utils.typing import Array, Data, Seed

__all__ = ["equal_frequency_labels", "load_balance", "make_clinic", "make_ordinal"]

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


def make_clinic(
    n_samples: int = 1500, *, random_state: Seed = None
) -> tuple[pd.DataFrame, pd.Series]:
    """Generate a clinic's table, with text, categories, missing values and rare stages.

    No real person is in it. The stage is cut from a noisy score with these causes:

    - ``age``, ``glucose`` and ``smoking`` (never < former < current) raise it;
    - ``bmi`` raises it above 27 only, and is missing for about one patient in eight;
    - ``exercise`` (none < light < regular) lowers it;
    - ``family_history`` raises it, and doubles the effect of ``glucose``;
    - ``occupation`` raises it for "night shifts" only;
    - ``income`` (with missing values), ``district`` and ``first_visit`` have no effect.

    Parameters
    ----------
    n_samples : int, default=1500
        Number of patients.
    random_state : int or RandomState, default=None
        Seed.

    Returns
    -------
    X : DataFrame of shape (n_samples, 10)
        The columns above, indexed by patient number.
    y : Series of shape (n_samples,)
        An ordered Categorical: "healthy" (45%), "mild" (32%), "moderate" (17%) and
        "severe" (6%).

    Examples
    --------
    >>> X, y = make_clinic(100, random_state=0)
    >>> X.shape, y.value_counts(sort=False).tolist()
    ((100, 10), [45, 32, 17, 6])
    """
    check_value("n_samples", n_samples, integer(1))
    rng, n = check_random_state(random_state), n_samples

    def ordered(levels: list[str], shares: list[float]) -> pd.Categorical:
        codes = rng.choice(len(levels), n, p=shares)
        return pd.Categorical.from_codes(codes, levels, ordered=True)

    X = pd.DataFrame(
        {
            "age": rng.normal(54, 14, n).clip(18, 92).astype(int),
            "bmi": rng.lognormal(np.log(27), 0.17, n).round(1),
            "glucose": rng.lognormal(np.log(105), 0.2, n).astype(int),
            "smoking": ordered(["never", "former", "current"], [0.5, 0.3, 0.2]),
            "exercise": ordered(["none", "light", "regular"], [0.35, 0.4, 0.25]),
            "family_history": rng.random(n) < 0.3,
            "occupation": rng.choice(
                ["office", "outdoors", "retail", "night shifts"], n
            ),
            "income": rng.lognormal(np.log(42_000), 0.5, n).round(-1),
            "district": rng.choice(["north", "east", "south", "west", "centre"], n),
            "first_visit": np.datetime64("2021-01-01")
            + rng.randint(0, 1400, n).astype("timedelta64[D]"),
        },
        index=pd.Index([f"P{number + 1:04}" for number in range(n)], name="patient"),
    )
    score = (
        (X.age - 54) / 14
        + (X.bmi - 27).clip(lower=0) / 4
        + 3 * np.log(X.glucose / 105) * (1 + X.family_history)
        + 0.7 * X.smoking.cat.codes
        - 0.5 * X.exercise.cat.codes
        + 0.6 * X.family_history
        + 0.9 * (X.occupation == "night shifts")
        + rng.normal(0, 0.6, n)
    )
    codes = np.digitize(score, np.quantile(score, [0.45, 0.77, 0.94]))
    stages = ["healthy", "mild", "moderate", "severe"]
    X["bmi"] = X.bmi.mask(rng.random(n) < 0.125)
    X["income"] = X.income.mask(rng.random(n) < 0.2)
    y = pd.Categorical.from_codes(codes, stages, ordered=True)
    return X, pd.Series(y, X.index, name="stage")
