"""Run the default search with our count, threads, anchors and progress."""

from dataclasses import replace

import numpy as np

from .._neighbors.index import NeighborIndex
from .._stats.sampling import sample_rows
from .._utils.memory import require_memory
from .._utils.typing import Array
from .features import Features
from .problem import ChainProblem
from .search.evolution import (
    DEFAULT_DIMS,
    MOST_GENERATIONS,
    default_popsize,
    evolve,
    leading_span,
)
from .search.start import best_start
from .solver import Solver


class EvolutionStrategy(Solver):
    """``solver="es"``: a supervised start, then an evolution strategy on the count."""

    default_dims = DEFAULT_DIMS
    prepares_features = True

    def default_effort(self, n_rows: int) -> tuple[int, int]:
        """Return the search's own."""
        return default_popsize(n_rows), MOST_GENERATIONS

    def start(self, problem: ChainProblem, features: Features, n_dims: int) -> Array:
        """Return the user's start, or the refined best of the proposed ones."""
        if features.initial is not None:
            return features.initial
        if not features.candidates:
            return np.eye(n_dims, problem.X.shape[1])
        return best_start(
            problem.X,
            problem.ranks,
            problem.weights,
            features.candidates,
            lambda rows, maps: problem.of_rows(rows).counter().totals(self.team, maps),
            self._neighbors,
            self.rng,
            map_tasks=self.team.map,
            out_of_time=self.progress.out_of_time,
        )

    def search(self, problem: ChainProblem, features: Features, start: Array) -> Array:
        """Return the mean map of the later generations."""
        if not self._may_search():
            return start
        start, axes = leading_span(start)
        if axes is not None:
            problem = replace(problem, X=problem.X @ axes.T)
        require_memory(
            4.0 * self.popsize * len(start) * max(start.shape),
            f"A population of {self.popsize:,} maps",
            "Lower popsize or num_dims.",
        )

        def on_features(A: Array) -> Array:
            return A if axes is None else A @ axes

        def watch(count: float, A: Array) -> bool:
            return self.progress.should_stop_after(count, lambda: on_features(A))

        counter = problem.counter()
        with self._scorer(counter) as score:
            found, self.progress.history = evolve(
                start,
                len(problem.X),
                lambda maps: score(maps, self._fresh_anchors(problem)),
                lambda maps: counter.totals(self.team, maps, problem.anchors),
                self.rng,
                popsize=self.popsize,
                n_generations=None if self.may_stop_early else self.n_generations,
                step=features.step,
                should_stop_after=watch if self.progress.is_watching else None,
            )
        return on_features(found)

    def _neighbors(self, Z: Array, levels: Array, k: int) -> tuple[Array, Array]:
        index = NeighborIndex(Z, levels)
        return index.query_others(np.arange(len(Z)), k, self.team.n_threads)

    def _fresh_anchors(self, problem: ChainProblem) -> Array | None:
        if problem.anchors is None:
            return None
        return sample_rows(len(problem.X), len(problem.anchors), self.rng)
