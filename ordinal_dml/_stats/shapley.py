"""Shapley values: split the gap between two rows' scores over their columns.

From a start row, a sample's cells are taken over one by one, in some order. A
column's value is the mean change of the score at its own step. Each permutation's
changes add up to the whole gap, and so do their means.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import binom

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


def exact_values(score: MixedScore, starts: Array, used: Array) -> Array:
    """Return each start's mean changes over all orders of the ``used`` columns."""
    count = int(used.sum())
    members = np.arange(2**count)[:, np.newaxis] >> np.arange(count) & 1
    taken = np.ones((len(members), len(used)), dtype=bool)
    taken[:, used] = members
    scores = score(starts.repeat(len(taken)), np.tile(taken, (len(starts), 1)))
    # A set of columns is what some of its members complete, and the others follow.
    others = members.sum(axis=1, keepdims=True) - members
    shares = (2 * members - 1) / (count * binom(count - 1, others))
    values = np.zeros((len(starts), len(used)))
    values[:, used] = scores.reshape(len(starts), -1) @ shares
    return np.where(np.abs(values) > _ROUNDING, values, 0.0)
