"""What "held out" means: a row is held out together with its whole group.

Groups are numbered from 0. None stands for a group of its own for each row.
"""

import numpy as np
import pandas as pd

from .._stats.sampling import sample_rows
from .._utils.typing import Array, Data
from .frames import as_pandas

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


def first_rows(groups: Array | None, rows: Array) -> Array | None:
    """Return one of these rows from each group."""
    return (
        None if groups is None else rows[np.unique(groups[rows], return_index=True)[1]]
    )


def folds(
    groups: Array | None, codes: Array, n_folds: int, rng: np.random.Generator | None
) -> list[tuple[Array, Array]]:
    """Return the rows to fit and the rows to hold out, for at most so many folds.

    Groups are dealt out in the order of their mean class. Unlike scikit-learn's
    stratified splitters, that allows tiny classes. Without ``rng``, each fold gets a
    run of successive groups from every class.
    """
    groups = np.arange(len(codes)) if groups is None else pd.factorize(groups)[0]
    means = np.bincount(groups, codes) / np.bincount(groups)
    order = np.arange(len(means)) if rng is None else rng.permutation(len(means))
    strata = means.round() if rng is None else means
    dealt = order[np.argsort(strata[order], kind="stable")]
    turns, fold_of = np.arange(len(means)) % n_folds, np.empty(len(means), np.intp)
    fold_of[dealt] = turns[np.lexsort((turns, strata[dealt]))] if rng is None else turns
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
    is_lacking = np.bincount(codes[sample], minlength=codes.max() + 1) == 0
    lacking = rows[is_lacking[codes[rows]]]
    firsts = np.unique(codes[lacking], return_index=True)[1]
    return np.sort(np.r_[sample, lacking[firsts]])
