"""The cells that a counterfactual may use, its trials, and the rows they stand for.

A *trial* is a line of picks: an option for each column that may vary, or KEEP.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from .._display.disclosure import rounded, rounding_steps
from .._stats.curves import mid_quantiles
from .._utils.params import as_list
from .._utils.typing import Array, Data
from ..encoding._column import READ, ColumnEncoder
from ..encoding._table import Cells, Table
from ..neighbors._votes import Queries
from ._input import Rows
from ._model import CaseModel
from ._plausibility import Layout, Population, Rule

# More values let a change be smaller by a hair, and cost time in every call.
_MOST_VALUES = 2000
# In percentiles: how far it is to another level, or from missing to any value.
_JUMP = 0.5
KEEP = -1
# A column also moves with any few of this many columns that are bound to it most.
_PARTNERS = 4
# In a column with more distinct numbers, an exact one would be another person's.
_FINE_VALUES = 100


@dataclass(frozen=True)
class Options:
    """Training rows whose cells in one column are allowed, in the column's order.

    ``places`` are those cells' own, NaN for a labelled value, and ``ranks`` those of
    all training rows, ascending. ``of_donors`` has the option that each of the cases'
    subsample holds, or KEEP.
    """

    column: int
    encoder: ColumnEncoder
    rows: Rows
    places: Array
    ranks: Array
    of_donors: Array

    def costs(self, cell: Cells) -> Array:
        """Return each option's distance from a cell in percentiles; inf if equal."""
        reading = self.encoder.read(cell)
        if reading.states[0] != READ:
            own = self.encoder.read(self.rows.table.columns[self.column]).states
            return np.where(own == reading.states[0], np.inf, _JUMP)
        place = self.encoder.places(reading)
        gaps = np.abs(
            mid_quantiles(self.ranks, self.places) - mid_quantiles(self.ranks, place)
        )
        costs = np.where(self.encoder.is_ordered & ~np.isnan(self.places), gaps, _JUMP)
        return np.where(self.places == place, np.inf, costs)


def options_for(model: CaseModel, vary: Data, bounds: Data) -> list[Options]:
    """Check the columns and their bounds; leave out those that the model ignores."""
    if not (vary := as_list(vary)):
        raise ValueError("vary must list at least one column that may change.")
    if not isinstance(bounds, Mapping | None):
        raise ValueError(f"bounds must map columns to their bounds; got {bounds!r}.")
    table = model.table.take(model.base.cases.weighted_rows)
    bound_of = {table.position_of(k, "bounds"): v for k, v in (bounds or {}).items()}
    found = []
    for column in dict.fromkeys(table.position_of(name, "vary") for name in vary):
        encoder, cells = model.input.encoders.by_column[column], table.columns[column]
        if encoder is None:
            continue
        if encoder.kind == "prose":
            raise ValueError(
                f"vary names {cells.name!r}, which is free text. Its only other values "
                "are what other people wrote."
            )
        found.append(_options(model, table, column, encoder, bound_of))
    return found


def _options(
    model: CaseModel, table: Table, column: int, encoder: ColumnEncoder, bounds: Data
) -> Options:
    cells, cases = table.columns[column], model.base.cases
    reading = encoder.read(cells)
    rows = np.flatnonzero(reading.states >= READ)
    if column in bounds:
        rows = rows[_within(bounds[column], encoder, cells.take(rows))]
    donors = np.searchsorted(cases.weighted_rows, cases.subsample)
    spanning = rows[encoder.grid(encoder.read(cells.take(rows)), _MOST_VALUES)[0]]
    rows = np.union1d(spanning, np.intersect1d(rows, donors))
    allowed = encoder.read(cells.take(rows))
    chosen, nearest = encoder.grid(allowed, len(rows))
    of_rows = np.full(len(table), KEEP)
    of_rows[rows] = nearest
    return Options(
        column,
        encoder,
        model.rows(table.take(rows[chosen])),
        np.where(allowed.states == READ, encoder.places(allowed), np.nan)[chosen],
        np.sort(encoder.places(reading)[reading.states == READ]),
        of_rows[donors],
    )


