"""Ask a linear ridge regression whether the labels call for an unusual penalty.

A usual penalty hides a signal in a narrow direction, such as the difference of two
correlated columns. Among many columns and few rows, it is too weak.
"""

from dataclasses import dataclass

import numpy as np

from .._utils.typing import Array
from .held_out import HoldOut
from .ridge import RidgeFit, RidgePath, fit_ridge

# Relative to the widest component. The smallest reach minutes between two dates.
_PENALTIES = np.logspace(-12, 1, 40)
# A smaller gain in left-out error, in its standard errors, may be chance.
_LEAST_EVIDENCE = 2.0
# A distance between standardised columns all but ignores a direction of this variance.
_NARROW_VARIANCE = 0.1
# The share by which such a direction must lower the error to become a column. As a
# column it has seen the labels, which costs accuracy where it adds little.
_LEAST_GAIN = 0.15


@dataclass(frozen=True)
class PenaltyTrial:
    """The best ridge fit, beside the fit with a usual penalty.

    ``gain`` is the share by which the best fit lowers the left-out error, or 0 if that
    may be chance.
    """

    best: RidgeFit
    usual_coefficients: Array
    gain: float


def try_penalties(
    X: Array, target: Array, weights: Array, hold_out: HoldOut, usual: float
) -> PenaltyTrial:
    """Fit on standardised columns, which are overwritten."""
    found: list[Array] = []

    def choose(path: RidgePath) -> tuple[int, Array]:
        place = min(int(np.searchsorted(path.penalties, usual)), len(_PENALTIES) - 1)
        best, residuals = hold_out.best_penalty(path)
        found[:] = (
            path.axes @ path.on_axes[:, place],
            hold_out.residuals(path, place),
            residuals,
        )
        if best == place:  # two routes to one fit would differ by rounding
            found[1] = residuals
        return best, residuals

    best = fit_ridge(X, target, weights, choose=choose, relative_penalties=_PENALTIES)
    coefficients, before, after = found
    gains = before**2 - after**2
    if hold_out.groups is not None:
        gains = np.bincount(np.unique(hold_out.groups, return_inverse=True)[1], gains)
    is_clear = gains.sum() > _LEAST_EVIDENCE * gains.std() * np.sqrt(len(gains)) > 0
    return PenaltyTrial(
        best, coefficients, gains.sum() / (before @ before) if is_clear else 0.0
    )


def narrow_trial(
    X: Array, target: Array, weights: Array, hold_out: HoldOut
) -> PenaltyTrial | None:
    """Return the trial if the target follows a narrow direction of standardised X."""
    if X.shape[1] >= len(X):  # every direction outside the rows' span is narrow
        return None
    usual = _NARROW_VARIANCE * weights.sum()
    trial = try_penalties(X.copy(), target, weights, hold_out, usual)
    return trial if trial.gain >= _LEAST_GAIN and trial.best.penalty < usual else None


def narrow_direction(
    X: Array, target: Array, weights: Array, hold_out: HoldOut
) -> Array | None:
    """Return that direction, with a variance of 1, if there is one."""
    if (trial := narrow_trial(X, target, weights, hold_out)) is None:
        return None
    direction = trial.best.coefficients - trial.usual_coefficients
    return direction / np.sqrt(weights @ (X @ direction) ** 2 / weights.sum())
