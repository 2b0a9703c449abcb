"""The scores, their bootstrap intervals and their baselines."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.stats import norm
from scipy.stats import t as student

from .. import metrics
from .._batch import Sample
from .._utils.blocks import row_blocks
from .._utils.typing import Array
from .subject import Answers

_N_RESAMPLES = 1000
# More groups are dealt into this many lots, whose sums resample just as well.
_MOST_LOTS = 1000
_BLOCK_VALUES = 2**21
_RISK = 0.05
_RPS = "ranked_probability_score"


def scores_of(
    true: Array, answers: Answers, sample: Sample, frequencies: Array | None, size: int
) -> pd.DataFrame:
    """Return a line for each measure. One that these rows cannot give is NaN."""
    values = _measures(true, answers, sample, size)
    low, high = _interval(_resampled(true, answers, sample, size), sample)
    scores = pd.DataFrame({"value": values, "low": low, "high": high, "baseline": None})
    if frequencies is not None:
        below = np.cumsum(frequencies)
        median = np.full(len(true), np.searchsorted(below, 0.5 - 1e-12))
        above = np.tile((1 - below[:-1]).clip(0), (len(true), 1))
        scores["baseline"] = _measures(
            true, Answers(median, above, None, None), sample, size
        )
        scores.loc["accuracy", "baseline"] = sample.mean(true == frequencies.argmax())
    return scores.reindex(values.index).rename_axis("measure")


def paired_scores(
    true: Array, ours: Answers, theirs: Answers, sample: Sample, size: int
) -> pd.DataFrame:
    """Compare two models on the same resamples, by probabilities if both have them."""
    if ours.above is None or theirs.above is None:
        ours, theirs = replace(ours, above=None), replace(theirs, above=None)
    value, other = (_measures(true, each, sample, size) for each in (ours, theirs))
    first, second = (_resampled(true, each, sample, size) for each in (ours, theirs))
    low, high = _interval(first - second, sample)
    columns = {"value": value, "other": other, "difference": value - other}
    lines = pd.DataFrame(columns | {"low": low, "high": high})
    return lines.reindex(value.index).rename_axis("measure")


def _measures(true: Array, answers: Answers, sample: Sample, size: int) -> pd.Series:
    names = ["rank_mae", "macro_rank_mae", "accuracy", "c_index", "quadratic_kappa"]
    values = pd.Series(np.nan, names + [_RPS] * (answers.above is not None))
    for name in values.index.drop(["accuracy", "c_index"]):
        with suppress(ValueError):  # some need two classes
            values[name] = getattr(metrics, name)(
                true,
                answers.above if name == _RPS else answers.predicted,
                label_order=range(size),
                sample_weight=sample.weights,
            )
    values["accuracy"] = sample.mean(true == answers.predicted)
    ordered, pairs = _pairs(true, answers.expected, sample.weights)
    values["c_index"] = ordered.sum() / pairs.sum() if pairs.any() else np.nan
    return values


def _pairs(true: Array, scores: Array, weights: Array) -> tuple[Array, Array]:
    """Return the weight of each row's rightly ordered pairs, and that of all its pairs.

    Only rows of different classes are a pair, and equal scores count a half.
    """
    places = np.unique(scores.round(12), return_inverse=True)[1]
    ordered = np.zeros(len(true))
    for rank in np.unique(true):
        at = np.bincount(places, weights * (true == rank))
        below = (at.cumsum() - at / 2)[places]
        ordered += (true > rank) * below + (true < rank) * (at.sum() - below)
    totals = np.bincount(true, weights)
    return weights * ordered, weights * (totals.sum() - totals)[true]


def _resampled(
    true: Array, answers: Answers, sample: Sample, size: int
) -> pd.DataFrame:
    """Resample whole groups, in the same way on every call."""
    rng, weights = np.random.default_rng(0), sample.weights
    lots = rng.permutation(sample.groups.max() + 1)[sample.groups]
    lots = pd.factorize(lots % _MOST_LOTS)[0]
    n_lots = lots.max() + 1
    cells = csr_array(
        (weights, (lots, true * size + answers.predicted)), (n_lots, size**2)
    )
    draws = rng.multinomial(n_lots, np.full(n_lots, 1 / n_lots), _N_RESAMPLES)
    resampled = pd.concat(
        _of_confusions((draws[block] @ cells).reshape(-1, size, size))
        for block in row_blocks(_N_RESAMPLES, _BLOCK_VALUES / size**2)
    )

    def ratios(parts: Array, wholes: Array) -> Array:
        with np.errstate(invalid="ignore", divide="ignore"):
            return (
                draws @ np.bincount(lots, parts) / (draws @ np.bincount(lots, wholes))
            )

    # A pair has two rows, so the C-index moves twice as far as the mean over rows.
    ordered, pairs = _pairs(true, answers.expected, weights)
    whole = ordered.sum() / (pairs.sum() or 1.0)
    resampled["c_index"] = (2 * ratios(ordered, pairs) - whole).clip(0, 1)
    if answers.above is not None:
        errors = answers.above - (true[:, np.newaxis] > np.arange(size - 1))
        resampled[_RPS] = ratios(weights * (errors**2).sum(axis=1), weights)
    return resampled.reset_index(drop=True)


def _interval(resampled: pd.DataFrame, sample: Sample) -> tuple[pd.Series, pd.Series]:
    if (count := sample.size) < 2:
        return (resampled.iloc[0] * np.nan,) * 2
    # Among few groups, plain percentiles lie too close together.
    tail = norm.sf(student.isf(_RISK / 2, count - 1) * np.sqrt(count / (count - 1)))
    return resampled.quantile(tail), resampled.quantile(1 - tail)


def _of_confusions(counts: Array) -> pd.DataFrame:
    """Score a stack of matrices, each of true by predicted ranks."""
    shares = counts / counts.sum(axis=(1, 2), keepdims=True)
    ranks = np.arange(shares.shape[1])
    gaps = np.abs(ranks[:, np.newaxis] - ranks)
    of_true, of_predicted = shares.sum(axis=2), shares.sum(axis=1)
    by_chance = (of_true @ gaps**2 * of_predicted).sum(axis=1)
    errors = (shares * gaps).sum(axis=2)
    with np.errstate(invalid="ignore", divide="ignore"):
        return pd.DataFrame(
            {
                "rank_mae": errors.sum(axis=1),
                "macro_rank_mae": np.nanmean(errors / of_true, axis=1),
                "accuracy": np.trace(shares, axis1=1, axis2=2),
                "quadratic_kappa": 1 - (shares * gaps**2).sum(axis=(1, 2)) / by_chance,
            }
        )
