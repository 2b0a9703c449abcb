"""Take any regressor as the guide."""

from typing import Any

import numpy as np
from sklearn.model_selection import KFold
from sklearn.utils import column_or_1d
from sklearn.utils.validation import assert_all_finite

from .._data.handover import fit_weighted
from .._utils.foreign import fresh_copy, seed_nested
from .._utils.threads import ThreadTeam
from .._utils.typing import Array

# More folds come closer to leaving one row out, and each costs a fit.
_N_FOLDS = 5


def scores_of(regressor: Any, X: Array) -> Array:
    """Predict by a guide, whose output must be one finite number a row."""
    scores = column_or_1d(regressor.predict(X), dtype=np.float64)
    assert_all_finite(scores, input_name="the guide's output")
    return scores


def fit_regressor(
    regressor: Any,
    X: Array,
    target: Array,
    weights: Array | None,
    team: ThreadTeam,
    rng: np.random.Generator,
) -> tuple[Any, Array]:
    """Return a fitted copy, and each row's score by a copy that did not see it."""
    present = np.arange(len(X)) if weights is None else np.flatnonzero(weights)
    seed = int(rng.integers(2**31))

    def fitted(rows: Array) -> Any:
        model = fresh_copy(regressor)
        seed_nested(model, seed, overwrite=False)
        fit_weighted(
            model, X[rows], target[rows], None if weights is None else weights[rows]
        )
        return model

    splitter = KFold(min(_N_FOLDS, len(present)), shuffle=True, random_state=seed)
    folds = list(splitter.split(present))
    whole, *parts = team.map(fitted, [present, *(present[train] for train, _ in folds)])
    scores = scores_of(whole, X)
    for model, (_, test) in zip(parts, folds, strict=True):
        scores[present[test]] = scores_of(model, X[present[test]])
    return whole, scores
