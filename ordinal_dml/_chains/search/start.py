"""The supervised start: a regression direction plus all the others, shrunken."""

import numpy as np

from ..._stats.axes import with_rows
from ..._stats.ridge import class_quantiles, fit_ridge
from ..._stats.sampling import sample_rows, subsample_rows
from ..._utils.threads import ThreadTeam
from ..._utils.typing import Array
from ..problem import ChainProblem
from ..progress import Progress
from .refine import refine

# From nearly the regression's direction alone, to nearly the plain distance.
_RESIDUAL_WEIGHTS = 2.0 ** np.arange(-5, 3)
# Higher keeps more of the plain distance on few rows, at the cost of training chains.
_DISTRUST = 3.0
# More rows steady the choice and the refinement, and cost time faster than linearly.
_START_ROWS = 3000


def best_start(
    problem: ChainProblem,
    candidates: list[Array],
    team: ThreadTeam,
    progress: Progress,
    rng: np.random.Generator,
) -> Array:
    """Take the candidate with most chains on a sample of the rows, and refine it."""
    problem = problem.of_rows(sample_rows(len(problem.X), _START_ROWS, rng))
    counts = problem.counter().totals(team, np.array(candidates))
    return refine(problem, candidates[counts.argmax()], team, progress)


def regression_candidates(
    X: Array, ranks: Array, weights: Array, n_dims: int
) -> list[Array]:
    """Propose maps on standardised features."""
    target = class_quantiles(ranks, weights)[ranks]
    candidates = []
    for scaling in _scalings(X):
        fit = fit_ridge(X * scaling, target, weights)
        if len(fit.variances):
            others = fit.axes.T[:n_dims] / np.sqrt(fit.variances.sum())
            candidates += blends(
                X, fit.coefficients * scaling, others * scaling, n_dims
            )
    return candidates


def blends(X: Array, direction: Array, others: Array, n_dims: int) -> list[Array]:
    """Join a direction to others of unit total variance, at a range of weights.

    The training count flatters a direction fitted to few rows, so the fewer rows
    per feature, the more the others must weigh.
    """
    direction = direction / ((X @ direction).std() or 1.0)
    least = min(_DISTRUST * np.sqrt(X.shape[1] / len(X)), 1.0)
    subsample = X[subsample_rows(len(X), 1000)] @ np.vstack([direction, others]).T
    spread = subsample.T @ subsample
    maps = []
    for weight in _RESIDUAL_WEIGHTS[least <= _RESIDUAL_WEIGHTS]:
        factors = np.r_[1.0, np.full(len(others), weight)]
        widest = np.linalg.eigh(spread * np.outer(factors, factors))[1][:, ::-1].T
        maps.append(
            with_rows(widest * factors @ np.vstack([direction, others]), n_dims)
        )
    return maps


def _scalings(standard: Array) -> list[Array]:
    """Return the distinct multipliers that give equal variances and equal ranges."""
    ranges = np.ptp(standard, axis=0)
    even = 1.0 * (ranges > 0)
    by_range = even / np.where(ranges > 0, ranges, 1.0)
    by_range /= by_range.max() or 1.0
    return [even] if np.allclose(by_range, even, rtol=0.05) else [even, by_range]
