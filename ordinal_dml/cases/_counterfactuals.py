"""Search for the fewest, and then the smallest, changes that reach another class.

A *trial* is a line of picks: an option for each column that may vary, or KEEP.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from math import comb

import numpy as np

from .._tables.table import Table
from .._utils.typing import Array
from .._voting.votes import Queries
from ..explain import Counterfactual
from ._model import CaseModel
from ._options import Options

KEEP = -1
# Each trial costs a prediction. A vote is bumpy, so a thin sweep can step over the only
# values that do it; the most promising columns then get a dense one.
_THIN_SWEEP, _DENSE_SWEEP, _N_DENSE_COLUMNS = 32, 300, 3
_JOINT_TRIALS, _SPARE_COLUMNS = 600, 3
_SHRINKING_ROUNDS = 3

# From queries to their distributions, and the places of their predicted classes.
Predict = Callable[[Queries], tuple[Array, Array]]


def _thinned(values: Array, count: int) -> Array:
    return values[
        np.unique(
            np.linspace(0, len(values) - 1, min(count, len(values))).round().astype(int)
        )
    ]


@dataclass(frozen=True)
class Search:
    """One sample's search for any of the classes that ``wanted`` marks."""

    model: CaseModel
    predict: Predict
    options: list[Options]
    sample: Table
    query: Queries
    wanted: Array

    def run(self, max_changes: int, names: list[str]) -> Counterfactual | None:
        """Return the best changes found, once ``predict`` has confirmed them."""
        picks: Array | None = np.full(len(self.options), KEEP)
        if not self.wanted[self.predict(self.query)[1][0]]:
            picks = (
                self._fewest(max_changes)
                if self.options and self.wanted.any()
                else None
            )
        if picks is None:
            return None
        changed = self._tables(picks[np.newaxis])
        X, unread = self.model.input.read(changed)
        (distribution,), (place,) = self.predict(Queries(X, None, unread))
        if not self.wanted[place]:
            return None
        old, new = self.sample.as_objects()[0], changed.as_objects()[0]
        columns = [
            each.column
            for each, p in zip(self.options, picks, strict=True)
            if p != KEEP
        ]
        classes = self.model.base.cases.classes.tolist()
        return Counterfactual(
            changes={names[j]: (old[j], new[j]) for j in columns},
            prediction=classes[place],
            distribution=dict(zip(classes, distribution.tolist(), strict=True)),
        )

    def _fewest(self, max_changes: int) -> Array | None:
        unchanged = np.full(len(self.options), KEEP)
        every = [np.flatnonzero(np.isfinite(costs[:-1])) for costs in self._costs]
        # Levels have no order to be thinned along.
        swept = [
            _thinned(picks, _THIN_SWEEP if each.encoder.is_ordered else _DENSE_SWEEP)
            for each, picks in zip(self.options, every, strict=True)
        ]
        trials = np.vstack(
            [unchanged, *(_varied(unchanged, *pair) for pair in enumerate(swept))]
        )
        chances, succeeded = self._try(trials)
        gains = np.split(
            chances[1:] - chances[0], np.cumsum(list(map(len, swept)))[:-1]
        )
        promising = np.argsort([-each.max(initial=0) for each in gains], kind="stable")
        if not succeeded.any():
            dense = [
                _varied(unchanged, j, _thinned(every[j], _DENSE_SWEEP))
                for j in promising[:_N_DENSE_COLUMNS]
                if len(every[j]) > len(swept[j])
            ]
            trials = np.vstack([unchanged, *dense])
            succeeded = self._try(trials)[1]
        fronts = {
            j: self._front(j, swept[j], gains[j])
            for j in promising
            if gains[j].any() and gains[j].max() > 0
        }
        for n_changes in range(2, min(max_changes, len(fronts)) + 1):
            if succeeded.any():
                break
            trials = _joint_trials(unchanged, fronts, n_changes)
            succeeded = self._try(trials)[1]
        return (
            self._shrunk(self._cheapest(trials[succeeded])) if succeeded.any() else None
        )

    def _front(self, j: int, picks: Array, gains: Array) -> Array:
        """Return the picks that gain more than all cheaper ones."""
        order = np.lexsort((-gains, self._costs[j][picks]))
        records = np.maximum.accumulate(np.r_[0, gains[order]])
        return picks[order[np.diff(records) > 0]]

    def _cheapest(self, trials: Array) -> Array:
        costs = sum(
            costs[picks] for costs, picks in zip(self._costs, trials.T, strict=True)
        )
        return trials[np.lexsort((costs, (trials != KEEP).sum(axis=1)))[0]]

    def _shrunk(self, picks: Array) -> Array:
        """Take back as much of each change as the others allow."""
        for _ in range(_SHRINKING_ROUNDS):
            before = picks
            for j in np.flatnonzero(picks != KEEP).tolist():
                costs = self._costs[j][:-1]
                cheaper = np.flatnonzero(costs < costs[picks[j]])
                by_cost = cheaper[np.argsort(costs[cheaper])]
                # The costliest are next to the present pick, so they all get a try.
                tried = np.r_[
                    KEEP, _thinned(by_cost, _THIN_SWEEP), by_cost[-_THIN_SWEEP:]
                ]
                trials = _varied(picks, j, np.unique(tried))
                picks = self._cheapest(np.vstack([picks, trials[self._try(trials)[1]]]))
            if np.array_equal(picks, before):
                break
        return picks

    @cached_property
    def _costs(self) -> list[Array]:
        """Each option's cost, followed by that of KEEP."""
        return [
            np.append(each.costs(self.sample.columns[each.column]), 0.0)
            for each in self.options
        ]

    def _try(self, trials: Array) -> tuple[Array, Array]:
        """Return each trial's chance of a wanted class, and whether it predicts one."""
        distribution, places = self.predict(self._queries(trials))
        return distribution @ self.wanted, self.wanted[places]

    def _queries(self, trials: Array) -> Queries:
        sources = self.model.input.sources
        if sources is None:
            return Queries(self.model.input.read(self._tables(trials))[0])
        X, unread = self.query.X.repeat(len(trials), axis=0), self.query.unread
        unread = None if unread is None else unread.repeat(len(trials), axis=0)
        for each, picks in zip(self.options, trials.T, strict=True):
            rows, numbers = (
                np.flatnonzero(picks != KEEP),
                np.flatnonzero(sources == each.column),
            )
            X[np.ix_(rows, numbers)] = each.rows.X[np.ix_(picks[rows], numbers)]
            if unread is not None:
                unread[rows, each.column] = False
        return Queries(X, None, unread, self.query.n_threads)

    def _tables(self, trials: Array) -> Table:
        table = self.sample.take(np.zeros(len(trials), dtype=int))
        for each, picks in zip(self.options, trials.T, strict=True):
            if (picks != KEEP).any():
                cells = each.rows.table.columns[each.column].joined(
                    self.sample.columns[each.column]
                )
                table.columns[each.column] = cells.with_values(cells.values[picks])
        return table


def _varied(picks: Array, j: int, options: Array) -> Array:
    trials = np.tile(picks, (len(options), 1))
    trials[:, j] = options
    return trials


def _joint_trials(unchanged: Array, fronts: dict[int, Array], n_changes: int) -> Array:
    """Combine a few picks from each of the most promising columns, which come first."""
    columns = list(fronts)[: n_changes + _SPARE_COLUMNS]
    per_column = int((_JOINT_TRIALS / comb(len(columns), n_changes)) ** (1 / n_changes))
    few = {j: _thinned(fronts[j][::-1], max(per_column, 1)) for j in columns}
    blocks = []
    for chosen in combinations(columns, n_changes):
        picks = list(product(*(few[j] for j in chosen)))
        blocks.append(np.tile(unchanged, (len(picks), 1)))
        blocks[-1][:, chosen] = picks
    return np.vstack(blocks)


def wanted_classes(ranks: Array, now: int, direction: str, to: int | None) -> Array:
    """Mark the classes beyond the present one, or those that reach or pass a rank."""
    if to is None:
        return ranks > ranks[now] if direction == "higher" else ranks < ranks[now]
    return ranks >= to if to >= ranks[now] else ranks <= to
