"""Take any regressor as the score model."""

from typing import Any

import numpy as np
from sklearn.utils import column_or_1d
from sklearn.utils.validation import assert_all_finite

from ..._input.cloning import fresh_copy, seed_nested
from ..._input.metadata import fit_with, warn_of_lost_weights
from ..._input.training import TrainingSet
from ..._utils.threads import ThreadTeam
from ..._utils.typing import Array

# More folds come closer to leaving one row out, and each costs a fit.
_N_FOLDS = 5


def scores_of(regressor: Any, X: Array) -> Array:
    """Predict by a regressor, whose output must be one finite number a row."""
    scores = np.asarray(regressor.predict(X), dtype=np.float64)
    if scores.ndim != 1 or not np.isfinite(scores).all():  # those checks are slow
        scores = column_or_1d(scores)
        assert_all_finite(scores, input_name="the guide's output")
    return scores


def fit_regressor(
    regressor: Any,
    training: TrainingSet,
    target: Array,
    team: ThreadTeam,
    rng: np.random.Generator,
) -> tuple[Any, Array]:
    """Return a fitted copy, and each row's score by a copy that held its group out."""
    X, seed = training.X, int(rng.integers(2**31))
    weights = (
        None if (training.relative_weights == 1).all() else training.relative_weights
    )

    if weights is not None:
        warn_of_lost_weights(regressor, "the weights do not enter the guide's own fit")

    def fitted(rows: Array) -> Any:
        model = fresh_copy(regressor)
        seed_nested(model, seed, overwrite=False)
        metadata = (None if v is None else v[rows] for v in (weights, training.groups))
        fit_with(model, X[rows], target[rows], *metadata)
        return model

    folds = training.folds(_N_FOLDS, rng)
    whole, *parts = team.map(
        fitted, [training.weighted_rows, *(train for train, _ in folds)]
    )
    scores = scores_of(whole, X).copy()
    for model, (_, test) in zip(parts, folds, strict=True):
        scores[test] = scores_of(model, X[test])
    return whole, scores
