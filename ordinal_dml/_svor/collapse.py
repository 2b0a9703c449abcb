"""Notice a fit that imbalance has collapsed, and soften the one that replaces it."""

from dataclasses import replace

import numpy as np

from .solver.model import Settings
from .solver.problem import Solution
from .solver.scatter import Classes

# A fit has collapsed if it predicts the smaller classes less often than this share of
# their frequency. A higher share would warn of, and refit, more fits that are sound.
_COLLAPSED_SHARE = 0.25
_IMBALANCED_RATIO = 1.5
# Classes that collapse a fit overlap widely, so at the full cost a kernel would chase
# the few, heavily weighted rows of the small ones.
_SOFTENING = 0.02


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
