"""Sampled Shapley values: split the gap between two rows' scores over their columns.

From a start row, a sample's cells are taken over one by one, in a random order. A
column's value is the mean change of the score at its own step. Each permutation's
changes add up to the whole gap, and so do their means.
"""

from collections.abc import Callable

import numpy as np

from .._utils.typing import Array

# A choice among more rows balances the starts better, and favours unremarkable ones.
_CHOICES = 4
# A change below this is rounding, and no effect.
_ROUNDING = 1e-13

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


def draw_permutations(count: int, used: Array, rng: np.random.Generator) -> Array:
    """Return the step at which each column is taken over; -1 where it is not used.

    Every second permutation reverses the one before it, which cancels noise.
    """
    turns = np.full((count, len(used)), -1)
    drawn = rng.random((count, used.sum()))
    drawn[1::2] = -drawn[:-1:2]
    turns[:, used] = drawn.argsort(axis=1).argsort(axis=1)
    return turns


def marginal_changes(score: MixedScore, starts: Array, turns: Array) -> Array:
    """Return each permutation's change of the score at each column's step."""
    n_steps = turns.max(axis=1, initial=-1) + 2  # the first takes nothing over
    firsts = np.cumsum(n_steps) - n_steps
    steps = np.arange(n_steps.sum()) - firsts.repeat(n_steps)
    taken = turns.repeat(n_steps, axis=0) < steps[:, np.newaxis]
    changes = np.diff(score(starts.repeat(n_steps), taken), append=0.0)
    changes = changes[firsts[:, np.newaxis] + turns.clip(0)]
    return np.where((turns >= 0) & (np.abs(changes) > _ROUNDING), changes, 0.0)
