"""The paper's search: differential evolution on the entries of the map."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, differential_evolution
from scipy.stats import qmc

from .._utils.memory import require_memory
from .._utils.typing import Array
from .progress import Progress

POPULATION = 100
GENERATIONS = 150
# The population starts in [0, 1] and needs room to grow.
_BOUND = 100.0
_COPIES_IN_SCIPY = 10


def check_population(shape: tuple[int, int], popsize: int) -> None:
    """Refuse a population that is too small to breed, or too large to fit."""
    if popsize < 5:
        raise ValueError(f"solver='de' needs a popsize of at least 5; got {popsize}.")
    require_memory(
        float(_COPIES_IN_SCIPY) * popsize * shape[0] * shape[1],
        f"A population of {popsize} maps of {shape[0]:,} x {shape[1]:,}",
        "Use solver='es', or lower num_dims, popsize or n_landmarks.",
    )


def evolve(
    score: Callable[[Array], Array],
    shape: tuple[int, int],
    seeded: Array | None,
    popsize: int,
    n_generations: int,
    progress: Progress,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Return the best map of the first population, and that of the last.

    A ``seeded`` map joins the first population.
    """
    n_entries = shape[0] * shape[1]
    population = qmc.LatinHypercube(n_entries, rng=rng).random(popsize)
    if seeded is not None:
        population[0] = seeded.ravel() / (np.abs(seeded).max() or 1.0)
    maps = population.reshape(popsize, *shape)
    start = maps[score(maps).argmax()].copy()
    if not n_generations or progress.out_of_time():
        return start, start

    def report(intermediate_result: OptimizeResult) -> bool:
        return progress.should_stop_after(
            -intermediate_result.fun, intermediate_result.x.reshape(shape).copy
        )

    result = differential_evolution(
        lambda columns: -score(columns.T.reshape(-1, *shape)),
        Bounds(np.full(n_entries, -_BOUND), np.full(n_entries, _BOUND)),
        strategy="best1bin",
        maxiter=n_generations,
        init=population,
        mutation=(0.5, 1.0),
        recombination=0.7,
        tol=0,
        atol=-1,  # zero would still stop on a flat count
        polish=False,
        updating="deferred",
        vectorized=True,
        callback=report,
        rng=rng,
    )
    return start, result.x.reshape(shape)
