"""Split a score over the columns of a table, by Shapley values.

The additive part of a score splits exactly. The rest is enumerated where it reads few
columns, and otherwise sampled.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .._stats.shapley import (
    MixedScore,
    draw_permutations,
    exact_values,
    marginal_changes,
    representative_rows,
)
from .._utils.blocks import row_blocks
from .._utils.typing import Array
from ..neighbors._votes import Queries
from ._input import Rows
from ._model import CaseModel

# More permutations steady the values. Each costs a score a column, so wide tables get
# fewer: the least and the most, and the scores that they may cost in between.
_SAMPLE_PERMUTATIONS, _SAMPLE_SCORES = (8, 48), 1400
_CASE_PERMUTATIONS, _CASE_SCORES = (2, 8), 120
# Each further column doubles the sets to score, and so halves the rows to start from.
_ENUMERATED_COLUMNS, _ENUMERATED_SCORES, _MOST_STARTS = 6, 6400, 400
# Rounds of permutations are added until every standard error is within this share of
# the largest value. Then only columns of much the same worth can trade places.
_STEADY_ERROR, _MOST_ROUNDS = 0.04, 6
# An importance is a mean over many rows, each of which needs fewer permutations.
_IMPORTANCE_PERMUTATIONS, _IMPORTANCE_SCORES = (2, 12), 200
_IMPORTANCE_ROWS, _IMPORTANCE_VALUES = (12, 96), 3e6
# The scores that one column's effect may cost, and those that all columns' may.
_GRID_SCORES, _ALL_GRID_SCORES = 3000, 45_000
_MIXED_VALUES = 2**21


def _even_count(bounds: tuple[int, int], n_scores: int, n_columns: int) -> int:
    return 2 * round(np.clip(n_scores / max(n_columns, 1), *bounds) / 2)


# Training rows that stand for all, and a permutation that starts at each.
_Background = tuple[Rows, Array]


@dataclass(frozen=True)
class Attribution:
    """The same draws serve every sample, so no value depends on its batch."""

    model: CaseModel
    _rounds: dict[int, _Background] = field(default_factory=dict)
    _grid_starts: dict[int, list[Rows]] = field(default_factory=dict)

    @cached_property
    def _joint(self) -> Array:
        """Marks the columns that ``rest`` reads."""
        model, sources = self.model, self.model.input.sources
        if sources is None:
            return model.used
        read = sources[model.score_model.joint_features(len(sources))]
        return np.isin(np.arange(len(model.used)), read)

    @property
    def _is_exact(self) -> bool:
        return not self._joint.any()

    def additive(self, X: Array) -> Array:
        """Return what each column adds by its curves, centred on the training rows."""
        model = self.model
        if model.score_model.curves is None or model.input.sources is None:
            return np.zeros((len(X), len(model.used)))
        return model.by_column(model.score_model.curves.effects(X))

    def rest(self, X: Array) -> Array:
        """Return the part of the score that ``additive`` leaves."""
        return self.model.scores(X) - self.additive(X).sum(axis=1)

    def contributions(self, sample: Rows) -> tuple[Array, Array]:
        """Return a sample's Shapley values, and the mean sizes of their changes."""
        if self._is_exact:
            changes = self.additive(sample.X)
        elif self._joint.sum() <= _ENUMERATED_COLUMNS:
            starts = np.arange(len(self._starts.X))
            score = self._mixed_rest(self._starts, sample)
            changes = self.additive(sample.X) + exact_values(score, starts, self._joint)
        else:
            changes = self._steady_changes(sample)
        return changes.mean(axis=0), np.abs(changes).mean(axis=0)

    def adjustments(self, cases: Rows, sample: Rows, differ: Array) -> Array:
        """Split the gap from each case's score to the sample's, where cells differ."""
        values = (self.additive(sample.X) - self.additive(cases.X)) * differ
        if self._is_exact:
            return values
        score, differ = self._mixed_rest(cases, sample), differ & self._joint
        for i, columns in enumerate(differ):
            if columns.sum() > _ENUMERATED_COLUMNS:
                count = _even_count(_CASE_PERMUTATIONS, _CASE_SCORES, columns.sum())
                turns = draw_permutations(count, columns, np.random.default_rng(0))
                values[i] += marginal_changes(score, np.full(count, i), turns).mean(0)
            elif columns.any():
                values[i] += exact_values(score, np.array([i]), columns)[0]
        return values

    def importances(self) -> Array:
        """Return each column's mean absolute Shapley value, as a share of all."""
        model, cases = self.model, self.model.base.cases
        additive = self.additive(self._subsample.X)
        sizes = np.average(np.abs(additive), 0, cases.weights_of(cases.subsample))
        if not self._is_exact:
            # A few rows then only have to tell what the rest adds to those sizes.
            background = self._draw(
                _IMPORTANCE_PERMUTATIONS, _IMPORTANCE_SCORES, model.used, 0
            )
            cost = background[1].size * cases.X.shape[1]
            count = int(np.clip(_IMPORTANCE_VALUES / cost, *_IMPORTANCE_ROWS))
            rows = self._representatives(count, np.random.default_rng(1))
            values = [
                self._changes(rows.take([i]), background).mean(axis=0)
                for i in range(count)
            ]
            sizes += (np.abs(values) - np.abs(self.additive(rows.X))).mean(axis=0)
        sizes = sizes.clip(0) if (sizes > 0).any() else model.used
        return sizes / sizes.sum()

    def partial_dependence(self, column: int, grid: Rows, weights: Array) -> Array:
        """Return the centred mean score at the cells of a grid's first rows.

        There is a weight for each of those.
        """
        rows = np.arange(len(weights))
        effects = self.additive(grid.X[rows])[:, column]
        if not self._joint[column]:
            return effects
        n_scores = min(_GRID_SCORES, _ALL_GRID_SCORES // self.model.used.sum())
        count = _even_count(_SAMPLE_PERMUTATIONS, n_scores, len(effects))
        if count not in self._grid_starts:
            starts = self._representatives(count, np.random.default_rng(0))
            self._grid_starts[count] = [starts.take([i]) for i in range(count)]
        # Each start gives all its cells but one to every row of the grid.
        taken = np.tile(np.arange(len(self.model.used)) != column, (len(rows), 1))
        mixed = [
            self.model.input.mixed(grid, rows, each, taken)
            for each in self._grid_starts[count]
        ]
        rest = self.rest(np.vstack(mixed)).reshape(count, -1).mean(axis=0)
        return effects + rest - np.average(rest, weights=weights)

    def _steady_changes(self, sample: Rows) -> Array:
        rounds = []
        for number in range(_MOST_ROUNDS):
            rounds.append(self._changes(sample, self._round(number)))
            changes = np.vstack(rounds)
            pairs = (changes[::2] + changes[1::2]) / 2  # each an order and its reverse
            error = pairs.std(axis=0, ddof=1).max() / np.sqrt(len(pairs))
            if error <= _STEADY_ERROR * np.abs(pairs.mean(axis=0)).max():
                break
        return changes

    def _changes(self, sample: Rows, background: _Background) -> Array:
        score, turns = self._mixed_rest(background[0], sample), background[1]
        rest = marginal_changes(score, np.arange(len(turns)), turns)
        return self.additive(sample.X) + rest

    def _mixed_rest(self, rows: Rows, sample: Rows) -> MixedScore:
        def score(starts: Array, taken: Array) -> Array:
            blocks = row_blocks(len(starts), _MIXED_VALUES / sample.X.size)
            mixed = (
                self.model.input.mixed(rows, starts[b], sample, taken[b])
                for b in blocks
            )
            return np.concatenate(list(map(self.rest, mixed)))

        return score

    @cached_property
    def _starts(self) -> Rows:
        count = min(_ENUMERATED_SCORES >> int(self._joint.sum()), _MOST_STARTS)
        return self._representatives(count, np.random.default_rng(0))

    def _round(self, number: int) -> _Background:
        if number not in self._rounds:
            self._rounds[number] = self._draw(
                _SAMPLE_PERMUTATIONS, _SAMPLE_SCORES, self._joint, number
            )
        return self._rounds[number]

    def _draw(
        self, bounds: tuple[int, int], n_scores: int, columns: Array, seed: int
    ) -> _Background:
        rng = np.random.default_rng(seed)
        count = _even_count(bounds, n_scores, columns.sum())
        rows = self._representatives(count, rng)
        return rows, draw_permutations(count, columns, rng)

    def _representatives(self, count: int, rng: np.random.Generator) -> Rows:
        cases, X = self.model.base.cases, self._subsample.X
        X, weights = X * self.model.input.units(X), cases.weights_of(cases.subsample)
        return self._subsample.take(
            representative_rows(X, self._subsample_scores, weights, count, rng)
        )

    @cached_property
    def _subsample(self) -> Rows:
        return self.model.rows(self.model.table.take(self.model.base.cases.subsample))

    @cached_property
    def _subsample_scores(self) -> Array:
        base, rows = self.model.base, self.model.base.cases.subsample
        return self.model.score_model.scores(Queries(base.cases.X[rows], rows), base)
