"""The paper's search: differential evolution on the entries of the map."""

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, differential_evolution
from scipy.stats import qmc

from .._utils.memory import require_memory
from .._utils.typing import Array
from .features import Features
from .problem import ChainProblem
from .solver import Solver

# The population starts in [0, 1] and needs room to grow.
_BOUND = 100.0
_COPIES_IN_SCIPY = 10


class DifferentialEvolution(Solver):
    """``solver="de"``, with the paper's settings."""

    default_dims = None
    prepares_features = False

    def default_effort(self, n_rows: int) -> tuple[int, int]:
        """Return the paper's."""
        return 100, 150

    def check_shape(self, n_dims: int, n_columns: int) -> None:
        """Refuse a population that is too small to breed, or too large to fit."""
        if self.popsize < 5:
            raise ValueError(
                f"solver='de' needs a popsize of at least 5; got {self.popsize}."
            )
        require_memory(
            float(_COPIES_IN_SCIPY) * self.popsize * n_dims * n_columns,
            f"A population of {self.popsize} maps of {n_dims:,} x {n_columns:,}",
            "Use solver='es', or lower num_dims, popsize or n_landmarks.",
        )

    def start(self, problem: ChainProblem, features: Features, n_dims: int) -> Array:
        """Draw the first population, with the user's start in it; return its best."""
        shape, initial = (n_dims, problem.X.shape[1]), features.initial
        sampler = qmc.LatinHypercube(shape[0] * shape[1], rng=self.rng)
        self._population = sampler.random(self.popsize)
        if initial is not None:
            self._population[0] = initial.ravel() / (np.abs(initial).max() or 1.0)
        maps = self._population.reshape(self.popsize, *shape)
        counts = problem.counter().totals(self.team, maps, problem.anchors)
        return maps[counts.argmax()].copy()

    def search(self, problem: ChainProblem, features: Features, start: Array) -> Array:
        """Return the best map of the last population."""
        if not self._may_search():
            return start

        def report(intermediate_result: OptimizeResult) -> bool:
            best = intermediate_result.x.reshape(start.shape)
            return self.progress.should_stop_after(-intermediate_result.fun, best.copy)

        with self._scorer(problem.counter()) as score:
            result = differential_evolution(
                # Parents keep their counts, so all generations share the anchors.
                lambda flat: -score(flat.T.reshape(-1, *start.shape), problem.anchors),
                Bounds(np.full(start.size, -_BOUND), np.full(start.size, _BOUND)),
                strategy="best1bin",
                maxiter=self.n_generations,
                init=self._population,
                mutation=(0.5, 1.0),
                recombination=0.7,
                tol=0,
                atol=-1,  # zero would still stop on a flat count
                polish=False,
                updating="deferred",
                vectorized=True,
                callback=report,
                rng=self.rng,
            )
        return result.x.reshape(start.shape)
