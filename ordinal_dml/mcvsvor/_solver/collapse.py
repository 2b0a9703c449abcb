"""Notice a fit that imbalance has collapsed, and put a sound one in its place."""

from dataclasses import replace

import numpy as np
from scipy.stats import chi2

from ..._stats.axes import covariance
from .model import Settings
from .problem import Solution
from .scatter import Classes

# A fit has collapsed if it predicts the smaller classes less often than this share of
# their frequency. A higher share would warn of, and refit, more fits that are sound.
_COLLAPSED_SHARE = 0.25
_IMBALANCED_RATIO = 1.5
# Classes that collapse a fit overlap widely, so at the full cost a kernel would chase
# the few, heavily weighted rows of the small ones.
_SOFTENING = 0.02
# How often a score of pure noise may be taken for a real one.
_SIGNIFICANCE = 0.001


def has_collapsed(solution: Solution, classes: Classes) -> bool:
    """Tell whether imbalance has made a fit predict little but one class."""
    if classes.totals.max() < _IMBALANCED_RATIO * classes.totals.min():
        return False
    codes = np.searchsorted(solution.thresholds, solution.scores, "right")
    others = classes.total - np.bincount(codes, classes.weights).max()
    return others < _COLLAPSED_SHARE * (classes.total - classes.totals.max())


def softened(settings: Settings) -> Settings:
    """Return the settings of the balanced fit that follows a collapse."""
    penalty = replace(settings.penalty, C=settings.penalty.C * _SOFTENING)
    return replace(settings, penalty=penalty)


def beats_chance(scores: np.ndarray, classes: Classes, n_coefficients: int) -> bool:
    """Tell whether scores follow the classes better than a fit to noise would."""
    codes = classes.codes
    (variance, joint), (_, of_codes) = covariance(np.c_[scores, codes], classes.weights)
    n_rows = max(classes.total, len(scores))
    # The penalty leaves a fit far fewer degrees of freedom than rows.
    n_coefficients = min(n_coefficients, len(scores) // 10 + 1)
    by_chance = chi2.isf(_SIGNIFICANCE, n_coefficients) / n_rows
    return bool(joint > 0 and joint**2 > by_chance * variance * of_codes)


def cuts_by_share(scores: np.ndarray, classes: Classes) -> np.ndarray:
    """Place each cut where fewest rows fall on its wrong side.

    Each side gets at least enough rows for the fit not to count as collapsed.
    """
    values, places = np.unique(scores.round(9), return_inverse=True)
    edges = np.r_[values[0] - 1, (values[1:] + values[:-1]) / 2, values[-1] + 1]
    passed = np.r_[0, np.bincount(places, classes.weights).cumsum()]
    cuts = []
    for split, lower in zip(classes.starts[1:], classes.totals.cumsum()):
        low = np.bincount(places[:split], classes.weights[:split], len(values))
        errors = (passed - 2 * np.r_[0, low.cumsum()]) / classes.total
        least = _COLLAPSED_SHARE * np.array([lower, classes.total - lower])
        shortfall = np.maximum(least[0] - passed, least[1] - (passed[-1] - passed))
        cuts.append(edges[np.lexsort((errors.round(12), shortfall.clip(0)))[0]])
    return np.sort(cuts)
