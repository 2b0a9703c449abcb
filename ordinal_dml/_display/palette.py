"""The colours of classes, which pages and plots share."""

import numpy as np

from .._utils.typing import Array


def rank_colors(n_classes: int) -> Array:
    """Return viridis from dark to light, an order that survives colour blindness."""
    from matplotlib import colormaps  # only now, because it is slow to load

    return colormaps["viridis"](np.linspace(0.05, 0.97, n_classes))
