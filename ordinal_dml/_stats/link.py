"""The proportional-odds link, from a score to the probabilities of the classes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .._storage.packing import stored_as
from .._utils.typing import Array


def class_probabilities(cuts: Array, scores: Array) -> Array:
    """Return each class's probability; equal or infinite cuts leave a class none."""
    edges = np.concatenate([[-np.inf], cuts, [np.inf]])
    with np.errstate(invalid="ignore"):
        widths = np.fmax(-np.expm1(edges[:-1] - edges[1:]), 0.0)
    # As a product, which unlike a difference keeps tiny probabilities exact.
    margins = edges - scores[:, np.newaxis]
    return expit(margins[:, 1:]) * expit(-margins[:, :-1]) * widths


@stored_as("link")
@dataclass(frozen=True)
class Link:
    """P(y <= c) = logistic(cuts[c] - slope * (score - level))."""

    cuts: Array
    slope: float
    level: float

    @property
    def thresholds(self) -> Array:
        """The scores at which each cut is as likely passed as not."""
        if not self.slope:
            return np.where(self.cuts >= 0, np.inf, -np.inf)
        return self.level + self.cuts / self.slope

    def logits(self, scores: Array) -> Array:
        """Put scores on the scale of the cuts."""
        return self.slope * (scores - self.level)

    def distribution(self, scores: Array) -> Array:
        """Return the classes' probabilities."""
        return class_probabilities(self.cuts, self.logits(scores))

    def derivatives(self, scores: Array, codes: Array) -> tuple[Array, Array]:
        """Return the log loss's first two derivatives in the logit of each score."""
        edges = np.r_[-np.inf, self.cuts, np.inf]
        logits = self.logits(scores)
        upper, lower = expit(logits - edges[codes + 1]), expit(edges[codes] - logits)
        return upper - lower, upper * (1 - upper) + lower * (1 - lower)
