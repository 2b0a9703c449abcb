"""Penalised proportional odds, P(y <= c) = logistic(cut_c - F b)."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular
from scipy.sparse import csr_array
from scipy.special import expit, logit

from .._utils.blocks import check_cancelled, row_blocks
from .._utils.threads import spread
from .._utils.typing import Array
from .held_out import held_out_shifts
from .link import Link
from .scaling import standardise

# A Hessian costs far more than a step, so it serves this many before it is renewed.
_STEPS_PER_HESSIAN = 6
_MOST_HESSIANS = 40
# Where all rows are certain, the cuts' own curvature vanishes.
_JITTER = 1e-10
# More tasks keep more threads busy, and each holds a Hessian of its own.
_N_TASKS = 4
# Swaps of all wrong coordinates, in a row, that may fail to lower their number.
_PIVOT_TRIES = 10
# A weak prior on a link's slope per standard deviation keeps separable classes finite.
_LINK_PENALTY = 0.005


@dataclass(frozen=True)
class OddsFit:
    """The minimum under one penalty, and the loss's Hessian there, cuts first."""

    penalty: float
    cuts: Array
    coefficients: Array
    scores: Array
    hessian: Array


class OddsProblem:
    """Minimises the weighted log loss plus ``penalty`` / 2 times ``|b|²``.

    Every code from 0 up must have weight. The coefficients of the last ``n_rising``
    features cannot be negative.
    """

    def __init__(self, F: Array, codes: Array, weights: Array, n_rising: int = 0):
        self.F, self.codes, self.weights, self.n_rising = F, codes, weights, n_rising
        self.totals = np.bincount(codes, weights)
        self.n_cuts = len(self.totals) - 1
        below = np.cumsum(self.totals)[:-1] / self.totals.sum()
        self.prior_cuts = logit(below.clip(max=1 - 1e-15))
        self._blocks = list(
            row_blocks(len(F), max(len(F) // _N_TASKS + 1, 4 * F.shape[1], 512))
        )

    def loss(self, cuts: Array, scores: Array) -> float:
        """Return the weighted log loss of these scores."""
        gaps = np.diff(cuts)
        if (gaps <= 0).any():
            return np.inf
        # The likelihood is logistic(u) logistic(-l) (1 - exp(l - u)).
        margins = self._margins(cuts, scores)
        tails = np.maximum(-margins, 0) + np.log1p(np.exp(-np.abs(margins)))
        return (tails @ self.weights).sum() - self.totals[1:-1] @ np.log(
            -np.expm1(-gaps)
        )

    def solve(
        self, penalty: float, start: OddsFit | None = None, tol: float = 1e-4
    ) -> OddsFit:
        """Take steps until one promises to gain less than ``tol``."""
        if start is None:
            point = np.r_[self.prior_cuts, np.zeros(self.F.shape[1])]
            scores = np.zeros(len(self.F))
            hessian = self._hessian(self.prior_cuts, scores)
        else:
            point, scores = np.r_[start.cuts, start.coefficients], start.scores
            hessian = start.hessian
        k, value = self.n_cuts, self._objective(point, scores, penalty)
        for _ in range(_MOST_HESSIANS):
            factor = self._factor(hessian, penalty)
            for _ in range(_STEPS_PER_HESSIAN):
                check_cancelled()
                gradient = self._gradient(point, scores, penalty)
                step = self._step(factor, gradient, point)
                promise, moves, size = -gradient @ step, self.F @ step[k:], 1.0
                while size > 1e-9:
                    trial = point + size * step, scores + size * moves
                    if (
                        lower := self._objective(*trial, penalty)
                    ) <= value - size * promise / 100:
                        (point, scores), value = trial, lower
                        break
                    size /= 2
                if promise < tol or size < 1:
                    break
            hessian = self._hessian(point[:k], scores)
            if promise < tol or size <= 1e-9:
                break
        return OddsFit(penalty, point[:k], point[k:], scores, hessian)

    def left_out(self, fit: OddsFit, groups: Array | None) -> Array:
        """Estimate each row's score by a fit without its group, on the same cuts."""
        k, tails = self.n_cuts, expit(-self._margins(fit.cuts, fit.scores))
        gradients = self.weights * (tails[0] - tails[1])
        hessians = self.weights * (tails * (1 - tails)).sum(axis=0)
        # A coefficient at its bound stays there.
        is_moving = np.ones(len(fit.hessian), dtype=bool)
        if self.n_rising:
            is_moving[-self.n_rising :] = fit.coefficients[-self.n_rising :] > 0
        factor = self._factor(fit.hessian[np.ix_(is_moving, is_moving)], fit.penalty)
        basis = np.zeros((self.F.shape[1], len(factor) - k + 1))
        basis[is_moving[k:], 1:] = solve_triangular(
            factor[k:, k:], np.eye(len(factor) - k), lower=True, check_finite=False
        ).T
        # The cuts move too, mostly all together, which is an intercept.
        total = hessians.sum() + _JITTER
        centre = hessians @ self.F / total
        whitened = np.empty((len(gradients), basis.shape[1]))
        spread(
            lambda rows: np.matmul(self.F[rows] - centre, basis, out=whitened[rows]),
            self._blocks,
        )
        whitened[:, 0] = total**-0.5
        shifts = held_out_shifts(whitened, gradients, hessians, groups)
        # What else a group does to the cuts moves the coefficients a little more.
        levers = solve_triangular(
            factor[:k, :k], factor[k:, :k].T, lower=True, trans="T"
        )
        levers = whitened @ (basis[is_moving[k:]].T @ levers.T)
        pulls = self._pulls_on_cuts(fit.cuts, tails)
        pulls += np.outer(gradients, fit.hessian[:k, :k].sum(axis=0) / total)
        if groups is not None:
            rows = np.arange(len(groups))
            pulls = (csr_array((np.ones(len(rows)), (groups, rows))) @ pulls)[groups]
        return fit.scores + shifts - (levers * pulls).sum(axis=1)

    def _pulls_on_cuts(self, cuts: Array, tails: Array) -> Array:
        """Return the gradient of each row's loss in the cuts."""
        gaps = np.diff(cuts)
        apart = np.r_[0, np.exp(-gaps) / -np.expm1(-gaps), 0][self.codes]
        pulls, rows = np.zeros((len(apart), self.n_cuts + 2)), np.arange(len(apart))
        pulls[rows, self.codes + 1] = -self.weights * (tails[0] + apart)
        pulls[rows, self.codes] = self.weights * (tails[1] + apart)
        return pulls[:, 1:-1]

    def _margins(self, cuts: Array, scores: Array) -> Array:
        """Return how far each score lies below its upper cut, and above its lower."""
        edges = np.concatenate([[-np.inf], cuts, [np.inf]])
        return np.array([edges[1:][self.codes] - scores, scores - edges[self.codes]])

    def _objective(self, point: Array, scores: Array, penalty: float) -> float:
        coefficients = point[self.n_cuts :]
        return float(
            self.loss(point[: self.n_cuts], scores)
            + penalty / 2 * coefficients @ coefficients
        )

    def _by_cut(self, upper: Array, lower: Array) -> Array:
        """Add up what rows give to their upper cut, and to their lower one."""
        return np.bincount(self.codes, upper)[:-1] + np.bincount(self.codes, lower)[1:]

    def _gradient(self, point: Array, scores: Array, penalty: float) -> Array:
        cuts, coefficients = point[: self.n_cuts], point[self.n_cuts :]
        upper, lower = self.weights * expit(-self._margins(cuts, scores))
        gaps = np.diff(cuts)
        apart = self.totals[1:-1] * np.exp(-gaps) / -np.expm1(-gaps)
        of_cuts = self._by_cut(-upper, lower)
        of_cuts[:-1] += apart
        of_cuts[1:] -= apart
        return np.concatenate(
            [of_cuts, (upper - lower) @ self.F + penalty * coefficients]
        )

    def _hessian(self, cuts: Array, scores: Array) -> Array:
        k, (n_rows, width) = self.n_cuts, self.F.shape
        tails = expit(-self._margins(cuts, scores))
        upper, lower = self.weights * tails * (1 - tails)
        hessian, roots = np.zeros((k + width, k + width)), np.sqrt(upper + lower)

        def products(rows: slice) -> Array:
            scaled = self.F[rows] * roots[rows, np.newaxis]
            return scaled.T @ scaled

        hessian[k:, k:] = sum(spread(products, self._blocks))
        edges = np.c_[self.codes, self.codes + 1].ravel()
        by_edge = csr_array(
            (np.c_[lower, upper].ravel(), edges, np.arange(0, 2 * n_rows + 1, 2)),
            shape=(n_rows, k + 2),
        )
        hessian[:k, k:] = -(by_edge.T @ self.F)[1:-1]
        hessian[k:, :k] = hessian[:k, k:].T
        gaps, differences = np.diff(cuts), np.diff(np.eye(k), axis=0)
        stiffness = self.totals[1:-1] * np.exp(-gaps) / np.expm1(-gaps) ** 2
        hessian[:k, :k] = differences.T * stiffness @ differences
        hessian[:k, :k] += np.diag(self._by_cut(upper, lower))
        return hessian

    def _factor(self, hessian: Array, penalty: float) -> Array:
        ridge = _JITTER * (1 + hessian.diagonal())
        ridge[self.n_cuts :] += penalty
        return cholesky(hessian + np.diag(ridge), lower=True, check_finite=False)

    def _step(self, factor: Array, gradient: Array, point: Array) -> Array:
        """Return the step to the quadratic model's minimum within the bounds."""
        step = -cho_solve((factor, True), gradient, check_finite=False)
        m = self.n_rising
        if not m or (point + step)[-m:].min() >= 0:
            return step
        # With the free ones eliminated, only the factor's last block is left.
        block, wanted = factor[-m:, -m:].T, (point + step)[-m:]
        allowed = nearest_not_negative(block.T @ block, wanted, point[-m:] > 0)
        pull = np.zeros(len(step))
        pull[-m:] = block @ (allowed - wanted)
        step += solve_triangular(
            factor, pull, lower=True, trans="T", check_finite=False
        )
        step[-m:] = allowed - point[-m:]
        return step


def nearest_not_negative(metric: Array, wanted: Array, is_free: Array) -> Array:
    """Return the nearest point under this metric that has no negative coordinate.

    Block principal pivoting starts from a guess of the free coordinates. SciPy's
    ``nnls`` would free them one by one, anew for each step of a fit.
    """
    pulls, least, n_tries = metric @ wanted, np.inf, _PIVOT_TRIES
    while True:
        check_cancelled()
        point, factor = np.zeros(len(pulls)), cho_factor(metric[is_free][:, is_free])
        point[is_free] = cho_solve(factor, pulls[is_free])
        is_pulled = pulls - metric @ point > 1e-9 * np.abs(pulls).max()
        wrong = np.flatnonzero(np.where(is_free, point < 0, is_pulled))
        if not len(wrong):
            return point
        n_tries = _PIVOT_TRIES if len(wrong) < least else n_tries - 1
        least = min(least, len(wrong))
        # Swapping all at once can go round in circles; swapping only the last cannot.
        is_free[wrong if n_tries > 0 else wrong[-1]] ^= True


def fit_link(
    scores: Array, codes: Array, weights: Array, n_classes: int
) -> tuple[Link, Array]:
    """Link a sum of columns of scores to the classes of rows that have weight.

    Return the link, and each column's coefficient, which cannot be negative.
    """
    held, ranks = np.unique(codes, return_inverse=True)
    values, means, factors = standardise(scores, weights, clip=False)
    problem = OddsProblem(values, ranks, weights, scores.shape[1])
    cuts, coefficients = problem.prior_cuts, np.zeros(len(means))
    if (np.diff(cuts) > 0).all():  # or a class is too light to lie between two cuts
        fit = problem.solve(_LINK_PENALTY, tol=1e-12 * weights.sum())
        if fit.coefficients.any():
            cuts, coefficients = fit.cuts, fit.coefficients * factors
    # A class without weight lies between equal cuts.
    cuts = np.r_[-np.inf, cuts, np.inf][
        held.searchsorted(range(n_classes - 1), "right")
    ]
    return Link(cuts, 1.0, float(means @ coefficients)), coefficients
