"""Split a sample's score over its columns, by sampled Shapley values.

A *walk* starts at a training row and takes over the sample's cells one by one, in a
random order. A column's push is the mean change of the score at its own step. Each
walk's changes add up to the whole difference, and so do their means.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._utils.typing import Array

# A choice among more rows balances the starts better, and favours unremarkable ones.
_CHOICES = 4

# score(starts, taken) scores those starts with the sample's cells where `taken` is set.
MixedScore = Callable[[Array, Array], Array]


def representative_rows(
    X: Array, scores: Array, weights: Array, count: int, rng: np.random.Generator
) -> Array:
    """Draw a row from each slice of the scores, keeping the column means on course."""
    order = np.argsort(scores, kind="stable")
    heights = (np.arange(count)[:, np.newaxis] + rng.random((count, _CHOICES))) / count
    cumulative = np.cumsum(weights[order])
    choices = order[np.searchsorted(cumulative, heights * cumulative[-1])]
    centred = X - np.average(X, axis=0, weights=weights)
    rows, drift = np.empty(count, dtype=np.intp), np.zeros(X.shape[1])
    for place in rng.permutation(count):
        drifts = drift + centred[choices[place]]
        best = (drifts**2).sum(axis=1).argmin()
        rows[place], drift = choices[place, best], drifts[best]
    return rows


@dataclass(frozen=True)
class Walks:
    """The same walks serve every sample, so a push does not depend on its batch.

    Attributes
    ----------
    starts, start_scores : ndarray of shape (n_walks,)
        Training rows, and their scores.
    turns : ndarray of shape (n_walks, n_columns)
        The step at which each column is taken over; -1 for one that is not used.
    """

    starts: Array
    start_scores: Array
    turns: Array

    @classmethod
    def draw(
        cls, starts: Array, start_scores: Array, used: Array, rng: np.random.Generator
    ) -> "Walks":
        """Give every second walk the reverse of the last order, which cancels noise."""
        turns = np.full((len(starts), len(used)), -1)
        drawn = rng.random((len(starts), used.sum()))
        drawn[1::2] = -drawn[:-1:2]
        turns[:, used] = drawn.argsort(axis=1).argsort(axis=1)
        return cls(starts, start_scores, turns)

    @property
    def baseline(self) -> float:
        """The mean score, from which the pushes start."""
        return float(self.start_scores.mean())

    def steps(self, score: MixedScore, target: float) -> Array:
        """Return each walk's change of the score at each column's step."""
        n_walks, n_steps = len(self.starts), self.turns.max() + 1
        taken = self.turns[:, np.newaxis] <= np.arange(n_steps)[:, np.newaxis]
        scores = score(self.starts.repeat(n_steps), np.concatenate(taken))
        changes = np.diff(
            scores.reshape(n_walks, n_steps), prepend=self.start_scores[:, np.newaxis]
        )
        steps = np.take_along_axis(changes, self.turns, axis=1) * (self.turns >= 0)
        # A row that is left out of its own score ends elsewhere than the walks do.
        sizes = np.abs(steps.mean(axis=0))
        sizes = sizes if sizes.any() else self.turns[0] >= 0
        shortfall = target - self.baseline - steps.sum() / n_walks
        return steps + shortfall * sizes / sizes.sum()