def _within(bound: Any, encoder: ColumnEncoder, cells: Cells) -> Array:
    """Mark the cells that lie within (low, high), or among the levels listed."""
    given = as_list(bound)
    lists_levels = encoder.levels is not None and not (
        encoder.is_ordered and isinstance(bound, tuple) and len(bound) == 2
    )
    if not lists_levels and (len(given) != 2 or isinstance(bound, set)):
        raise ValueError(
            f"bounds for {cells.name!r} must be (low, high); got {bound!r}."
        )
    objects = [each.item() if isinstance(each, np.number) else each for each in given]
    ends = encoder.read(Cells(cells.name, np.fromiter(objects, object)))
    reading = encoder.read(cells)
    for value, state in zip(given, ends.states, strict=True):
        if state < READ and (lists_levels or value is not None):
            raise ValueError(
                f"bounds for {cells.name!r} hold {value!r}, which is not a value of "
                "that column."
            )
    if lists_levels:
        is_within = np.isin(reading.values, ends.values)
    else:  # an open end is NaN, which no comparison holds for
        is_within = ~(
            (reading.values < ends.values[0]) | (reading.values > ends.values[1])
        )
        is_within &= reading.states == READ
    if not is_within.any():
        raise ValueError(
            f"bounds for {cells.name!r} are empty: no training row has a value in "
            f"{bound!r}."
        )
    return is_within


@dataclass(frozen=True)
class Freedom:
    """What may change in any sample, and within which rules."""

    model: CaseModel
    options: list[Options]
    max_changes: int

    @cached_property
    def population(self) -> Population:
        """The rows that a changed one has to resemble."""
        table = self.model.table.take(self.model.base.cases.subsample)
        return Population(self.model.input.encoders.by_column, table)

    @cached_property
    def rules(self) -> list[list[Rule]]:
        """Those for each column that may vary."""
        return [self.population.rules_for(each.column) for each in self.options]

    @cached_property
    def layouts(self) -> list[tuple[Array, Array]]:
        """The numbers and the places of each column's options."""
        return [
            self.population.of_column(o.column, o.rows.table.columns[o.column])
            for o in self.options
        ]

    @cached_property
    def moves(self) -> dict[tuple[int, ...], Array]:
        """The picks of single columns, and those of bound ones in one real row."""
        place_of = {each.column: j for j, each in enumerate(self.options)}
        moves: dict[tuple[int, ...], Array] = {
            (j,): np.arange(len(each.places))[:, np.newaxis]
            for j, each in enumerate(self.options)
        }
        for j, rules in enumerate(self.rules):
            columns = dict.fromkeys(c for rule in rules for c in rule.columns.tolist())
            bound = [place_of[c] for c in columns if place_of.get(c, j) != j]
            few = (combinations(bound[:_PARTNERS], n) for n in range(self.max_changes))
            for others in (bound, *(each for sets in few for each in sets)):
                if (group := tuple(sorted([j, *others]))) not in moves:
                    picks = np.column_stack([self.options[k].of_donors for k in group])
                    moves[group] = np.unique(picks, axis=0)
        return moves


