"""Columns of unordered levels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from .._input.order import composed, plain_spelling
from .._storage.packing import stored_as
from .._utils.typing import Array
from ._column import MISSING, UNREAD, ColumnEncoder, Reading
from ._table import Cells
from ._target import Target
from ._typed import CSV_MISSING

# Each level that keeps an output of its own adds a dimension to every distance.
MOST_LEVELS = 12
_LEAST_LEVEL_ROWS = 2
# How many rows' worth of the overall mean a level's score may be shrunk by.
_PRIOR_ROWS = np.geomspace(1000, 0.3, 15)


class LevelFinder:
    """Finds a cell's place among levels: exactly, or else by its spelling."""

    missing = CSV_MISSING

    def __init__(self, levels: Array):
        self._levels = {level: place for place, level in enumerate(levels.tolist())}

    @cached_property
    def _exact(self) -> dict[object, int]:
        return {composed(k): place for k, place in self._levels.items()} | self._levels

    @cached_property
    def _loose(self) -> dict[str, int]:
        places: dict[str, int] = {}
        for level, place in self._levels.items():
            key = plain_spelling(level)
            places[key] = UNREAD if key in places else place
        return places | {"": MISSING}

    def __call__(self, values: Array) -> Array:
        """Return the places, with MISSING or UNREAD where there is none."""
        codes, distinct = pd.factorize(values)
        places = list(map(self._place, distinct.tolist()))
        return np.array([*places, MISSING])[codes]

    def _place(self, value: object) -> int:
        for key in (value, composed(value)):
            if key in self._exact:
                return self._exact[key]
        unknown = MISSING if value in self.missing else UNREAD
        return self._loose.get(plain_spelling(value), unknown)


