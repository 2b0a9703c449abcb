"""One piecewise linear curve for each column."""

from dataclasses import dataclass, replace

import numpy as np

from .._storage.packing import stored_as
from .._utils.typing import Array
from ._interpolate import interpolate


@stored_as("curves")
@dataclass(frozen=True)
class Curves:
    """Feature j's curve has the knots and heights at ``starts[j]:starts[j + 1]``."""

    knots: Array
    heights: Array
    starts: Array

    def effects(self, X: Array) -> Array:
        """Return each curve's height; beyond its knots, a curve stays level."""
        return interpolate(X, self.knots, self.heights, self.starts)

    def predict(self, X: Array) -> Array:
        """Return the sum of the curves."""
        return self.effects(X).sum(axis=1)

    def times(self, factor: float) -> "Curves":
        """Return the curves on another scale."""
        return replace(self, heights=factor * self.heights)

    def centred(self, X: Array, weights: Array) -> "Curves":
        """Shift each curve so that its mean over these rows is zero."""
        means = np.average(self.effects(X), axis=0, weights=weights)
        return replace(self, heights=self.heights - means.repeat(np.diff(self.starts)))
