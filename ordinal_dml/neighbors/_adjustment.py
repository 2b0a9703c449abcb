"""What a case indicates for a sample, once it is adjusted for their differences.

Under the link, a case's class covers a span of quantiles at the case's own score. The
case keeps that span at the sample's score, where it may fall into other classes.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from .._stats.link import Link
from .._storage.packing import stored_as
from .._utils.typing import Array
from ._tally import tally_indications


@stored_as("scored cases")
@dataclass(frozen=True)
class ScoredCases:
    """The cases' classes and scores, as new rows with their cells would get them."""

    link: Link
    codes: Array
    scores: Array

    @cached_property
    def spans(self) -> Array:
        """The quantiles of each case's class; less one if they all lie above a half."""
        edges = np.r_[-np.inf, self.link.cuts, np.inf]
        margins = edges[self.codes[:, np.newaxis] + [0, 1]]
        margins -= self.link.logits(self.scores)[:, np.newaxis]
        # Measured from the nearer end, a span in either tail keeps its digits.
        return np.where(margins[:, :1] > 0, -expit(-margins), expit(margins))


@dataclass(frozen=True)
class Adjustment:
    """Adjusts cases to some samples' ``scores``.

    ``full_scores`` are those under the full fit, by which a case is known for a copy.
    They differ only for training rows that are held out.
    """

    cases: ScoredCases
    scores: Array
    full_scores: Array

    def tally(self, rows: Array, weights: Array) -> Array:
        """Add up the weighted indications of these cases, one line for each sample."""
        cases = self.cases
        margins = cases.link.cuts - cases.link.logits(self.scores)[:, np.newaxis]
        quantiles = np.stack([expit(margins), -expit(-margins)], axis=1)
        return tally_indications(
            quantiles,
            self.full_scores,
            rows,
            weights,
            cases.spans,
            cases.scores,
            cases.codes,
        )

    def of_sample(self, i: int, rows: Array) -> Array:
        """Return the indication of each of these cases on one sample."""
        same = np.full(len(rows), i)
        each = replace(
            self, scores=self.scores[same], full_scores=self.full_scores[same]
        )
        return each.tally(rows[:, np.newaxis], np.ones((len(rows), 1)))
