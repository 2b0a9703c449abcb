"""The scores, their bootstrap intervals and their baselines."""

from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.stats import norm
from scipy.stats import t as student

from .. import metrics
from .._batches.sample import Sample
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
    values = _measures(true, answers.predicted, answers.above, sample, size)
    low, high = _intervals(true, answers, sample, size)
    scores = pd.DataFrame({"value": values, "low": low, "high": high, "baseline": None})
    if frequencies is not None:
        below = np.cumsum(frequencies)
        median = np.full(len(true), np.searchsorted(below, 0.5 - 1e-12))
        above = np.tile((1 - below[:-1]).clip(0), (len(true), 1))
        scores["baseline"] = _measures(true, median, above, sample, size)
        scores.loc["accuracy", "baseline"] = sample.mean(true == frequencies.argmax())
    return scores.reindex(values.index).rename_axis("measure")


def _measures(
    true: Array, predicted: Array, above: Array | None, sample: Sample, size: int
) -> pd.Series:
    names = ["rank_mae", "macro_rank_mae", "accuracy", "c_index", "quadratic_kappa"]
    values = pd.Series(np.nan, names + [_RPS] * (above is not None))
    for name in values.index.drop("accuracy"):
        with suppress(ValueError):  # some need two classes
            values[name] = getattr(metrics, name)(
                true,
                above if name == _RPS else predicted,
                label_order=range(size),
                sample_weight=sample.weights,
            )
    values["accuracy"] = sample.mean(true == predicted)
    return values


def _intervals(
    true: Array, answers: Answers, sample: Sample, size: int
) -> tuple[pd.Series, pd.Series]:
    """Resample whole groups. All measures but one follow from the confusion matrix."""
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
    if answers.above is not None:
        errors = answers.above - (true[:, np.newaxis] > np.arange(size - 1))
        sums = np.bincount(lots, weights * (errors**2).sum(axis=1))
        resampled[_RPS] = draws @ sums / (draws @ np.bincount(lots, weights))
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
    lower = shares.cumsum(axis=1) - shares
    ordered = (shares * (lower.cumsum(axis=2) - lower / 2)).sum(axis=(1, 2))
    pairs = (of_true * lower.sum(axis=2)).sum(axis=1)
    by_chance = (of_true @ gaps**2 * of_predicted).sum(axis=1)
    errors = (shares * gaps).sum(axis=2)
    with np.errstate(invalid="ignore", divide="ignore"):
        return pd.DataFrame(
            {
                "rank_mae": errors.sum(axis=1),
                "macro_rank_mae": np.nanmean(errors / of_true, axis=1),
                "accuracy": np.trace(shares, axis1=1, axis2=2),
                "c_index": ordered / pairs,
                "quadratic_kappa": 1 - (shares * gaps**2).sum(axis=(1, 2)) / by_chance,
            }
        )
