"""The default guide: two kernel scores, on features stretched where the label moves."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from .._neighbors._copies import find_copies
from .._utils.blocks import row_blocks
from .._utils.linalg import sample_rows
from .._utils.records import stored_as
from .._utils.ridge import principal_components
from .._utils.threads import ThreadTeam
from .._utils.typing import Array
from .kernel_score import KernelScore, fit_kernel_score

# A fit costs its rows times the square of its landmarks. More of both gain a little.
_MOST_ROWS = 20_000
_LANDMARK_RANGE = (500, 700)
# The pilot fit only has to show the directions in which the label moves.
_PILOT_ROWS = 2500
_PILOT_LANDMARKS = 300
# At 0.5 the stretch would follow the pilot's gradients fully, and so its noise too.
_STRETCH_POWER = 0.35
# With this many rows, fitted shares are trusted as much as equal ones.
_HALFWAY_ROWS = 1000
_PREDICTED_ROWS = 20_000


@stored_as("smooth guide")
@dataclass(frozen=True)
class SmoothGuide:
    """A weighted mean of kernel scores."""

    parts: list[KernelScore]
    shares: Array

    def predict(self, X: Array) -> Array:
        """Return the score."""
        return self.shares @ np.array([part.predict(X) for part in self.parts])


def fit_smooth_guide(
    X: Array,
    target: Array,
    weights: Array,
    units: Array,
    team: ThreadTeam,
    rng: np.random.Generator,
    advance: Callable[[], object],
) -> tuple[SmoothGuide, Array]:
    """Return the guide, and each row's score by a fit that left that row out.

    ``units`` are the factors that put the columns on comparable scales.
    """
    present = np.flatnonzero(weights)
    rows = present[sample_rows(len(present), _MOST_ROWS, rng)]
    sample = X[rows], target[rows], weights[rows]
    n_earlier = find_copies(sample[0], np.zeros(len(rows), np.int64))[1]
    distinct = rng.permutation(rows[n_earlier == 0])
    landmarks = X[distinct[: int(np.clip(10 * np.sqrt(len(rows)), *_LANDMARK_RANGE))]]

    pilot_rows = sample_rows(len(rows), _PILOT_ROWS, rng)
    pilot = sample[0][pilot_rows], sample[1][pilot_rows], sample[2][pilot_rows]
    stretches = _stretches(*pilot, landmarks, units)
    advance()

    def fit_part(distance: str) -> tuple[KernelScore, Array]:
        score, fit = fit_kernel_score(
            *sample, landmarks=landmarks, stretch=stretches[distance], distance=distance
        )
        advance()
        return score, fit.left_out

    parts, left_outs = zip(*team.map(fit_part, stretches), strict=True)
    left_out = np.column_stack(left_outs)
    guide = SmoothGuide(list(parts), _shares(left_out, *sample[1:]))

    scores, others = np.empty(len(X)), np.delete(np.arange(len(X)), rows)
    scores[rows] = left_out @ guide.shares

    def predict_block(block: slice) -> None:
        scores[others[block]] = guide.predict(X[others[block]])

    team.map(predict_block, row_blocks(len(others), _PREDICTED_ROWS))
    return guide, scores


def _stretches(
    X: Array, target: Array, weights: Array, landmarks: Array, units: Array
) -> dict[str, Array]:
    """Stretch by the mean outer product of a pilot fit's gradients.

    The Euclidean score gets that whole matrix, and follows oblique trends. The
    Manhattan score gets its diagonal, and adds up effects of single columns.
    """
    pilot, _ = fit_kernel_score(
        X,
        target,
        weights,
        landmarks=landmarks[:_PILOT_LANDMARKS],
        stretch=units,
        distance="euclidean",
    )
    gradients = pilot.gradients(X) * np.sqrt(weights)[:, np.newaxis]
    if not gradients.any():
        return {"euclidean": units, "manhattan": units}
    gradients /= np.abs(gradients).max()
    values, axes = principal_components(gradients)
    return {
        "euclidean": units[:, np.newaxis] * axes * values**_STRETCH_POWER,
        "manhattan": units * (gradients**2).sum(axis=0) ** _STRETCH_POWER,
    }


def _shares(left_out: Array, target: Array, weights: Array) -> Array:
    """Move from equal shares towards those that fit best, as the rows grow."""
    equal = np.full(left_out.shape[1], 1 / left_out.shape[1])
    roots, level = np.sqrt(weights), np.average(target, weights=weights)
    best = nnls((left_out - level) * roots[:, np.newaxis], (target - level) * roots)[0]
    trust = len(target) / (len(target) + _HALFWAY_ROWS) if best.any() else 0.0
    return (1 - trust) * equal + trust * best / (best.sum() or 1.0)
