"""Tell whether new rows are like the training rows.

A shift is a difference in shares of rows, from 0 to 1. It is flagged if it is large,
and so far beyond chance that all tests together stay within one risk.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import hypergeom, kstwobign

from .._batch import Column, Sample, Training
from .._display.disclosure import is_shown, rounded, rounding_steps
from .._display.wording import NAME_WIDTH, cell_text, percent, shortened
from .._utils.typing import Array
from ..encoding._column import MISSING, READ, UNREAD

_RISK = 0.04
# Smaller shifts seldom move a score. Cells that cannot be used matter sooner.
_LEAST_SHIFT, _LEAST_LOSS = 0.1, 0.05
_COMPARED_LEVELS = 20
# One ordinary row in twenty is this novel; in a short table, up to three are.
NOVEL, _LEAST_NOVEL_EXCESS = 0.95, 0.15
_TESTS_PER_COLUMN = 5
# A code for a missing value shows as one value, or as values beyond the training
# range, in at least this share of the rows. One value must also be this much commoner.
_LEAST_ODD, _SPIKE_FACTOR = 0.02, 5


@dataclass(frozen=True)
class Comparison:
    """The training rows and the new ones, and the risk that one test may take."""

    old: Sample
    new: Sample
    sizes: tuple[float, float]
    risk: float

    def of_shares(self, old: Array | float, new: Array | float, least: float) -> bool:
        """Tell whether shares differ by this much in all, and one beyond chance."""
        m, n = (max(round(size), 1) for size in self.sizes)
        counts = np.round(np.multiply(old, m)), np.round(np.multiply(new, n))
        both = counts[0] + counts[1]
        tails = (
            hypergeom.cdf(counts[1], m + n, both, n),
            hypergeom.sf(counts[1] - 1, m + n, both, n),
        )
        is_real = 2 * np.min(tails) * np.size(old) < self.risk
        return bool(is_real and _distance(old, new) >= least)

    def of_order(self, old: Array, new: Array) -> tuple[float, bool]:
        """Return the Kolmogorov-Smirnov distance, and whether it is flagged."""
        marks = ~np.isnan(old), ~np.isnan(new)
        codes = np.unique(np.r_[old[marks[0]], new[marks[1]]], return_inverse=True)[1]
        curves, sizes = [], []
        parts = np.split(codes, [marks[0].sum()])
        for sample, size, kept, own in zip(
            (self.old, self.new), self.sizes, marks, parts, strict=True
        ):
            if not (total := sample.weights[kept].sum()):
                return 0.0, False
            curves.append(
                np.bincount(own, sample.weights[kept], codes.max() + 1).cumsum() / total
            )
            sizes.append(size * sample.part(kept).size / sample.size)
        shift = float(np.abs(curves[0] - curves[1]).max())
        chance = kstwobign.sf(shift * np.sqrt(sizes[0] * sizes[1] / sum(sizes)))
        return shift, bool(shift >= _LEAST_SHIFT and chance < self.risk)

    def of_novelty(self, share: float) -> bool:
        """Tell whether too many rows are novel."""
        return share > 1 - NOVEL and self.of_shares(
            1 - NOVEL, share, _LEAST_NOVEL_EXCESS
        )


def comparison_of(training: Training, new: Sample, has_groups: bool) -> Comparison:
    """Without groups of their own, new rows are taken to repeat as the old ones do."""
    old = training.sample
    repeats = (
        1.0
        if has_groups
        else Sample(old.weights, np.arange(len(training))).size / old.size
    )
    n_tests = _TESTS_PER_COLUMN * len(training.columns) + 2
    return Comparison(
        old, new, (old.size, max(new.size / repeats, 1.0)), _RISK / n_tests
    )


def drift_of(training: Training, comparison: Comparison) -> pd.DataFrame | None:
    """Return a line for each column that the model reads."""
    if not training.columns:
        return None
    lines = [_of_column(each, comparison) for each in training.columns.values()]
    return pd.DataFrame(lines, pd.Index(list(training.columns), name="column"))


def _of_column(column: Column, comparison: Comparison) -> dict[str, Any]:
    old, new, n_old = comparison.old, comparison.new, len(comparison.old.weights)
    values = np.where(column.states == READ, column.values, np.nan)
    is_unseen = column.states == UNREAD
    if column.is_ordered:
        shift, flagged = comparison.of_order(values[:n_old], values[n_old:])
        odd = _odd_share(values[:n_old], values[n_old:], comparison)
        shift, flagged = max(shift, odd), flagged or bool(odd)
    else:
        shift, flagged = _of_levels(values, comparison)
        # To a model without its group, a level that one group alone has is unseen.
        spread = pd.Series(old.groups).groupby(values[:n_old]).transform("nunique")
        is_unseen[:n_old] |= (spread == 1).to_numpy()
    line: dict[str, Any] = {"shift": shift, "flagged": flagged}
    line["change"] = _change(column, values, comparison) if flagged else None
    for name, marks in (("gaps", column.states == MISSING), ("unseen", is_unseen)):
        before, now = old.mean(marks[:n_old]), new.mean(marks[n_old:])
        line |= {f"{name}_before": before, name: now}
        if now != before and (name == "gaps" or now > before):
            line["shift"] = max(line["shift"], abs(now - before))
            line["flagged"] |= comparison.of_shares(before, now, _LEAST_LOSS)
            if line["change"] is None and line["flagged"]:
                what = "missing" if name == "gaps" else "of a new kind"
                line["change"] = (
                    f"{percent(now)} of the values are {what}, against "
                    f"{percent(before)} before"
                )
    return line


def _change(column: Column, values: Array, comparison: Comparison) -> str | None:
    """Say which way a column moved, with a typical value before and after."""
    samples = comparison.old, comparison.new
    parts = list(zip(np.split(values, [len(samples[0].weights)]), samples, strict=True))
    common = np.unique(parts[0][0][is_shown(parts[0][0], samples[0].groups)])
    if not column.is_ordered:
        if not len(common) or column.kind is None or column.levels is None:
            return None
        shares = np.array([[s.mean(own == v) for own, s in parts] for v in common])
        place = np.abs(np.diff(shares)).argmax()
        before, now = map(percent, shares[place])
        level = shortened(cell_text(column.levels[int(common[place])]), NAME_WIDTH)
        return f"“{level}” now has {now} of the rows, against {before} before"
    if any(not s.weights[np.isfinite(own)].any() for own, s in parts):
        return None
    medians = np.array([_median(own, sample.weights) for own, sample in parts])
    medians = rounded(
        medians, rounding_steps(parts[0][0][np.isfinite(parts[0][0]), None])
    )
    if medians[0] == medians[1]:
        return "the typical value is as before, but the others have moved"
    way = "higher" if medians[1] > medians[0] else "lower"
    is_rare = column.levels is not None and not np.isin(medians.round(), common).all()
    if column.kind is None or is_rare:
        return f"the values are {way} than before"
    before, now = (_shown(column, value) for value in medians)
    return f"the values are {way}: typically {now}, against {before} before"


def _median(values: Array, weights: Array) -> float:
    known = np.isfinite(values)
    return float(
        np.quantile(values[known], 0.5, weights=weights[known], method="inverted_cdf")
    )


def _shown(column: Column, value: float) -> str:
    if column.levels is not None:
        return cell_text(column.levels[round(value)])
    if column.kind == "date":
        return str(np.datetime64(int(value // 86_400), "D"))
    return cell_text(
        pd.Timedelta(seconds=value) if column.kind == "duration" else value
    )


def _odd_share(old: Array, new: Array, comparison: Comparison) -> float:
    """Return the share of the rows that hold a new code, if that is beyond chance."""
    if np.isnan(old).all() or np.isnan(new).all():
        return 0.0
    beyond = comparison.new.mean((new < np.nanmin(old)) | (new > np.nanmax(old)))
    if beyond >= _LEAST_ODD and comparison.of_shares(0.0, beyond, _LEAST_ODD):
        return beyond
    values, places = np.unique(new, return_inverse=True)
    shares = np.bincount(places, comparison.new.weights) / comparison.new.weights.sum()
    common = np.flatnonzero((shares >= _LEAST_ODD) & ~np.isnan(values))
    each = replace(comparison, risk=comparison.risk * _LEAST_ODD)
    for value, now in zip(values[common], shares[common], strict=True):
        before = comparison.old.mean(old == value)
        if now > _SPIKE_FACTOR * before and each.of_shares(before, now, _LEAST_ODD):
            return float(now - before)
    return 0.0


def _of_levels(values: Array, comparison: Comparison) -> tuple[float, bool]:
    """Return the total variation distance over the commonest levels and the rest."""
    old, new, n_old = comparison.old, comparison.new, len(comparison.old.weights)
    groups = pd.Series(np.r_[old.groups, old.groups.max() + 1 + new.groups])
    spread = groups.groupby(values).nunique()
    common = spread[spread > 1].nlargest(_COMPARED_LEVELS).index
    codes = common.get_indexer(values) + 1
    shares = [
        np.bincount(own, sample.weights, len(common) + 1) / sample.weights.sum()
        for own, sample in zip(np.split(codes, [n_old]), (old, new), strict=True)
    ]
    return _distance(*shares), comparison.of_shares(*shares, _LEAST_SHIFT)  # type: ignore[call-arg]


def _distance(old: Array | float, new: Array | float) -> float:
    gaps = np.subtract(old, new)
    return float(max(gaps.clip(0).sum(), (-gaps).clip(0).sum()))
