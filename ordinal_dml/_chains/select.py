"""Choose among finished maps by their exact counts around one set of anchors."""

from collections.abc import Callable

import numpy as np

from .._stats.linalg import importance_rotation
from .._stats.sampling import subsample_rows
from .._utils.threads import ThreadTeam
from .._utils.typing import Array
from .problem import ChainProblem

# Enough rows to order a map's axes by their variance.
_ORIENTING_ROWS = 5000
# Counts that run side by side finish sooner, and each holds a tree of all the rows.
_SIDE_BY_SIDE_ROWS = 100_000


def select_map(
    problem: ChainProblem,
    apply: Callable[[Array, Array], Array],
    team: ThreadTeam,
    *,
    start: Array,
    result: Array,
    euclidean_points: Array,
    identity: Array | None,
) -> tuple[Array, dict[str, float]]:
    """Return whichever of the result, its start and the identity has most chains.

    ``apply(X, L)`` maps rows. The figures of the choice are returned too.
    """
    subsample = subsample_rows(len(problem.X), _ORIENTING_ROWS)

    def oriented(L: Array) -> Array:
        points = apply(problem.X[subsample], L)
        return importance_rotation(points, problem.ranks[subsample]) @ L

    def counts(*maps: Array | None) -> list[float]:
        points = (euclidean_points if L is None else apply(problem.X, L) for L in maps)
        map_tasks: Callable = team.map if len(problem.X) <= _SIDE_BY_SIDE_ROWS else map
        return list(map_tasks(lambda Z: problem.count(Z, team), points))

    L, others = oriented(result), [] if np.array_equal(start, result) else [start]
    euclidean, final, *of_start = counts(None, L, *others)
    initial = of_start[0] if of_start else final
    if initial > final:  # counted again, since a turn can round a tie another way
        L = oriented(start)
        initial = final = counts(L)[0]
    if euclidean > final and identity is not None:
        L, final = oriented(identity), euclidean
    return L, figures(problem, L, initial, final, euclidean)


def figures(
    problem: ChainProblem, L: Array, initial: float, final: float, euclidean: float
) -> dict[str, float]:
    """Return what ``metadata()`` says of a map with these counts."""
    used = L[:, L.any(axis=0)]
    return {
        "initial_objective": initial,
        "final_objective": final,
        "euclidean_objective": euclidean,
        "objective_share": final / (problem.maximum() or 1.0),
        "num_anchors": problem.n_anchors,
        "rank": int(np.linalg.matrix_rank(used / np.abs(used).max(axis=0)))
        if used.size
        else 0,
    }
