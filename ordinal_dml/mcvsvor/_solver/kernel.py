"""Exact kernel MCVSVOR.

Divided by its ridge, the objective is  β'f / 2 + t |Hf|² / 2 + hinges,  where
f = Kβ and H subtracts class means. Either the middle term is folded into the
kernel, at cubic cost, or it gets multipliers of its own, which alternate with SMO.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, get_lapack_funcs

from ..._utils.memory import require_memory
from .decomposition import DualSolver, Gram
from .model import Settings
from .problem import Hinges, Solution, relative_gap
from .scatter import NO_DIRECTION, Classes, learned_map, whiten

SMALLEST_TOL = 1e-12
# The stiffer the scatter's term, the more rounds alternating takes; then folding wins.
_MAX_ALTERNATING_STIFFNESS = 10.0
# Beyond this size the inversion would also be one call that Ctrl-C cannot stop.
_MAX_FOLDED_ROWS = 3500
_MAX_ROUNDS = 100_000
_MAX_SMO_STEPS = 20_000_000


@dataclass(frozen=True)
class KernelSolution(Solution):
    """Adds ``norm``, the square root of w'Aw, and the cost that the objective uses."""

    norm: float
    cost: float


class IndefiniteKernelError(ValueError):
    """The problem is not convex, so it has no optimum to find."""

    def __init__(self, remedy: str = "Choose another."):
        super().__init__(
            f"The kernel is not symmetric positive semidefinite on these rows. {remedy}"
        )


def solve_kernel(gram: Gram, classes: Classes, settings: Settings) -> KernelSolution:
    """Solve until the largest violation and the relative gap are within ``tol``."""
    trace, frobenius = _scatter_norms(gram, classes)
    tau = frobenius**2 / (classes.total * trace) if trace else 1.0
    on_scatter, ridge, cost = settings.penalty.resolve(tau, classes.total)
    if not ridge:
        raise ValueError(
            "rho=0 needs an invertible scatter, which no exact kernel has."
        )
    t = on_scatter / (classes.total * ridge) if trace else 0.0
    hinges = Hinges(classes.sizes, classes.weights * (cost / ridge), settings.explicit)
    require_memory(
        16.0 * hinges.n_terms,
        f"An exact kernel model with {hinges.n_terms:,} hinge terms",
        "Use constraints='explicit', or set n_landmarks.",
    )

    stiffness = t * frobenius
    fold = (
        stiffness > _MAX_ALTERNATING_STIFFNESS
        and gram.complete
        and gram.size <= _MAX_FOLDED_ROWS
    )
    if fold:
        _fold_scatter(gram.whole(), classes, t)
    solution = _alternate(
        DualSolver(gram, hinges),
        gram,
        hinges,
        classes,
        0.0 if fold else t,
        stiffness,
        max(settings.tol, SMALLEST_TOL),
        settings.max_iter or _MAX_SMO_STEPS,
    )
    beta, scores = solution.coefficients, solution.scores
    within = classes.weights * classes.deviations(scores)
    if fold:
        beta = beta - t * within
    squared_norm = ridge * (beta @ scores + t * (within @ scores))
    if squared_norm < -1e-6 * ridge * solution.objective:
        raise IndefiniteKernelError()
    return KernelSolution(
        beta,
        scores,
        solution.thresholds,
        float(ridge * solution.objective),
        solution.gap,
        solution.n_iter,
        float(np.sqrt(max(squared_norm, 0.0))),
        cost,
    )


def kernel_map(
    solution: KernelSolution,
    values: np.ndarray,
    basis: np.ndarray,
    landmarks: np.ndarray,
    classes: Classes,
    settings: Settings,
) -> np.ndarray:
    """Return the map on the kernel against the rows: the score, then other directions.

    Those come from the Nystrom features ``values @ basis``, where ``values`` is the
    kernel against the rows ``landmarks``.
    """
    whitened = whiten(values @ basis, classes, settings.penalty)
    direction = whitened.direction_of(solution.scores, classes)
    on_features = learned_map(
        whitened, direction, settings.residual_weight, settings.n_dims
    )
    L = np.zeros((settings.n_dims, len(values)))
    L[:, landmarks] = whitened.with_settled_signs(on_features, classes) @ basis.T
    if solution.norm >= NO_DIRECTION:
        L[0] = solution.coefficients / solution.norm
    return L


