"""Each column's partial dependence in the table's own terms, with its error band."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from .._input.groups import sample_groups
from .._stats.link import Link
from .._utils.typing import Array
from ._attribution import Attribution
from ._input import Rows
from ._model import CaseModel
from ._score_models import JointScore
from ._scores.additive import Ramps, place_ramps

# The precision of the prior on the curves. More narrows the bands, and makes them miss
# sharp bends.
_PRIOR = 1.0
# More rows would change the errors little once those are scaled to the full number.
_MOST_ROWS = 10_000
# More values trace a curve more finely, and each costs a few dozen scores.
_N_VALUES = 60
_ERRORS_IN_A_BAND = 1.96
# A weak score's log odds per unit, which stands in where a score tells nothing.
_FLAT_SLOPE = 6.0


@dataclass(frozen=True)
class Bands:
    """Knows the covariance of the curves of a model whose score has a link."""

    model: CaseModel
    score: JointScore
    link: Link

    def errors(self, X: Array, weights: Array) -> Array:
        """Return the error, in log odds, of an effect that is centred over these rows.

        The encoded rows X differ in one column only.
        """
        ramps, root = self._covariance_root
        design = _design(ramps, X)
        design -= np.average(design, axis=0, weights=weights)
        return np.linalg.norm(design @ root, axis=1)

    @cached_property
    def _covariance_root(self) -> tuple[list[Ramps], Array]:
        cases, rng = self.model.base.cases, np.random.default_rng(0)
        rows = sample_groups(cases.groups, cases.weighted_rows, _MOST_ROWS, rng)
        X, weights = cases.X[rows], cases.weights_of(rows)
        ramps = place_ramps(X, self.model.input.units(X))
        gradients, hessians = self.link.derivatives(
            self.score.left_out[rows], cases.codes[rows]
        )
        design, hessians = _design(ramps, X), weights * hessians
        design -= hessians @ design / (hessians.sum() or 1.0)
        pulls = design * (weights * gradients)[:, np.newaxis]
        if cases.groups is not None:
            places = cases.groups[rows], np.arange(len(rows))
            pulls = csr_array((np.ones(len(rows)), places)) @ pulls
        growth, prior = (
            len(cases.weighted_rows) / len(rows),
            _PRIOR * np.eye(design.shape[1]),
        )
        curvature = growth * (design.T * hessians) @ design + prior
        noise = np.linalg.cholesky(growth * pulls.T @ pulls + prior)
        return ramps, np.linalg.solve(curvature, noise)


def _design(ramps: list[Ramps], X: Array) -> Array:
    return np.hstack([each.design(x) for each, x in zip(ramps, X.T, strict=True)])


def bands_of(model: CaseModel) -> Bands | None:
    """Return None for a model without a linked score, and so without log odds."""
    link, score = getattr(model.mixture, "link", None), model.score_model
    return Bands(model, score, link) if link and isinstance(score, JointScore) else None


def effects_of(
    attribution: Attribution,
    bands: Bands | None,
    names: list[str],
    columns: Iterable[int],
) -> pd.DataFrame:
    """Return a line for each value of those columns that the model reads."""
    model, parts = attribution.model, []
    rows = model.base.cases.weighted_rows
    table, weights = model.table.take(rows), model.base.cases.weights_of(rows)
    for column in dict.fromkeys(columns):
        if (encoder := model.input.encoders.by_column[column]) is None:
            continue
        reading = encoder.read(table.columns[column])
        chosen, nearest = encoder.grid(reading, _N_VALUES)
        grid = table.take(chosen)
        encoded, shares = model.rows(grid), np.bincount(nearest, weights)
        effects = attribution.partial_dependence(column, encoded, shares)
        slope, margins = np.nan, np.full(len(effects), np.nan)
        if bands is not None:
            slope = bands.link.slope
            errors = bands.errors(_one_column_varied(model, encoded, column), shares)
            margins = _ERRORS_IN_A_BAND * errors / (slope or _FLAT_SLOPE)
        values = encoder.shown(grid.columns[column])
        parts.append(
            pd.DataFrame(
                {
                    "column": names[column],
                    "value": pd.Series(values, dtype=object),
                    "effect": effects,
                    "rows": np.bincount(nearest),
                    "low": effects - margins,
                    "high": effects + margins,
                    "log_odds": slope * effects,
                }
            )
        )
    return pd.concat(parts, ignore_index=True)


def _one_column_varied(model: CaseModel, grid: Rows, column: int) -> Array:
    """Encode the grid with the first row's cells in all the other columns."""
    taken = np.tile(np.arange(len(model.used)) != column, (len(grid.X), 1))
    return model.input.mixed(grid, np.arange(len(grid.X)), grid.take([0]), taken)
