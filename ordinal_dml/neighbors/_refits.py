"""Find each training row's neighbours under a metric that was fitted without it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._input.training import TrainingSet
from .._utils.messages import muted
from .._utils.typing import Array
from ._cases import HeldOutNeighbors, cases_of

# More folds come closer to leaving one row out, and each costs a fit.
_N_FOLDS = 5


def refit_on_folds(
    training: TrainingSet,
    fit: Callable[[TrainingSet, np.random.Generator], tuple[Array, Array | None]],
    n_listed: int,
    rng: np.random.Generator,
    map_folds: Callable = map,
) -> tuple[HeldOutNeighbors, Array] | tuple[None, None]:
    """Return the held-out neighbours and scores, if folds are needed and large enough.

    ``fit`` gets a fold, whose held-out rows have no weight. It returns all rows'
    points, and their scores if it has any.
    """
    if not training.is_memorised:
        return None, None
    folds = training.folds(_N_FOLDS, rng)
    if not all(training.can_fit_on(train) for train, _ in folds):
        return None, None
    absent = np.delete(np.arange(len(training)), training.weighted_rows)
    folds[0] = folds[0][0], np.r_[folds[0][1], absent]
    rngs, scores = rng.spawn(len(folds)), np.zeros(len(training))

    def refit(i: int) -> tuple[Array, Array]:
        (train, test), weights = folds[i], np.zeros(len(training))
        weights[train] = training.relative_weights[train]
        fold = replace(training, weights=weights)
        with muted():  # the whole fit has said what the data deserves
            points, found = fit(fold, rngs[i])
        if found is not None:
            scores[test] = found[test]
        return cases_of(fold).index_of(points).query(points[test], n_listed)

    lists = list(map_folds(refit, range(len(folds))))
    order = np.argsort(np.concatenate([test for _, test in folds]))
    width = min(rows.shape[1] for _, rows in lists)
    distances, rows = (
        np.vstack([each[:, :width] for each in part])[order]
        for part in zip(*lists, strict=True)
    )
    return HeldOutNeighbors(distances, rows), scores
