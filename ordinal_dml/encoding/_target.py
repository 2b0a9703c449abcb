"""What a column's encoder may learn from: class scores, weights and groups."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._input.frames import as_array
from .._input.groups import folds
from .._input.labels import carried_order, positions_in
from .._input.order import label_numbers
from .._input.training import TrainingSet
from .._utils.typing import Array, Data

# More folds make training rows' codes more like new rows', and each costs a fit.
_N_FOLDS = 8


@dataclass(frozen=True)
class Target:
    """One score a row, or None without ordered labels. A row of weight 0 is ignored."""

    scores: Array | None
    weights: Array
    groups: Array | None

    @classmethod
    def of(cls, training: TrainingSet) -> "Target":
        """Score a classifier's training rows."""
        return cls(training.target, training.relative_weights, training.groups)

    def sorted_rows(self, keys: Array) -> Array:
        """Sort the rows with weight, so that their given order has no say."""
        rows = np.flatnonzero(self.weights)
        ties = [] if self.scores is None else [self.scores[rows]]
        return rows[np.lexsort([self.weights[rows], *ties, keys[rows]])]

    def folds(self, rows: Array) -> list[tuple[Array, Array]]:
        """Split these rows into those to learn from and those to encode."""
        assert self.scores is not None
        groups = None if self.groups is None else self.groups[rows]
        splits = folds(groups, self.scores[rows], _N_FOLDS, np.random.default_rng(0))
        return [(rows[train], rows[test]) for train, test in splits]


def ranks_if_ordered(y: Data) -> Array | None:
    """Rank a target that has an order of its own; return None for any other."""
    values = as_array(y)
    if values.ndim == 0 or values.size != len(values):
        return None
    values = values.ravel()
    if (order := carried_order(y)) is not None:
        places = positions_in(order, values)
        numbers = np.where(places >= 0, places, np.nan)
    else:
        numbers = pd.to_numeric(values.astype(object), errors="coerce").astype(float)
        if (
            np.isnan(numbers).any()
            and pd.api.types.infer_dtype(values, False) == "string"
        ):
            codes, distinct = pd.factorize(values)
            found = label_numbers(distinct)
            numbers = numbers if found is None else found[codes]
    if np.isnan(numbers).any() or not np.ptp(numbers):
        return None
    return np.unique(numbers, return_inverse=True)[1]
