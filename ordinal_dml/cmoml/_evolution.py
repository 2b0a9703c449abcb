"""The searches that need only the count: an evolution strategy, and the paper's."""

import math
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, differential_evolution
from scipy.stats import qmc

from .._stats.axes import with_rows
from .._utils.blas import single_threaded_blas
from .._utils.blocks import row_blocks
from .._utils.memory import require_memory
from .._utils.threads import active_cluster
from .._utils.typing import Array
from ._counter import ChainCounter
from ._gradient import mean_of_later
from ._progress import ShouldStop

# score(maps, anchors) gives the total count under each map.
Score = Callable[[Array, Array | None], Array]

PAPERS_POPSIZE, PAPERS_GENERATIONS = 100, 150
# The paper's population starts in [0, 1] and needs room to grow.
_BOUND = 100.0
_COPIES_IN_SCIPY = 10

MOST_GENERATIONS = 24
# Above this many rows the counts are steady, and half the trials show the way. On fewer
# that costs accuracy.
_STEADY_ROWS = 600
# Sizes of the steps that add to a map, mix its rows and rescale its columns. Those
# that multiply it can tune even its weakest directions, but on few rows fit noise.
_STEPS_ON_FEW_ROWS = np.array([0.15, 0.0, 0.0])
_STEPS_ON_MANY_ROWS = np.array([0.06, 0.3, 0.2])
_HALFWAY_ROWS_PER_FEATURE = 100
# A higher rate gains chains sooner, and then jitters farther around the best map.
_RATE, _FULL_RATE_POPSIZE = 1.3, 20
# The search ends once this many generations count no more than as many before them.
# Stopping sooner is faster, but costs accuracy on few rows.
_PATIENCE = 6
# Random steps get nowhere among more features than this.
MOST_EVOLVED_FEATURES = 100


def evolve(
    start: Array,
    n_rows: int,
    count_trials: Callable[[Array], Array],
    count: Callable[[Array], float],
    should_stop_after: ShouldStop,
    rng: np.random.Generator,
    *,
    popsize: int | None,
    n_generations: int | None,
) -> Array:
    """Take mirrored Gaussian steps, led by their ranks; return the later maps' mean.

    ``count_trials`` scores a stack of maps, and ``count`` one map on steady anchors.
    Without ``n_generations``, the search ends once its count has levelled off.
    """
    popsize = popsize or _FULL_RATE_POPSIZE // (2 if n_rows > _STEADY_ROWS else 1)
    require_memory(
        4.0 * popsize * len(start) * max(start.shape),
        f"A population of {popsize:,} maps",
        "Lower popsize or num_dims.",
    )
    n_pairs = (popsize + 1) // 2
    plenty = n_rows / (n_rows + _HALFWAY_ROWS_PER_FEATURE * start.shape[1])
    step_sizes = (1 - plenty) * _STEPS_ON_FEW_ROWS + plenty * _STEPS_ON_MANY_ROWS
    # Few pairs give a noisy direction, which must not be followed as far.
    rate = _RATE * min(np.sqrt(popsize / _FULL_RATE_POPSIZE), 1.0)
    A, visited, history = start / (np.linalg.norm(start) or 1.0), [], []
    for _ in range(n_generations or MOST_GENERATIONS):
        steps = _draw_steps(A, step_sizes, n_pairs, rng)
        counts = count_trials(np.concatenate([A + steps, A - steps]))
        # Mid-ranks, so that equal counts pull nowhere.
        places = np.sign(counts[:, np.newaxis] - counts).sum(axis=1) / 2
        leads = (places[:n_pairs] - places[n_pairs:]) / n_pairs**2
        A = A + rate * np.tensordot(leads, steps, axes=1)
        A /= np.linalg.norm(A) or 1.0
        visited.append(A)
        history.append(count(A))
        if should_stop_after(history[-1], A):
            break
        if n_generations is None and _has_levelled(history):
            break
    return with_rows(mean_of_later(visited), len(start))


