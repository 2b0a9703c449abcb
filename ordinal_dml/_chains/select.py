"""Choose among finished maps by their exact counts around one set of anchors."""

from collections.abc import Callable

import numpy as np

from .._kernels.mapping import LinearMap
from .._stats.axes import with_rows
from .._stats.linalg import importance_rotation
from .._stats.sampling import subsample_rows
from .._utils.threads import ThreadTeam
from .._utils.typing import Array
from .features import Features
from .plain import PlainDistance
from .problem import ChainProblem
from .settings import ChainSettings

# Enough rows to order a map's axes by their variance.
_ORIENTING_ROWS = 5000
# Counts that run side by side finish sooner, and each holds a tree of all the rows.
_SIDE_BY_SIDE_ROWS = 100_000


def select_map(
    problem: ChainProblem,
    features: Features,
    start: Array,
    found: Array,
    plain: PlainDistance,
    settings: ChainSettings,
    team: ThreadTeam,
) -> tuple[Array, dict[str, float]]:
    """Return whichever of the search's result and its start has more chains.

    A linear map with a row for each column also competes with the plain distance,
    unless it is the user's own start with no search. The figures of the choice are
    returned too.
    """
    apply, has_searched = features.mapping.apply, found is not start
    start = features.as_transformer(start)
    start = start if settings.initial is None else settings.initial
    result = features.as_transformer(found) if has_searched else start
    euclidean_points, n_columns = plain.points(problem.X), problem.X.shape[1]
    is_full = isinstance(features.mapping, LinearMap) and settings.n_dims == n_columns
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
    if euclidean > final and is_full and (has_searched or settings.initial is None):
        L, final = oriented(plain.as_map(n_columns)), euclidean
    return with_rows(L, settings.n_dims), _figures(
        problem, L, initial, final, euclidean
    )


def _figures(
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