def _scatter_norms(gram: Gram, classes: Classes) -> tuple[float, float]:
    """Return the trace and the Frobenius norm of the weighted HKH, in one sweep."""
    weights = classes.weights
    uniform = weights.min() == weights.max()
    row_class = classes.codes
    # Each class's rows are measured from its first, or the sums below would cancel.
    firsts = np.empty((len(classes.sizes), gram.size))
    sums = np.zeros_like(firsts)
    squares = trace = largest = 0.0
    for block, values in gram.sweep():
        largest = max(largest, np.abs(values.diagonal(block.start)).max())
        for columns, total in zip(classes.slices, classes.totals):
            values[:, columns] -= (values[:, columns] @ weights[columns] / total)[
                :, None
            ]
        trace += weights[block] @ values.diagonal(block.start)
        for code in range(row_class[block.start], row_class[block.stop - 1] + 1):
            mine = classes.slices[code]
            first, stop = max(mine.start, block.start), min(mine.stop, block.stop)
            part = values[first - block.start : stop - block.start]
            if first == mine.start:
                firsts[code] = part[0]
            part -= firsts[code]
            sums[code] += weights[first:stop] @ part
            if uniform:
                squares += weights[0] ** 2 * np.vdot(part, part)
            else:
                squares += weights[first:stop] @ part**2 @ weights
    squares -= (sums**2 @ weights / classes.totals).sum()
    if trace <= 1e-15 * largest * classes.total or squares <= 0:
        return 0.0, 0.0
    return trace, float(np.sqrt(squares))


def _fold_scatter(K: np.ndarray, classes: Classes, t: float) -> None:
    """Overwrite K with K - KH (I / t + HKH)⁻¹ HK, through one in-place inverse."""
    roots = np.sqrt(classes.weights)
    indicators = np.zeros((len(K), len(classes.sizes)))
    for code, rows in enumerate(classes.slices):
        indicators[rows, code] = roots[rows] / np.sqrt(classes.totals[code])
    K *= t * roots
    K *= roots[:, np.newaxis]
    K.flat[:: len(K) + 1] += 1.0
    try:
        cho_factor(K.T, lower=True, overwrite_a=True, check_finite=False)
    except np.linalg.LinAlgError:
        raise IndefiniteKernelError() from None
    get_lapack_funcs("potri", (K,))(K.T, lower=True, overwrite_c=True)
    for row in range(1, len(K)):
        K[row, :row] = K[:row, row]

    damped = K @ indicators
    rest = indicators - damped
    solved = np.linalg.solve(indicators.T @ damped, rest.T)
    for row in range(len(K)):
        K[row] = rest[row] @ solved - K[row]
        K[row, row] += 1.0
        K[row] /= t * roots[row] * roots


def _alternate(
    solver: DualSolver,
    gram: Gram,
    hinges: Hinges,
    classes: Classes,
    t: float,
    stiffness: float,
    tol: float,
    max_steps: int,
) -> Solution:
    """Alternate warm-started SMO with ascent steps on the scatter's multipliers."""
    scatter_multipliers, move, score_move = np.zeros((3, gram.size))
    # The heavy ball's constants for curvatures from 1 to 1 + stiffness. It is only
    # sure to converge on a piecewise quadratic whose curvatures are that close.
    root = np.sqrt(1 + stiffness)
    momentum = ((root - 1) / (root + 1)) ** 2 if root < 3 else 0.0
    rate = 2 * (1 + momentum) / (2 + stiffness)
    goal, smo_tol = tol, 0.5 if t else tol
    for _ in range(_MAX_ROUNDS):
        solver.solve(smo_tol, max_steps)
        scores, drift = solver.scores, 0.0
        if t:
            error = (
                -t * classes.weights * classes.deviations(scores) - scatter_multipliers
            )
            score_error = gram.combine(error, remember=False)
            drift = np.abs(score_error).max()
        settled = smo_tol <= goal and drift <= max(goal, 1e-13 * np.abs(scores).max())
        if settled or solver.n_steps >= max_steps:
            solution = _certify(solver, hinges, classes, t, scatter_multipliers)
            if (
                solution.gap <= tol
                or goal <= SMALLEST_TOL
                or solver.n_steps >= max_steps
            ):
                return solution
            goal /= 4
        smo_tol = max(goal, min(smo_tol, 0.3 * drift))
        if t:
            move = rate * error + momentum * move
            score_move = rate * score_error + momentum * score_move
            scatter_multipliers += move
            solver.scores += score_move
    return _certify(solver, hinges, classes, t, scatter_multipliers)


def _certify(
    solver: DualSolver,
    hinges: Hinges,
    classes: Classes,
    t: float,
    scatter_multipliers: np.ndarray,
) -> Solution:
    scores = solver.scores
    beta = solver.coefficients() + scatter_multipliers
    thresholds = hinges.best_thresholds(scores)
    primal = beta @ scores / 2 + hinges.loss(scores, thresholds)
    dual = solver.multiplier_sum() - beta @ scores / 2
    if t:
        primal += t * (classes.weights @ classes.deviations(scores) ** 2) / 2
        dual -= (scatter_multipliers**2 / classes.weights).sum() / (2 * t)
    gap = relative_gap(primal, dual)
    return Solution(
        beta, scores, thresholds, float(primal), gap, max(solver.n_steps, 1)
    )
