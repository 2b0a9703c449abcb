"""Run the default search with our count, threads, anchors and progress."""

from dataclasses import replace

import numpy as np

from .._neighbors.index import NeighborIndex
from .._stats.sampling import sample_rows
from .._utils.memory import require_memory
from .._utils.typing import Array
from .features import Features
from .problem import ChainProblem
from .run import Run
from .search.evolution import evolve, leading_span
from .search.start import best_start


def supervised_start(
    problem: ChainProblem, features: Features, n_dims: int, run: Run
) -> Array:
    """Return the user's start, or the refined best of the proposed ones."""
    if features.initial is not None:
        return features.initial
    if not features.candidates:
        return np.eye(n_dims, features.values.shape[1])
    problem = replace(problem, X=features.values)

    def neighbors(Z: Array, levels: Array, k: int) -> tuple[Array, Array]:
        index = NeighborIndex(Z, levels)
        return index.query_others(np.arange(len(Z)), k, run.team.n_threads)

    return best_start(
        problem.X,
        problem.ranks,
        problem.weights,
        features.candidates,
        lambda rows, maps: problem.of_rows(rows).counter().totals(run.team, maps),
        neighbors,
        rng=run.rng if run.settings.is_averaged else None,  # members should differ
        map_tasks=run.team.map,
        out_of_time=run.progress.out_of_time,
        is_averaged=run.settings.is_averaged,
    )


def search_by_evolution_strategy(
    problem: ChainProblem, features: Features, start: Array, run: Run
) -> Array:
    """Return the mean map of the later generations."""
    if not run.may_search:
        return start
    settings, (start, axes) = run.settings, leading_span(start)
    require_memory(
        4.0 * settings.popsize * len(start) * max(start.shape),
        f"A population of {settings.popsize:,} maps",
        "Lower popsize or num_dims.",
    )
    X = features.values if axes is None else features.values @ axes.T
    counter, anchors = replace(problem, X=X).counter(), problem.anchors

    def on_features(A: Array) -> Array:
        return A if axes is None else A @ axes

    def fresh_anchors() -> Array | None:
        return None if anchors is None else sample_rows(len(X), len(anchors), run.rng)

    def watch(count: float, A: Array) -> bool:
        return run.progress.should_stop_after(
            count, lambda: features.as_transformer(on_features(A))
        )

    with run.scorer(counter) as score:
        found, run.progress.history = evolve(
            start,
            len(X),
            lambda maps: score(maps, fresh_anchors()),
            lambda maps: counter.totals(run.team, maps, anchors),
            run.rng,
            popsize=settings.popsize,
            n_generations=None if settings.stops_early else settings.n_generations,
            step=features.step,
            should_stop_after=watch if run.is_watched else None,
        )
    return on_features(found)
