"""Tilt a vote as little as will bring its mean to the guide's score."""

import numpy as np

from .._utils.typing import Array

# Keeps the tilt finite where the score lies beyond every case. A larger value would
# leave the vote's mean farther from the score.
STIFFNESS = 1e-4
_MOST_STEPS = 100
_TOLERANCE = 1e-13


def tilted(shares: Array, class_scores: Array, targets: Array) -> Array:
    """Return each row of class shares times exp(θ class_scores), normalised.

    θ solves  mean score - target + STIFFNESS θ = 0,  which rises with θ. So Newton's
    steps are safe within a bracket that each of them narrows.
    """
    with np.errstate(divide="ignore"):
        logs = np.log(shares.T)
    scores, result = class_scores[:, np.newaxis], np.empty_like(logs)
    low = (targets - class_scores.max()) / STIFFNESS
    high = (targets - class_scores.min()) / STIFFNESS
    tilts, open_rows = np.zeros(len(targets)).clip(low, high), np.arange(len(targets))
    for _ in range(_MOST_STEPS):
        logits = logs + scores * tilts
        weights = np.exp(logits - logits.max(axis=0))
        weights /= weights.sum(axis=0)
        result[:, open_rows] = weights
        means = (scores * weights).sum(axis=0)
        excess = means - targets + STIFFNESS * tilts
        slopes = ((scores - means) ** 2 * weights).sum(axis=0) + STIFFNESS
        low, high = np.where(excess < 0, tilts, low), np.where(excess > 0, tilts, high)
        newton = tilts - excess / slopes
        tilts = np.where((low < newton) & (newton < high), newton, (low + high) / 2)

        unsolved = np.abs(excess) > _TOLERANCE
        if not unsolved.any():
            break
        open_rows, tilts, targets, low, high = (
            values[unsolved] for values in (open_rows, tilts, targets, low, high)
        )
        logs = logs[:, unsolved]
    return result.T
