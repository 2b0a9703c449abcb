"""The distance that picks the cases: CMOML's, joined with the columns' own."""

from typing import Any

import numpy as np

from .._input.nested import fit_apart, fit_nested, fresh_copy, seed_nested
from .._input.training import TrainingSet
from .._stats.axes import principal_components, scaled_deviations
from .._stats.scaling import clip_outliers
from .._utils.messages import muted
from .._utils.typing import Array
from ..cmoml import CMOML
from ..cmoml._search import ascended_map
from ._scores.additive import AdditiveFit

# More rows teach CMOML a little more, and cost time faster than linearly.
_LEARNER_ROWS = 20_000
# The columns' variance against CMOML's 1, from labels that the curves explain in full
# to pure noise. More makes cases look more like the sample. Less lets one column offset
# another, which only pays in the vote where labels are precise.
_LIKENESS_RANGE = (0.7, 7.0)
# An effect is known to about this share of the largest, over the root of the rows. More
# keeps columns without effect in the distance for longer.
_EFFECT_ERROR = 1.0
# A map on all features costs their cube. With more, it keeps to the span of the rows.
_MOST_WHOLE_FEATURES = 200


def fit_learner(learner: Any, training: TrainingSet, rng: np.random.Generator) -> Any:
    """Return a fitted copy of a user's learner."""
    learner = fresh_copy(learner)
    seed_nested(learner, int(rng.integers(2**31)), overwrite=False)
    fit_apart(learner, training, rng)
    return learner


def as_learner(L: Array, training: TrainingSet, rng: np.random.Generator) -> CMOML:
    """Return a CMOML that keeps this map, as it does its start if it has no search."""
    seed = int(rng.integers(2**31))
    learner = CMOML(len(L), initial_transform=L, max_iter=0, random_state=seed)
    with muted():
        fit_nested(learner, training.take(training.drawn_rows(_LEARNER_ROWS, rng)))
    return learner


def fit_map(
    training: TrainingSet,
    additive: AdditiveFit,
    sources: Array,
    rng: np.random.Generator,
) -> Array:
    """Return CMOML's map, joined with the columns."""
    sample = training.take(training.drawn_rows(_LEARNER_ROWS, rng))
    is_wide = training.X.shape[1] > max(len(sample), _MOST_WHOLE_FEATURES)
    seen = sample.X * additive.leading_features(len(sample.apart(rng)))
    L = ascended_map(sample.with_columns(seen), rng)
    centred = scaled_deviations(clip_outliers(sample.X), sample.relative_weights)
    wanted = _column_variances(additive, sources, len(training.weighted_rows))
    return _joined(L, centred, sources, wanted, is_wide)


def _column_variances(additive: AdditiveFit, sources: Array, n_rows: int) -> Array:
    """Share out the columns' variance by their effects."""
    effects = additive.spreads / (additive.spreads.max() or 1.0)
    # Two values are easily matched, but a close match on a fine scale takes weight.
    n_steps = np.bincount(sources, np.diff(additive.curves.starts) - 1)
    weights = (effects + _EFFECT_ERROR / np.sqrt(n_rows)) * np.sqrt(n_steps)
    total = np.interp(1 - additive.explained, [0, 1], _LIKENESS_RANGE)
    return total * weights / (weights.sum() or 1.0)


def _joined(
    L: Array, centred: Array, sources: Array, wanted: Array, is_wide: bool
) -> Array:
    """Stack the two maps, and return a shorter map with the same distances.

    CMOML alone lets a high income offset a high debt, so that its cases score alike
    without looking alike.
    """
    L = L[L.any(axis=1)]
    L = L / (np.linalg.norm(centred @ L.T) or 1.0)
    variances = np.bincount(sources, np.einsum("ij,ij->j", centred, centred))
    factors = np.sqrt(wanted / np.where(variances > 0, variances, np.inf))[sources]
    if not (L.any() or factors.any()):
        return np.eye(1, len(sources))
    if is_wide:
        # What a sample has outside the rows' span lies equally far from them all.
        axes = principal_components(np.hstack([centred @ L.T, centred * factors]))[1].T
        return axes[:, : len(L)] @ L + axes[:, len(L) :] * factors
    # Both halves are linear in the same numbers, so their stack has no higher rank.
    stack = np.vstack([L, np.diag(factors)[factors > 0]])
    return np.asarray(np.linalg.qr(stack, mode="r"))