@dataclass(frozen=True)
class Trials:
    """Turns one sample's trials into costs, verdicts, numbers and cells."""

    freedom: Freedom
    sample: Table
    query: Queries

    @cached_property
    def _costs(self) -> list[Array]:
        """Each option's cost, followed by that of KEEP."""
        return [
            np.append(each.costs(self.sample.columns[each.column]), 0.0)
            for each in self.freedom.options
        ]

    @cached_property
    def _own(self) -> Layout:
        return self.freedom.population.laid_out(self.sample)

    def costs(self, trials: Array) -> Array:
        """Return the sizes of the changes, in percentiles."""
        return np.sum([c[p] for c, p in zip(self._costs, trials.T, strict=True)], 0)

    def moved(self, picks: Array, group: tuple[int, ...]) -> Array:
        """Return a trial with each move of a group, if the changes stay few enough."""
        trials = np.tile(picks, (len(self.freedom.moves[group]), 1))
        for j, column in zip(group, self.freedom.moves[group].T, strict=True):
            trials[:, j] = np.where(np.isinf(self._costs[j][column]), KEEP, column)
        return trials[(trials != KEEP).sum(axis=1) <= self.freedom.max_changes]

    def plausible(self, trials: Array) -> Array:
        """Keep the trials that break no rule by more than the sample itself does."""
        freedom, own = self.freedom, self._own
        rows = Layout(*(v.repeat(len(trials), 0) for v in (own.numbers, own.places)))
        changed = np.flatnonzero((trials != KEEP).any(axis=0))
        for j in changed:
            cells = trials[:, j] != KEEP, freedom.options[j].column
            numbers, places = (each[trials[cells[0], j]] for each in freedom.layouts[j])
            rows.numbers[cells], rows.places[cells] = numbers, places
        is_kept = np.ones(len(trials), dtype=bool)
        for j, rule in [(k, each) for k in changed for each in freedom.rules[k]]:
            is_broken = rule.excess(rows) > rule.excess(own) * (1 + 1e-9)
            is_kept &= ~is_broken | (trials[:, j] == KEEP)
        return trials[is_kept]

    def onward(self, picks: Array, n_steps: int, reach: float) -> Array:
        """Return a trial with each ordered change taken on to its next few values."""
        found = [picks]
        for j in np.flatnonzero(picks != KEEP):
            numbers, places = self.freedom.layouts[j]
            each, pick = self.freedom.options[j], picks[j]
            way = np.sign(numbers[pick] - self._own.numbers[0, each.column])
            is_next = way * (numbers - numbers[pick]) > 0  # never for levels or NaN
            nexts = np.flatnonzero(is_next & (np.abs(places - places[pick]) <= reach))
            for option in nexts[np.argsort(way * numbers[nexts])[:n_steps]]:
                found.append(np.where(np.arange(len(picks)) == j, option, picks))
        return np.array(found)

    def queries(self, trials: Array) -> Queries:
        """Return the trials as the model reads them."""
        source = self.freedom.model.input
        if (sources := source.sources) is None:
            return Queries(source.read(self.tables(trials))[0])
        X, unread = self.query.X.repeat(len(trials), axis=0), self.query.unread
        unread = None if unread is None else unread.repeat(len(trials), axis=0)
        for each, picks in zip(self.freedom.options, trials.T, strict=True):
            rows = np.flatnonzero(picks != KEEP)
            numbers = np.flatnonzero(sources == each.column)
            X[np.ix_(rows, numbers)] = each.rows.X[np.ix_(picks[rows], numbers)]
            if unread is not None:
                unread[rows, each.column] = False
        return Queries(X, None, unread)

    def rounded(self, picks: Array, changed: Table, j: int) -> Table | None:
        """Take a changed number on to a round value, if bounds and rules allow."""
        freedom, options = self.freedom, self.freedom.options[j]
        values, known = changed.columns[options.column].values, options.ranks
        if values.dtype.kind not in "iuf" or len(np.unique(known)) <= _FINE_VALUES:
            return None
        new, old = float(values[0]), self._own.numbers[0, options.column]
        step = rounding_steps(known[:, np.newaxis]).clip(values.dtype.kind != "f")
        onward = np.floor if new < old else np.ceil
        value = rounded(onward((new / step).round(9)) * step, step)
        if not np.nanmin(options.places) <= value[0] <= np.nanmax(options.places):
            return None
        table = changed.with_values(options.column, value.astype(values.dtype))
        others = [freedom.options[k].column for k in np.flatnonzero(picks != KEEP)]
        layouts = [freedom.population.laid_out(each) for each in (changed, table)]
        for rule in freedom.rules[j]:
            before, after = map(rule.excess, layouts)
            # Columns that were copied together from one real row must stay as they are.
            if np.isin(others, rule.columns).sum() > 1 or after > before * (1 + 1e-9):
                return None
        return table

    def tables(self, trials: Array) -> Table:
        """Return the trials as cells."""
        table = self.sample.take(np.zeros(len(trials), dtype=int))
        for each, picks in zip(self.freedom.options, trials.T, strict=True):
            if (picks != KEEP).any():
                cells = each.rows.table.columns[each.column]
                cells = cells.joined(self.sample.columns[each.column])
                table.columns[each.column] = cells.take(picks)
        return table