@stored_as("level code")
@dataclass(frozen=True)
class LevelEncoder(ColumnEncoder):
    """An indicator for each common level; where there are many, also a learned score.

    Attributes
    ----------
    levels, counts : ndarray
        All training levels in their commonest spelling, commonest first.
    n_missing : int
        The number of missing values in training.
    scores : ndarray or None
        Each level's shrunken mean class score, less the overall mean.
    """

    levels: Array
    counts: Array
    n_missing: int
    scores: Array | None = None

    kind = "level"

    @classmethod
    def fit(cls, cells: Cells) -> "LevelEncoder":
        """Count the levels. Spellings count together, unless a type declares them."""
        codes, distinct = pd.factorize(cells.values)
        counts = np.bincount(codes[codes >= 0], minlength=len(distinct))
        totals: dict[tuple[str, str], int] = {}
        spelling_of: dict[tuple[str, str], object] = {}
        for count, value in sorted(
            zip(counts.tolist(), distinct.tolist(), strict=True),
            key=lambda pair: (-pair[0], len(str(pair[1])), str(pair[1])),
        ):
            key = (
                plain_spelling(value),
                "" if cells.categories is None else repr(composed(value)),
            )
            if key[0]:
                totals[key] = totals.get(key, 0) + count
                spelling_of.setdefault(key, value)
        keys = sorted(totals, key=lambda key: (-totals[key], key))
        return cls(
            np.array([spelling_of[key] for key in keys], dtype=object),
            np.array([totals[key] for key in keys], dtype=int),
            len(codes) - sum(totals.values()),
        )

    def fit_alike(self, cells: Cells) -> "LevelEncoder":
        return self.fit(cells)

    @property
    def learns(self) -> bool:
        return len(self.levels) > MOST_LEVELS

    def learn(self, cells: Cells, target: Target) -> tuple[ColumnEncoder, list[Array]]:
        reading = self.read(cells)
        if not self.learns or target.scores is None:
            return self, self.outputs(reading)
        places, scores, weights = reading.values, target.scores, target.weights
        rows = target.sorted_rows(places)
        prior = _best_prior(rows[places[rows] >= 0], places, target)

        def learned(rows: Array) -> Array:
            gains = weights[rows] * (
                scores[rows] - np.average(scores[rows], 0, weights[rows])
            )
            sums, totals = (
                np.bincount(places[rows] - UNREAD, each, len(self.levels) - UNREAD)[
                    -UNREAD:
                ]
                for each in (gains, weights[rows])
            )
            return sums / (totals + prior)

        encoder = replace(self, scores=learned(rows))
        outputs = encoder.outputs(reading)
        for train, test in target.folds(rows):
            outputs[0][test] = _looked_up(learned(train), places[test])
        return encoder, outputs

    def caveat(self) -> str | None:
        if self.scores is None:
            pooled = self.counts[self._n_indicated :].sum()
            remedy = "Fit with ordered labels, so that each level gets a score."
        else:
            pooled = np.count_nonzero(self.counts == 1)
            remedy = "Join them into fewer, or drop the column."
        if not self.learns or 2 * pooled <= self.counts.sum():
            return None
        return (
            f"has {len(self.levels):,} levels, such as {self.levels[-1]!r}, and most "
            f"of its rows are pooled as rare. {remedy}"
        )

    @cached_property
    def _find(self) -> LevelFinder:
        return LevelFinder(self.levels)

    @cached_property
    def _n_indicated(self) -> int:
        return int((self.counts[:MOST_LEVELS] >= _LEAST_LEVEL_ROWS).sum())

    @cached_property
    def _indicators(self) -> tuple[list[str], Array]:
        """The suffixes, and the values for each kind of cell.

        The kinds are each common level, a rare one, an unseen one and a missing one.
        Where no indicator fits a cell, each gets its mean.
        """
        n_indicated = self._n_indicated
        counts = np.r_[
            self.counts[:n_indicated], self.counts[n_indicated:].sum(), self.n_missing
        ]
        names = [f"={level}" for level in self.levels[:n_indicated]]
        names += ["=(rare)", "=(missing)"]
        values = np.eye(len(counts))
        values[counts == 0] = counts / counts.sum()
        # One of two indicators says all, and one alone says nothing.
        kept = np.flatnonzero(counts)[int(np.count_nonzero(counts) <= 2) :]
        return [names[indicator] for indicator in kept], values[
            np.r_[: n_indicated + 1, -2, -1]
        ][:, kept].T

    def read(self, cells: Cells) -> Reading:
        places = self._find(cells.values)
        return Reading(places, np.minimum(places, 0))

    def outputs(self, reading: Reading) -> list[Array]:
        indicators = list(
            self._indicators[1][:, np.minimum(reading.values, self._n_indicated)]
        )
        if self.scores is None:
            return indicators
        return [_looked_up(self.scores, reading.values), *indicators]

    def suffixes(self) -> list[str]:
        return ["=(score)"] * (self.scores is not None) + self._indicators[0]

    def places(self, reading: Reading) -> Array:
        return reading.values

    def distances(self, cases: Reading, sample: Reading) -> Array:
        return 1.0 * (cases.values != sample.values)

    def expected_shares(self) -> tuple[float, float]:
        """Expect an unseen level about as often as one was seen just once."""
        n_rows = self.counts.sum() + self.n_missing
        return self.n_missing / n_rows, np.count_nonzero(self.counts == 1) / n_rows


def _looked_up(scores: Array, places: Array) -> Array:
    return np.where(places >= 0, scores[places.clip(0)], 0.0)


def _best_prior(rows: Array, places: Array, target: Target) -> float:
    """Choose the shrinkage under which other groups' rows predict a row best."""
    assert target.scores is not None
    places, weights = places[rows], target.weights[rows]
    gaps = target.scores[rows] - np.average(target.scores[rows], 0, weights)
    own = np.arange(len(rows))
    if target.groups is not None:
        own = pd.factorize(target.groups[rows] * (places.max() + 1) + places)[0]
    sums, totals = (
        np.bincount(places, each)[places] - np.bincount(own, each)[own]
        for each in (weights * gaps, weights)
    )
    return min(_PRIOR_ROWS, key=lambda n: weights @ (gaps - sums / (totals + n)) ** 2)
