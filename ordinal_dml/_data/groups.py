"""What "held out" means: a row is held out together with its whole group.

Groups are numbered from 0. None stands for a group of its own for each row.
"""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from .._stats.outliers import inliers_of_sorted
from .._stats.sampling import sample_rows
from .._utils.typing import Array, Data
from .._utils.warn import warn_caller
from .frames import as_pandas

# Equal rows are copies if this share of them have a random twin's label, and they
# are this many times as common as chance makes them. Looser limits would also take the
# honest repeats of a coarse table, which new rows will have too.
_AGREEMENT = 0.8
_EXCESS = 5
# Numbers this close, as a share of their column's range, differ only by rounding.
_ROUNDING = 1e-6
# Fewer copies than this share of the rows cannot bias an estimate.
_LEAST_COPIES = 0.02
# With fewer distinct rows, repeats are all that a new row could be.
_LEAST_DISTINCT = 20
# A sample keeps groups whole if it has room for this many.
_LEAST_SAMPLED_GROUPS = 200
# More rows teach a learner more, but with few groups they also teach it the groups.
_LEAST_LEARNED_ROWS = 100


def check_groups(groups: Data, n_rows: int, weighted: Array | None) -> Array:
    """Return a number for each label. Two groups must have rows in ``weighted``."""
    groups = as_pandas(groups)
    if isinstance(groups, list | tuple):  # whose items may be tuples
        groups = np.fromiter(groups, object)
    elif isinstance(groups, pd.MultiIndex):
        groups = groups.to_flat_index()
    values = np.asarray(groups)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"groups must have one label for each of the {n_rows} rows; got shape "
            f"{values.shape}."
        )
    try:
        numbers = pd.factorize(values.ravel().astype(object))[0]
    except TypeError as error:
        raise ValueError(f"groups must hold hashable labels: {error}.") from None
    if (numbers < 0).any():
        raise ValueError(f"groups has a missing label at position {numbers.argmin()}.")
    if weighted is not None and not np.ptp(numbers[weighted]):
        raise ValueError(
            "groups puts all rows that have weight into one group, so none can be held "
            "out. Two groups or more are needed."
        )
    return numbers


def groups_of_copies(columns: list[Array], codes: Array, rows: Array) -> Array | None:
    """Group those of these rows that are copies, with a warning; None if none are."""
    if not columns:
        return None
    least = max(_LEAST_COPIES * len(rows), _EXCESS)
    twins = first_twins((column[rows] for column in columns), len(rows), least)
    n_copies = np.count_nonzero(twins != np.arange(len(rows)))
    if n_copies < least or len(rows) - n_copies < _LEAST_DISTINCT:
        return None
    if _agreeing_copies(twins, codes[rows]) < _AGREEMENT * n_copies:
        return None
    rng = np.random.default_rng(0)
    shuffled = (rng.permutation(_by_frequency(column[rows])) for column in columns)
    by_chance = first_twins(shuffled, len(rows), n_copies / _EXCESS)
    if _EXCESS * np.count_nonzero(by_chance != np.arange(len(rows))) > n_copies:
        return None
    warn_caller(
        f"{n_copies:,} of the {len(rows):,} rows are copies of others, so each row is "
        "held out together with its copies. Pass groups= to override that; "
        "groups=range(len(X)) makes each row its own.",
        UserWarning,
    )
    groups = np.arange(len(codes))
    groups[rows] = rows[twins]
    return pd.factorize(groups)[0]


def _agreeing_copies(twins: Array, codes: Array) -> float:
    """Count the copies that have their original's class, if any twin may be that."""
    alike = pd.factorize(twins * (codes.max() + 1) + codes)[0]
    return math.fsum((np.bincount(alike)[alike] - 1) / np.bincount(twins)[twins])


def _by_frequency(column: Array) -> Array:
    """Recode the cells by how common they are, which forgets the order of the rows."""
    counts = np.sort(np.bincount(distinct_cells(column)))
    return np.repeat(np.arange(len(counts)), counts)


