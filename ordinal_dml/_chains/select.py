"""Choose among finished maps by their exact counts around one set of anchors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._data.training import TrainingSet
from .._kernels.left_out import LeftOut
from .._kernels.mapping import LinearMap
from .._stats.axes import row_coordinates
from .._stats.linalg import importance_rotation
from .._utils.threads import ThreadTeam
from .._utils.typing import Array
from .features import Features
from .plain import PlainDistance
from .problem import ChainProblem
from .residual import with_residual
from .settings import ChainSettings

# Counts that run side by side finish sooner, and each holds a tree of all the rows.
_SIDE_BY_SIDE_ROWS = 100_000


@dataclass(frozen=True)
class Selection:
    """The chosen map, how it moves the training rows, and its ``metadata()``."""

    L: Array
    left_out: LeftOut | None
    figures: dict[str, float]


def select_map(
    training: TrainingSet,
    problems: tuple[ChainProblem, ChainProblem],
    features: Features,
    start: Array,
    found: Array,
    plain: PlainDistance,
    settings: ChainSettings,
    team: ThreadTeam,
) -> Selection:
    """Add the residual to the search's result and its start; keep the better of them.

    A linear map with a row for each column also competes with the plain distance,
    unless it is the user's own start with no search.
    """
    (searched, whole), dims = problems, settings.dims
    has_searched, is_given = found is not start, features.initial is not None
    start = start if features.initial is None else features.initial
    maps = [start, found] if has_searched else [start]
    features, maps = with_residual(
        searched, features, maps, plain, settings.residual_weight, dims.count
    )

    def finished(A: Array) -> Array:
        A = importance_rotation(features.values @ A.T, searched.ranks) @ A
        return dims.fitted(A, features.values, np.arange(len(searched.X)), LinearMap())

    def count(A: Array | None) -> float:
        if A is None:
            return whole.count(row_coordinates(plain.points(whole.X)), team)
        return whole.count(features.points(whole.X, A, training.X), team)

    maps = team.map(finished, maps)
    map_tasks: Callable = team.map if len(whole.X) <= _SIDE_BY_SIDE_ROWS else map
    euclidean, *counts = map_tasks(count, [None, *maps])
    A, final = (
        (maps[0], counts[0]) if counts[0] > counts[-1] else (maps[-1], counts[-1])
    )
    is_full = isinstance(features.mapping, LinearMap) and dims.count == whole.X.shape[1]
    if euclidean > final and is_full and (has_searched or not is_given):
        A, final = finished(np.eye(features.values.shape[1])), euclidean
    L = features.as_transformer(A)
    figures = _figures(
        whole, A[:, features.values.any(axis=0)], counts[0], final, euclidean
    )
    return Selection(L, features.left_out_under(A), figures)


def _figures(
    problem: ChainProblem, A: Array, initial: float, final: float, euclidean: float
) -> dict[str, float]:
    """Return what ``metadata()`` says of a map with these counts."""
    used = A[:, A.any(axis=0)]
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
