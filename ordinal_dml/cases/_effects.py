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
from ..encoding._table import Table
from ._attribution import Attribution
from ._model import CaseModel, JointScore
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
        ramps, roots = self._covariance_root
        spreads = np.zeros((len(X), roots[0].shape[1]))
        for j in np.flatnonzero(np.ptp(X, axis=0)):
            design = ramps[j].design(X[:, j])
            spreads += (design - np.average(design, axis=0, weights=weights)) @ roots[j]
        return np.linalg.norm(spreads, axis=1)

    @cached_property
    def _covariance_root(self) -> tuple[list[Ramps], list[Array]]:
        """Each feature's ramps, and their rows of the covariance's root."""
        cases, rng = self.model.base.cases, np.random.default_rng(0)
        rows = sample_groups(cases.groups, cases.weighted_rows, _MOST_ROWS, rng)
        X, weights = cases.X[rows], cases.weights_of(rows)
        ramps = place_ramps(X, self.model.input.units(X))
        gradients, hessians = self.link.derivatives(
            self.score.left_out[rows], cases.codes[rows]
        )
        parts = [each.design(x) for each, x in zip(ramps, X.T, strict=True)]
        design, hessians = np.hstack(parts), weights * hessians
        design -= hessians @ design / (hessians.sum() or 1.0)
        pulls = design * (weights * gradients)[:, np.newaxis]
        if cases.groups is not None:
            places = cases.groups[rows], np.arange(len(rows))
            pulls = csr_array((np.ones(len(rows)), places)) @ pulls
        growth = len(cases.weighted_rows) / len(rows)
        prior = _PRIOR * np.eye(design.shape[1])
        curvature = growth * (design.T * hessians) @ design + prior
        noise = np.linalg.cholesky(growth * pulls.T @ pulls + prior)
        ends = np.cumsum([each.shape[1] for each in parts])[:-1]
        return ramps, np.split(np.linalg.solve(curvature, noise), ends)


def bands_of(model: CaseModel) -> Bands | None:
    """Return None for a model without a linked score, and so without log odds."""
    link, score = getattr(model.mixture, "link", None), model.score_model
    return Bands(model, score, link) if link and isinstance(score, JointScore) else None


def effects_of(
    attribution: Attribution,
    bands: Bands | None,
    names: list[str],
    columns: Iterable[int],
    shared: bool,
) -> pd.DataFrame:
    """Return a line for each value of those columns that the model reads."""
    model, parts = attribution.model, []
    rows, encoders = model.base.cases.weighted_rows, model.input.encoders.by_column
    table, weights = model.table.take(rows), model.base.cases.weights_of(rows)
    grids = {
        j: encoder.grid(encoder.read(table.columns[j]), _N_VALUES)
        for j in columns
        if (encoder := encoders[j])
    }
    # A column's effect needs only its own cells, so one table holds all their grids.
    size = max(len(chosen) for chosen, _ in grids.values())
    picks = [
        np.resize(grids[j][0] if j in grids else 0, size) for j in range(len(encoders))
    ]
    pairs = zip(table.columns, picks, strict=True)
    grid = model.rows(Table([c.take(p) for c, p in pairs], table.container))
    first = grid.take([0])
    for column, (chosen, nearest) in grids.items():
        shares = np.bincount(nearest, weights)
        effects = attribution.partial_dependence(column, grid, shares)
        slope, margins = np.nan, np.full(len(effects), np.nan)
        if bands is not None:
            slope = bands.link.slope
            taken = np.tile(np.arange(len(encoders)) != column, (len(chosen), 1))
            varied = model.input.mixed(grid, np.arange(len(chosen)), first, taken)
            errors = bands.errors(varied, shares)
            margins = _ERRORS_IN_A_BAND * errors / (slope or _FLAT_SLOPE)
        cells, encoder = table.columns[column], encoders[column]
        assert encoder is not None
        values = encoder.shown(cells.take(chosen))
        if shared:
            cells = model.shared_table.columns[column]
            known = cells.take(rows[chosen]).as_objects()
            values = np.where(pd.isna(values), None, known)  # type: ignore[call-overload]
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
