"""Search for the fewest, and then the smallest, changes that reach another class.

Only changes that could be real are tried, and only steady ones are kept.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from .._stats.sampling import evenly_spaced
from .._utils.typing import Array
from ..encoding._table import Table
from ..explain import Counterfactual
from ..neighbors._votes import Queries
from ._trials import KEEP, Trials

# Each trial costs a prediction. A vote is bumpy, so a thin sweep can step over the only
# values that do it; the most promising moves then get a dense one.
_THIN_SWEEP, _DENSE_SWEEP, _N_DENSE_MOVES = 32, 300, 4
_JOINT_TRIALS, _JOINED_MOVES = 600, 8
_SHRINKING_ROUNDS = 2
# A change must hold at this many next values, so that no wiggle is sold as advice.
# Values that lie more percentiles away than this would show a real turn of the curve.
_STEADY_STEPS, _STEADY_REACH = 3, 0.25
_STEADY_BATCH, _MOST_BATCHES = 12, 8

# From queries to their distributions, and the places of their predicted classes.
Predict = Callable[[Queries], tuple[Array, Array]]


@dataclass(frozen=True)
class _Sweep:
    """The plausible trials of some columns, cheapest first, and what a few gained."""

    trials: Array
    tried: Array
    gains: Array
    succeeded: Array

    @property
    def front(self) -> Array:
        """The trials that gain more than all cheaper ones, the best first."""
        records = np.maximum.accumulate(np.r_[0, self.gains])
        return self.tried[np.diff(records) > 0][::-1]


@dataclass(frozen=True)
class Search:
    """One sample's search for any of the classes that ``wanted`` marks."""

    trials: Trials
    predict: Predict
    wanted: Array

    def run(self, names: list[str]) -> Counterfactual | None:
        """Return the best changes found, once ``predict`` has confirmed them."""
        model, options = self.trials.freedom.model, self.trials.freedom.options
        picks: Array | None = self._unchanged
        if not self.wanted[self.predict(self.trials.query)[1][0]]:
            picks = self._fewest() if options and self.wanted.any() else None
        if picks is None:
            return None
        changed = self.trials.tables(picks[np.newaxis])
        for j in np.flatnonzero(picks != KEEP).tolist():
            rounder = self.trials.rounded(picks, changed, j)
            if rounder is not None and self.wanted[self._answer(rounder)[1]]:
                changed = rounder
        distribution, place = self._answer(changed)
        if not self.wanted[place]:
            return None
        old, new = self.trials.sample.as_objects()[0], changed.as_objects()[0]
        columns = [options[j].column for j in np.flatnonzero(picks != KEEP)]
        classes = model.base.cases.classes.tolist()
        return Counterfactual(
            changes={names[j]: (old[j], new[j]) for j in columns},
            prediction=classes[place],
            distribution=dict(zip(classes, distribution.tolist(), strict=True)),
        )

    def _answer(self, row: Table) -> tuple[Array, int]:
        X, unread = self.trials.freedom.model.input.read(row)
        (distribution,), (place,) = self.predict(Queries(X, None, unread))
        return distribution, place

    @property
    def _unchanged(self) -> Array:
        return np.full(len(self.trials.freedom.options), KEEP)

    def _fewest(self) -> Array | None:
        sweeps: list[_Sweep] = []
        for n_changes in range(1, self.trials.freedom.max_changes + 1):
            new = self._sweeps(n_changes)
            joint = self.trials.plausible(self._joined(sweeps, n_changes))
            found = [self._successes(joint), *(s.tried[s.succeeded] for s in new)]
            picks = self._best(np.vstack(found))
            if picks is None and new:
                dense = [
                    evenly_spaced(s.trials, _DENSE_SWEEP) for s in new[:_N_DENSE_MOVES]
                ]
                picks = self._best(self._successes(np.vstack(dense)))
            if picks is not None:
                return self._shrunk(picks)
            sweeps = _promising(sweeps + new)
        return None

    def _sweeps(self, n_changes: int) -> list[_Sweep]:
        """Try the moves that change this many columns, the most promising first."""
        lists = []
        for group in self.trials.freedom.moves:
            if len(group) >= n_changes and (len(group) == 1 or n_changes > 1):
                trials = self.trials.moved(self._unchanged, group)
                trials = trials[(trials != KEEP).sum(axis=1) == n_changes]
                if len(trials := self._by_cost(self.trials.plausible(trials))):
                    lists.append(trials)
        tried = [evenly_spaced(each, self._sweep_size(each)) for each in lists]
        chances, succeeded = self._try(np.vstack([self._unchanged, *tried]))
        ends = np.cumsum([1, *map(len, tried)])
        return _promising(
            [
                _Sweep(trials, few, chances[a:b] - chances[0], succeeded[a:b])
                for trials, few, a, b in zip(lists, tried, ends, ends[1:], strict=False)
            ]
        )

    def _sweep_size(self, trials: Array) -> int:
        """Levels have no order to be thinned along."""
        options = self.trials.freedom.options
        changed = np.flatnonzero(trials[0] != KEEP)
        is_level = len(changed) == 1 and not options[changed[0]].encoder.is_ordered
        return _DENSE_SWEEP if is_level else _THIN_SWEEP

    def _joined(self, sweeps: list[_Sweep], n_changes: int) -> Array:
        """Combine a few trials from each of the best moves that share no column."""
        fronts = [front for each in sweeps if len(front := each.front)]
        fronts = fronts[: max(_JOINED_MOVES, n_changes + 2)]
        sets = [
            chosen
            for count in range(2, n_changes + 1)
            for chosen in combinations(fronts, count)
            if (uses := np.sum([f[0] != KEEP for f in chosen], axis=0)).max() == 1
            and uses.sum() == n_changes
        ]
        blocks = [self._unchanged[np.newaxis][:0]]
        for chosen in sets:
            count = max(int((_JOINT_TRIALS / len(sets)) ** (1 / len(chosen))), 1)
            few = (evenly_spaced(front, count) for front in chosen)
            blocks.append(np.max(list(product(*few)), axis=1))
        return np.vstack(blocks)

    def _shrunk(self, picks: Array) -> Array:
        """Take back as much of each change as the others allow."""
        for _ in range(_SHRINKING_ROUNDS):
            before = picks
            for group in self.trials.freedom.moves:
                if (picks[list(group)] == KEEP).any():
                    continue
                trials = self.trials.moved(picks, group)
                cost = self.trials.costs(picks[np.newaxis])
                trials = self.trials.plausible(trials[self.trials.costs(trials) < cost])
                trials = self._by_cost(trials)
                # The costliest are next to the present picks, so they all get a try.
                trials = np.r_[
                    evenly_spaced(trials, _THIN_SWEEP), trials[-_THIN_SWEEP:]
                ]
                better = self._best(self._successes(trials))
                picks = picks if better is None else better
            if np.array_equal(picks, before):
                break
        return picks

    def _best(self, successes: Array) -> Array | None:
        """Return the steady trial of the fewest and the smallest changes."""
        ranked = self._by_cost(np.unique(successes, axis=0))
        ranked = ranked[np.argsort((ranked != KEEP).sum(axis=1), kind="stable")]
        ranked = np.r_[
            ranked[:_STEADY_BATCH],
            evenly_spaced(ranked[_STEADY_BATCH:], _STEADY_BATCH * _MOST_BATCHES),
        ]
        for first in range(0, len(ranked), _STEADY_BATCH):
            batch = ranked[first : first + _STEADY_BATCH]
            onward = [
                self.trials.onward(p, _STEADY_STEPS, _STEADY_REACH) for p in batch
            ]
            firsts = np.cumsum([0, *map(len, onward)])[:-1]
            holds = np.logical_and.reduceat(self._try(np.vstack(onward))[1], firsts)
            if holds.any():
                return batch[holds.argmax()]
        return None

    def _by_cost(self, trials: Array) -> Array:
        return trials[np.argsort(self.trials.costs(trials), kind="stable")]

    def _successes(self, trials: Array) -> Array:
        return trials[self._try(trials)[1]] if len(trials) else trials

    def _try(self, trials: Array) -> tuple[Array, Array]:
        """Return each trial's chance of a wanted class, and whether it predicts one."""
        distribution, places = self.predict(self.trials.queries(trials))
        return distribution @ self.wanted, self.wanted[places]


def _promising(sweeps: list[_Sweep]) -> list[_Sweep]:
    return sorted(sweeps, key=lambda each: -each.gains.max())


def wanted_classes(ranks: Array, now: int, direction: str, to: int | None) -> Array:
    """Mark the classes beyond the present one, or those that reach or pass a rank."""
    if to is None:
        return ranks > ranks[now] if direction == "higher" else ranks < ranks[now]
    return ranks >= to if to >= ranks[now] else ranks <= to
