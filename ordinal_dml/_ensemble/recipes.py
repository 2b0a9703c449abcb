"""The kinds of member, and the draws that make members of one kind differ."""

from dataclasses import dataclass

import numpy as np

# With fewer, too many members would miss every feature that matters.
_LEAST_FEATURES = 4


@dataclass(frozen=True)
class Recipe:
    """How to make one kind of member.

    Attributes
    ----------
    kernel : str or None
        The kernel of its learner; None is linear.
    n_landmarks : int or None
        More follow the kernel more closely, and slow both fit and predict.
    weighs_features : bool
        Whether its features are stretched by their relevance.
    """

    kernel: str | None = None
    n_landmarks: int | None = None
    weighs_features: bool = False

    def width(self, max_features: float, n_features: int) -> int:
        """Resolve a number or share of the features; a kernel drops half as many."""
        if isinstance(max_features, float | np.floating):
            max_features = max(round(max_features * n_features), _LEAST_FEATURES)
        width = min(int(max_features), n_features)
        return (width + n_features + 1) // 2 if self.kernel else width


LINEAR = Recipe()
LAPLACIAN = Recipe("laplacian", n_landmarks=300, weighs_features=True)
RBF = Recipe("rbf", n_landmarks=200)
DEFAULT_CYCLE = (LINEAR, LAPLACIAN, RBF, LINEAR, LAPLACIAN)
