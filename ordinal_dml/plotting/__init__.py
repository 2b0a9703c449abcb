"""Pictures of ordinal models.

Each function returns the axes that it drew on, and shows nothing. Classes always run
from dark (lowest) to light (highest), and legends list them in that order. In place of
a model, a fitted ``Pipeline``, search or conformal classifier around it will do.
"""

from ._cases import plot_explanation, plot_neighbors
from ._effects import plot_effects
from ._fits import (
    plot_calibration,
    plot_history,
    plot_importances,
    plot_metric,
    plot_thresholds,
)
from ._spaces import plot_classifier, plot_projection

__all__ = [
    "plot_calibration",
    "plot_classifier",
    "plot_effects",
    "plot_explanation",
    "plot_history",
    "plot_importances",
    "plot_metric",
    "plot_neighbors",
    "plot_projection",
    "plot_thresholds",
]
