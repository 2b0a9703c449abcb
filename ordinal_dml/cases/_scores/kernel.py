"""The kernel score: a weighted mean of one for each term of the learned kernel."""

import numpy as np
from scipy.optimize import nnls

from ..._input.groups import sample_groups
from ..._input.training import TrainingSet
from ..._regression.laplace import KernelScore, LaplaceKernel
from ..._regression.learning import (
    PILOT_LANDMARKS,
    PILOT_ROWS,
    fit_kernel_score,
    landmarks_needed,
    learn_terms,
)
from ..._search._copies import find_copies
from ..._stats.held_out import HoldOut, spread_shifts
from ..._utils.blocks import row_blocks
from ..._utils.threads import spread
from ..._utils.typing import Array
from .._score_models import MeanKernelScore

# A fit costs its rows times the square of its landmarks. More of both gain a little.
_MOST_ROWS = 20_000
_LANDMARK_RANGE = (200, 700)
# With this many rows, fitted shares are trusted as much as equal ones.
_HALFWAY_ROWS = 1000
_PREDICTED_ROWS = 20_000


def fit_mean_kernel_score(
    training: TrainingSet, target: Array, units: Array, rng: np.random.Generator
) -> tuple[MeanKernelScore, Array]:
    """Return the model, and each row's score by a fit that left its group out.

    ``units`` put the columns on comparable scales, and a unit of 0 leaves one out.
    """
    X, weights, groups = training.X, training.relative_weights, training.groups

    def sample_of(rows: Array) -> tuple[Array, Array, Array, HoldOut]:
        return (X[rows], target[rows], weights[rows], HoldOut(groups).of_rows(rows))

    rows = sample_groups(groups, np.flatnonzero(weights), _MOST_ROWS, rng)
    sample = sample_of(rows)
    n_earlier = find_copies(
        sample[0] * (units != 0) + 0.0, np.zeros(len(rows), np.int64)
    )[1]
    distinct = rng.permutation(rows[n_earlier == 0])
    seen = sample_of(sample_groups(groups, rows, PILOT_ROWS, rng))
    terms, pilot = learn_terms(units, X[distinct[:PILOT_LANDMARKS]], *seen)
    wanted = landmarks_needed(pilot, len(rows))
    landmarks = X[distinct[: int(np.clip(wanted, *_LANDMARK_RANGE))]]

    def fit_part(term: LaplaceKernel) -> tuple[KernelScore, Array]:
        score, fit = fit_kernel_score(term, landmarks, *sample)
        return score, fit.left_out

    parts, left_outs = zip(*spread(fit_part, terms), strict=True)
    left_out = np.column_stack(left_outs)
    model = MeanKernelScore(list(parts), _shares(left_out, *sample[1:3]))

    scores, others = np.zeros(len(X)), np.delete(np.arange(len(X)), rows)
    if groups is not None and len(others):
        shifts = left_out @ model.shares - model.predict(sample[0])
        scores = spread_shifts(shifts, groups, rows)
    scores[rows] = left_out @ model.shares

    def predict_block(block: slice) -> None:
        scores[others[block]] += model.predict(X[others[block]])

    spread(predict_block, row_blocks(len(others), _PREDICTED_ROWS))
    return model, scores


def _shares(left_out: Array, target: Array, weights: Array) -> Array:
    """Move from equal shares towards those that fit best, as the rows grow."""
    equal = np.full(left_out.shape[1], 1 / left_out.shape[1])
    roots, level = np.sqrt(weights), np.average(target, weights=weights)
    best = nnls((left_out - level) * roots[:, np.newaxis], (target - level) * roots)[0]
    trust = len(target) / (len(target) + _HALFWAY_ROWS) if best.any() else 0.0
    return (1 - trust) * equal + trust * best / (best.sum() or 1.0)
