"""The paper's search: differential evolution on the entries of the map."""

from dataclasses import replace

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, differential_evolution
from scipy.stats import qmc

from .._utils.typing import Array
from .features import Features
from .problem import ChainProblem
from .run import Run

# The population starts in [0, 1] and needs room to grow.
_BOUND = 100.0


def search_by_differential_evolution(
    problem: ChainProblem, features: Features, n_dims: int, run: Run
) -> tuple[Array, Array]:
    """Return the best maps of the first population and of the last one.

    The first population is a Latin hypercube, with the user's start in it.
    """
    shape = n_dims, features.values.shape[1]
    counter = replace(problem, X=features.values).counter()
    sampler = qmc.LatinHypercube(shape[0] * shape[1], rng=run.rng)
    population = sampler.random(run.settings.popsize)
    if (initial := features.initial) is not None:
        population[0] = initial.ravel() / (np.abs(initial).max() or 1.0)
    maps = population.reshape(-1, *shape)
    start = maps[counter.totals(run.team, maps, problem.anchors).argmax()].copy()
    if not run.may_search:
        return start, start

    def report(intermediate_result: OptimizeResult) -> bool:
        best = intermediate_result.x.reshape(shape)
        return run.progress.should_stop_after(
            -intermediate_result.fun, lambda: features.as_transformer(best)
        )

    with run.scorer(counter) as score:
        result = differential_evolution(
            # Parents keep their counts, so all generations share the anchors.
            lambda flat: -score(flat.T.reshape(-1, *shape), problem.anchors),
            Bounds(np.full(start.size, -_BOUND), np.full(start.size, _BOUND)),
            strategy="best1bin",
            maxiter=run.settings.n_generations,
            init=population,
            mutation=(0.5, 1.0),
            recombination=0.7,
            tol=0,
            atol=-1,  # zero would still stop on a flat count
            polish=False,
            updating="deferred",
            vectorized=True,
            callback=report,
            rng=run.rng,
        )
    return start, result.x.reshape(shape)
