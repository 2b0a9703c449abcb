"""The scores, their bootstrap intervals and their baselines."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.stats import beta, norm
from scipy.stats import t as student

from .._batch import Sample
from .._stats.scores import (
    kappa,
    macro_error,
    mean_error,
    ordered_pairs,
    probability_errors,
)
from .._utils.blocks import row_blocks
from .._utils.typing import Array
from .subject import Answers

_N_RESAMPLES = 1000
# More groups are dealt into this many lots, whose sums resample just as well.
_MOST_LOTS = 1000
_BLOCK_VALUES = 2**21
_RISK = 0.05
# With fewer wrong answers, the exact binomial interval takes over.
_FEW_ERRORS = 5


def scores_of(
    true: Array, answers: Answers, sample: Sample, frequencies: Array | None
) -> pd.DataFrame:
    """Return a line for each measure. One that these rows cannot give is NaN."""
    values = _measures(true, answers, sample)
    low, high = _interval(_resampled(true, answers, sample), sample)
    scores = pd.DataFrame({"value": values, "low": low, "high": high, "baseline": None})
    if (size := sample.size) >= 2 and (
        wrong := 1 - values.accuracy
    ) * size < _FEW_ERRORS:
        # Resampling cannot show an error that these rows happen to lack.
        most = beta.isf(_RISK / 2, wrong * size + 1, max((1 - wrong) * size, 1e-9))
        scores.loc["accuracy", "low"] = min(low.accuracy, 1 - most)
        for name in ("rank_mae", "macro_rank_mae"):
            scores.loc[name, "high"] = max(high[name], most)
        scores.loc[scores.low == scores.high, ["low", "high"]] = np.nan
    if frequencies is not None:
        below = np.cumsum(frequencies)
        median = np.full(len(true), np.searchsorted(below, 0.5 - 1e-12))
        above = np.tile((1 - below[:-1]).clip(0), (len(true), 1))
        scores["baseline"] = _measures(true, Answers(median, above, None, None), sample)
        scores.loc["accuracy", "baseline"] = sample.mean(true == frequencies.argmax())
    return scores.reindex(values.index).rename_axis("measure")


def paired_scores(
    true: Array, ours: Answers, theirs: Answers, sample: Sample
) -> pd.DataFrame:
    """Compare two models on the same resamples, by probabilities if both have them."""
    if ours.above is None or theirs.above is None:
        ours, theirs = replace(ours, above=None), replace(theirs, above=None)
    value, other = (_measures(true, each, sample) for each in (ours, theirs))
    first, second = (_resampled(true, each, sample) for each in (ours, theirs))
    low, high = _interval(first - second, sample)
    columns = {"value": value, "other": other, "difference": value - other}
    lines = pd.DataFrame(columns | {"low": low, "high": high})
    return lines.reindex(value.index).rename_axis("measure")


def _measures(true: Array, answers: Answers, sample: Sample) -> pd.Series:
    whole = np.zeros(len(true), np.intp)
    return _under_draws(true, answers, sample.weights, whole, np.ones((1, 1))).iloc[0]


def _resampled(true: Array, answers: Answers, sample: Sample) -> pd.DataFrame:
    """Resample whole groups, in the same way on every call."""
    rng = np.random.default_rng(0)
    lots = rng.permutation(sample.groups.max() + 1)[sample.groups]
    lots = pd.factorize(lots % _MOST_LOTS)[0]
    n_lots = lots.max() + 1
    draws = rng.multinomial(n_lots, np.full(n_lots, 1 / n_lots), _N_RESAMPLES)
    return _under_draws(true, answers, sample.weights, lots, draws)


def _under_draws(
    true: Array, answers: Answers, weights: Array, lots: Array, draws: Array
) -> pd.DataFrame:
    """Score the rows for each line of ``draws``, which counts each lot's copies."""
    size = answers.predicted.max() + 1
    cells, cell = np.unique(true * size + answers.predicted, return_inverse=True)
    ranks, by_lot = np.divmod(cells, size), csr_array((weights, (lots, cell)))

    def of_block(block: slice) -> pd.DataFrame:
        counts = draws[block] @ by_lot
        return pd.DataFrame(
            {
                "rank_mae": mean_error(*ranks, counts),
                "macro_rank_mae": macro_error(*ranks, counts),
                "accuracy": counts @ np.equal(*ranks) / counts.sum(axis=1),
                "c_index": np.nan,
                "quadratic_kappa": kappa(*ranks, counts),
            }
        )

    def ratios(parts: Array, wholes: Array) -> Array:
        return draws @ np.bincount(lots, parts) / (draws @ np.bincount(lots, wholes))

    # A draw may lack all rows with weight, or all but one class.
    with np.errstate(invalid="ignore", divide="ignore"):
        blocks = row_blocks(len(draws), _BLOCK_VALUES / len(cells))
        scores = pd.concat(map(of_block, blocks), ignore_index=True)
        # A pair has two rows, so the C-index moves twice as far as the mean over rows.
        ordered, pairs = ordered_pairs(true, answers.expected.round(12), weights)
        whole = ordered.sum() / pairs.sum()
        scores["c_index"] = (2 * ratios(ordered, pairs) - whole).clip(0, 1)
        if answers.above is not None:
            errors = weights * probability_errors(true, answers.above)
            scores["ranked_probability_score"] = ratios(errors, weights)
    return scores


def _interval(resampled: pd.DataFrame, sample: Sample) -> tuple[pd.Series, pd.Series]:
    if (count := sample.size) < 2:
        return (resampled.iloc[0] * np.nan,) * 2
    # Among few groups, plain percentiles lie too close together.
    tail = norm.sf(student.isf(_RISK / 2, count - 1) * np.sqrt(count / (count - 1)))
    return resampled.quantile(tail), resampled.quantile(1 - tail)