def distinct_cells(column: Array) -> Array:
    """Give the cells that are equal, to rounding, one number."""
    if column.dtype.kind != "f":
        return pd.factorize(column, use_na_sentinel=False)[0]
    values, places = np.unique(column, return_inverse=True)
    is_finite = np.isfinite(values)
    finite = values[is_finite]
    if len(finite) > 1:
        # Among very many rows, honest neighbours come that close too.
        reach = np.ptp(inliers_of_sorted(finite)) * min(_ROUNDING, 0.02 / len(column))
        is_first = np.ones(len(values), dtype=bool)
        is_first[is_finite] = np.diff(finite, prepend=-np.inf) > reach
        places = (np.cumsum(is_first) - 1)[places]
    return places


def first_rows(groups: Array | None, rows: Array) -> Array | None:
    """Return one of these rows from each group."""
    return (
        None if groups is None else rows[np.unique(groups[rows], return_index=True)[1]]
    )


def first_twins(columns: Iterable[Array], n_rows: int, least: float) -> Array:
    """Return the first row that equals each; itself, if under ``least`` repeat."""
    kinds = np.zeros(n_rows, dtype=np.int64)
    for column in columns:
        cells = distinct_cells(column)
        kinds, seen = pd.factorize(kinds * (cells.max() + 1) + cells)
        if n_rows - len(seen) < least:
            return np.arange(n_rows)
    return np.unique(kinds, return_index=True)[1][kinds]


def folds(
    groups: Array | None, codes: Array, n_folds: int, rng: np.random.Generator
) -> list[tuple[Array, Array]]:
    """Return the rows to fit and the rows to hold out, for at most so many folds.

    Groups are dealt out in the order of their mean class. Unlike scikit-learn's
    stratified splitters, that allows tiny classes.
    """
    groups = np.arange(len(codes)) if groups is None else pd.factorize(groups)[0]
    means = np.bincount(groups, codes) / np.bincount(groups)
    shuffled = rng.permutation(len(means))
    fold_of = np.empty(len(means), dtype=np.intp)
    dealt = shuffled[np.argsort(means[shuffled], kind="stable")]
    fold_of[dealt] = np.arange(len(means)) % n_folds
    masks = (fold_of[groups] == fold for fold in range(min(n_folds, len(means))))
    return [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]


def sample_groups(
    groups: Array | None, rows: Array, at_most: int, rng: np.random.Generator
) -> Array:
    """Draw from these rows: whole groups, unless too few of those would fit."""
    if groups is not None and len(rows) > at_most:
        groups = pd.factorize(groups[rows])[0]
        shuffled = rng.permutation(groups.max() + 1)
        drawn = shuffled[np.cumsum(np.bincount(groups)[shuffled]) <= at_most]
        if len(drawn) >= _LEAST_SAMPLED_GROUPS:
            return rows[np.isin(groups, drawn)]
    return rows[sample_rows(len(rows), at_most, rng)]


def rows_apart(
    groups: Array | None, codes: Array, rows: Array, rng: np.random.Generator
) -> Array:
    """Thin these rows, so that a learner gains nothing by finding a row's own group.

    It keeps one row of each group, or a few where groups are few, and every class.
    """
    if groups is None:
        return rows
    shuffled = rng.permutation(rows)
    groups = groups[shuffled]
    turns = pd.Series(groups).groupby(groups).cumcount().to_numpy()
    kept = turns < np.ceil(_LEAST_LEARNED_ROWS / np.count_nonzero(turns == 0))
    return with_every_class(shuffled[kept], codes, rows)


def with_every_class(sample: Array, codes: Array, rows: Array) -> Array:
    """Add to a sample of these rows one of each class that it lacks, and sort it."""
    lacking = rows[~np.isin(codes[rows], codes[sample])]
    return np.union1d(sample, lacking[np.unique(codes[lacking], return_index=True)[1]])