def _has_levelled(history: list[float]) -> bool:
    """Tell whether the last few generations have gained nothing."""
    if len(history) < 2 * _PATIENCE:
        return False
    return sum(history[-_PATIENCE:]) <= sum(history[-2 * _PATIENCE : -_PATIENCE])


def _draw_steps(A: Array, sizes: Array, count: int, rng: np.random.Generator) -> Array:
    """Draw random changes to a map of unit norm."""
    (n_dims, n_features), (add, mix, rescale) = A.shape, sizes
    return (
        rng.normal(0, add / np.sqrt(A.size), (count, n_dims, n_features))
        + rng.normal(0, mix / np.sqrt(n_dims), (count, n_dims, n_dims)) @ A
        + rng.normal(0, rescale, (count, 1, n_features)) * A
    )


def check_population(popsize: int | None, n_dims: int, n_columns: int) -> None:
    """Refuse a population that is too small to breed, or too large to fit."""
    if (popsize := popsize or PAPERS_POPSIZE) < 5:
        raise ValueError(f"solver='de' needs a popsize of at least 5; got {popsize}.")
    require_memory(
        float(_COPIES_IN_SCIPY) * popsize * n_dims * n_columns,
        f"A population of {popsize} maps of {n_dims:,} x {n_columns:,}",
        "Use the default solver, or lower num_dims, popsize or n_landmarks.",
    )


def first_population(
    popsize: int, shape: tuple[int, int], start: Array | None, rng: np.random.Generator
) -> Array:
    """Return the paper's Latin hypercube of maps, with any start among them."""
    population = qmc.LatinHypercube(math.prod(shape), rng=rng).random(popsize)
    if start is not None:
        population[0] = start.ravel() / (np.abs(start).max() or 1.0)
    return population.reshape(-1, *shape)


def evolve_differentially(
    population: Array,
    count: Callable[[Array], Array],
    should_stop_after: ShouldStop,
    rng: np.random.Generator,
    n_generations: int,
) -> Array:
    """Run the paper's differential evolution, and return its best map."""
    shape, size = population.shape[1:], population[0].size

    def report(intermediate_result: OptimizeResult) -> bool:
        best = intermediate_result.x.reshape(shape)
        return should_stop_after(-intermediate_result.fun, best)

    result = differential_evolution(
        lambda flat: -count(flat.T.reshape(-1, *shape)),
        Bounds(np.full(size, -_BOUND), np.full(size, _BOUND)),
        strategy="best1bin",
        maxiter=n_generations,
        init=population.reshape(-1, size),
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
    return result.x.reshape(shape)


@contextmanager
def generation_scorer(counter: ChainCounter, n_jobs: int | None) -> Iterator[Score]:
    """Yield a scorer that uses the cluster if joblib's Dask backend is active."""
    cluster = active_cluster()
    if cluster is None or n_jobs == 1:
        yield counter.totals
        return

    client, options = cluster
    # joblib would scatter the data anew for each generation, and scattered data dies
    # with its worker. As a task's result it is sent once, and the scheduler can
    # restore it.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        key = f"chain-counter-{uuid.uuid4().hex}"
        remote = client.submit(_keep, counter, **options | {"key": key})
    try:
        yield partial(_score_on_cluster, client, options, remote)
    finally:
        remote.cancel()


def _keep(counter: ChainCounter) -> ChainCounter:
    return counter


def _score_batch(counter: ChainCounter, maps: Array, anchors: Array | None) -> Array:
    with single_threaded_blas():
        return counter.totals(maps, anchors)


def _score_on_cluster(
    client: Any,
    options: dict[str, Any],
    remote: Any,
    maps: Array,
    anchors: Array | None,
) -> Array:
    n_threads = max(sum(client.nthreads().values()), 1)
    futures = [
        client.submit(
            _score_batch, remote, maps[batch], anchors, **options | {"pure": False}
        )
        for batch in row_blocks(len(maps), math.ceil(len(maps) / n_threads))
    ]
    return np.concatenate(client.gather(futures))
