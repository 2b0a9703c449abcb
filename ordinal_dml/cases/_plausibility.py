"""Tell a row that could be real from one that only the model would accept.

A changed column is held to the columns that are bound to it in the training rows: it
stays near those rows in their space, and keeps their orders, sums and products.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy.spatial import KDTree
from scipy.special import xlogy

from .._stats.curves import mid_quantiles
from .._utils.typing import Array
from ..encoding._column import READ, ColumnEncoder
from ..encoding._table import Cells, Table

# Real rows break any rule this often, if only by typing errors.
_STRAY_SHARE = 0.005
# A column depends on the columns that explain this share of its entropy. With less, or
# with more of them, loose trends would veto rows that are only uncommon.
_LEAST_INFORMATION, _MOST_BOUND, _N_BINS = 0.25, 3, 8
# A regression that leaves less of a column's variance than this is taken for a sum.
_SUM_RESIDUAL, _LEAST_TERM, _MOST_TERMS = 0.1, 0.02, 100
# Two columns have an order only if chance would often break it, and one tells this much
# of the other. Any large amount exceeds any small one.
_CHANCE_BREAKS, _ORDER_INFORMATION = 0.04, 0.08
# A row is near within this many times the gap of the loneliest real ones, and always
# within these percentiles.
_REACH, _NEAR = 2.0, 0.02


@dataclass(frozen=True)
class Layout:
    """Rows as numbers in their own units, NaN where there is none, and as places.

    An ordered cell's place is its percentile. Levels and missing values are 1 or more
    apart.
    """

    numbers: Array
    places: Array


@dataclass(frozen=True)
class _Limit:
    """The range that training rows keep for a weighted sum of some numbers, or logs."""

    columns: Array
    weights: Array
    low: float
    high: float
    rounding: float = 0.0
    on_logs: bool = False

    def excess(self, rows: Layout) -> Array:
        numbers = rows.numbers[:, self.columns]
        sums = (_logs(numbers) if self.on_logs else numbers) @ self.weights
        return np.fmax(np.maximum(self.low - sums, sums - self.high), self.rounding)


@dataclass(frozen=True)
class _Nearness:
    """How near training rows lie to each other in some columns."""

    columns: Array
    tree: KDTree
    reach: float

    def excess(self, rows: Layout) -> Array:
        return self.tree.query(rows.places[:, self.columns])[0].clip(self.reach, 1.0)


# Each tells how far rows break it.
Rule = _Limit | _Nearness


@dataclass(frozen=True)
class Population:
    """Some training rows, which show what a real row is like."""

    encoders: list[ColumnEncoder | None]
    table: Table

    def laid_out(self, table: Table) -> Layout:
        """Return whole rows as numbers and places."""
        pairs = [self.of_column(*each) for each in enumerate(table.columns)]
        return Layout(*map(np.column_stack, zip(*pairs, strict=True)))

    def of_column(self, column: int, cells: Cells) -> tuple[Array, Array]:
        """Return the numbers and the places of one column's cells."""
        numbers, places = self._read(column, cells)
        if len(ranks := self._ranks[column]):
            places = np.where(np.isnan(numbers), places, mid_quantiles(ranks, numbers))
        return numbers, places

    def rules_for(self, column: int) -> list[Rule]:
        """Return what a change of this column has to respect, the strictest first."""
        told = np.array(
            [_information(self.grid_cells[column], b) for b in self.grid_cells]
        )
        told /= told[column] if told[column] > 0 else np.inf
        told[column] = 0.0
        return [
            *self._sums(column, on_logs=False),
            *self._sums(column, on_logs=True),
            *self._orders(column, told > _ORDER_INFORMATION),
            *self._nearness(column, told),
        ]

    def _read(self, column: int, cells: Cells) -> tuple[Array, Array]:
        encoder, size = self.encoders[column], len(cells.values)
        if encoder is None or encoder.kind == "prose":
            return np.full(size, np.nan), np.zeros(size)
        reading = encoder.read(cells)
        is_read = reading.states == READ
        values = np.where(is_read, reading.values, np.nan)
        places = np.where(is_read, values, -1.0 - np.abs(reading.states))
        is_number = encoder.is_ordered or len(encoder.levels) == 2  # type: ignore[arg-type]
        return np.where(is_number & np.isfinite(values), values, np.nan), places.clip(
            -9, 1e9
        )

    @cached_property
    def _ranks(self) -> list[Array]:
        numbers = (self._read(*each)[0] for each in enumerate(self.table.columns))
        return [np.sort(each[~np.isnan(each)]) for each in numbers]

    @cached_property
    def _rows(self) -> Layout:
        return self.laid_out(self.table)

    def _orders(self, column: int, is_related: Array) -> list[Rule]:
        """Keep a part within its whole, or as nearly so as real rows do."""
        found: list[Rule] = []
        for other, sign in product(np.flatnonzero(is_related).tolist(), (1.0, -1.0)):
            pair = sign * self._rows.numbers[:, [column, other]]
            ours, theirs = pair[~np.isnan(pair).any(axis=1)].T
            if not len(ours):
                continue
            low = min(np.quantile(ours - theirs, _STRAY_SHARE, method="lower"), 0.0)
            by_chance = np.random.default_rng(0).permutation(ours) - theirs < low
            if by_chance.sum() >= max(_CHANCE_BREAKS * len(ours), 10):
                weights = sign * np.array([1, -1])
                found.append(_Limit(np.array([column, other]), weights, low, np.inf))
        return found

    def _sums(self, column: int, on_logs: bool) -> list[Rule]:
        """Keep a total equal to its parts, or one dummy of a set on."""
        numbers = _logs(self._rows.numbers) if on_logs else self._rows.numbers
        is_full = np.isnan(numbers).mean(axis=0) <= _STRAY_SHARE
        numbers = numbers[~np.isnan(numbers[:, is_full]).any(axis=1)]
        spreads = numbers.std(axis=0) if len(numbers) else 0.0 * is_full
        terms = np.flatnonzero(is_full & (spreads > 0))
        if column not in terms:
            return []
        scaled = (numbers - numbers.mean(axis=0)) / np.where(spreads > 0, spreads, 1.0)
        own, terms = scaled[:, column], terms[terms != column]
        terms = terms[np.argsort(-np.abs(own @ scaled[:, terms]), kind="stable")]
        terms = terms[: min(_MOST_TERMS, len(own) // 5)]
        weights = np.linalg.lstsq(scaled[:, terms], own)[0]
        order = np.argsort(-np.abs(weights), kind="stable")
        terms = terms[order[np.abs(weights[order]) > _LEAST_TERM]]
        weights = np.linalg.lstsq(scaled[:, terms], own)[0]
        if np.mean((own - scaled[:, terms] @ weights) ** 2) > _SUM_RESIDUAL:
            return []
        columns = np.r_[column, terms]
        weights = np.r_[1, -weights] / spreads[columns]
        sums = numbers[:, columns] @ weights
        low, high = np.quantile(sums, [_STRAY_SHARE, 1 - _STRAY_SHARE])
        return [_Limit(columns, weights, low, high, 1e-6, on_logs)]

    def _nearness(self, column: int, told: Array) -> list[Rule]:
        bound = np.argsort(-told, kind="stable")[:_MOST_BOUND]
        columns = np.r_[column, bound[told[bound] > _LEAST_INFORMATION]]
        if len(columns) == 1:
            return []
        tree = KDTree(self._rows.places[:, columns])
        nearest = tree.query(tree.data, 2)[0][:, 1]
        gap = np.quantile(nearest, 1 - _STRAY_SHARE)
        # Another level is never near, unless real rows are often alone with theirs.
        reach = 1.0 if gap >= 1 else np.clip(_REACH * gap, _NEAR, 0.99)
        return [_Nearness(columns, tree, reach)]

    @cached_property
    def grid_cells(self) -> list[Array]:
        """Each column in a few bands, or as its commonest levels."""
        found = []
        for places, ranks in zip(self._rows.places.T, self._ranks, strict=True):
            bands = np.floor(places * _N_BINS) if len(ranks) else places
            _, codes, counts = np.unique(bands, return_inverse=True, return_counts=True)
            found.append(np.argsort(-counts).argsort()[codes].clip(max=_N_BINS))
        return found


def _logs(numbers: Array) -> Array:
    return np.log(np.where(numbers > 0, numbers, np.nan))


def _information(first: Array, second: Array) -> float:
    """Return the mutual information, less twice what chance gives."""
    size = _N_BINS + 1
    joint = np.bincount(first * size + second, minlength=size**2).reshape(size, size)
    shares = joint / len(first), joint.sum(0) / len(first), joint.sum(1) / len(first)
    both, *each = (xlogy(p, p).sum() for p in shares)
    return both - sum(each) - first.max() * second.max() / len(first)
