"""Run a solver on the count, and keep the best of its result and its start."""

from collections.abc import Callable

import numpy as np

from .._base.dims import Dims
from .._input.training import TrainingSet
from .._regression.mapping import KernelMap, LinearMap
from .._stats.axes import importance_rotation, row_coordinates
from .._utils.threads import spread
from .._utils.typing import Array
from ._counter import ChainCounter
from ._evolution import MOST_EVOLVED_FEATURES, evolve, generation_scorer
from ._features import Features, Residual, standardised_features
from ._gradient import ascend, default_steps, evened_out
from ._progress import ShouldStop
from ._sample import MEDIAN_SIZE, Sample, draw_samples

# Counts that run side by side finish sooner, and each holds a tree of all the rows.
_SIDE_BY_SIDE_ROWS = 100_000
# A short search serves a distance that only picks cases. More of each gains it nothing.
_SHORT_STEPS, _SHORT_ANCHORS, _SHORT_DIMS = 8, 1000, 20
_CHAIN_SIZE = 7


def search_by_gradient(
    counter: ChainCounter,
    sample: Sample,
    start: Array,
    residual: Residual | None,
    should_stop_after: ShouldStop,
    rng: np.random.Generator,
    n_steps: int,
) -> Array:
    """Follow the gradient of the count under the map with its residual."""

    def gradient_at(A: Array) -> tuple[float, Array]:
        joined, in_learned_map = residual.joined(A) if residual else (A, np.asarray)
        anchors = sample.fresh_anchors(rng)
        count, gradient = counter.gradient(joined, anchors, evened_out)
        return count, in_learned_map(gradient)

    return ascend(start, gradient_at, n_steps, should_stop_after)


def ascended_map(training: TrainingSet, rng: np.random.Generator) -> Array:
    """Return the linear map of a short default search, without its residual."""
    sample = draw_samples(training, _SHORT_ANCHORS, rng)[0]
    features, start = standardised_features(training, sample, _SHORT_DIMS, None)
    ranks = training.labels.ranks[sample.rows]
    counter = ChainCounter(
        features.values, ranks, _CHAIN_SIZE, MEDIAN_SIZE, sample.weights
    )
    n_steps = min(default_steps(len(ranks), features.n_columns), _SHORT_STEPS)
    A = search_by_gradient(counter, sample, start, None, lambda *_: False, rng, n_steps)
    return features.as_transformer(A)


def search_by_evolution(
    counter_of: Callable[[Array], ChainCounter],
    values: Array,
    sample: Sample,
    start: Array,
    should_stop_after: ShouldStop,
    rng: np.random.Generator,
    *,
    popsize: int | None,
    n_generations: int | None,
    n_jobs: int | None,
) -> Array:
    """Run the evolution strategy; among many features, within the start's span."""
    axes = np.eye(values.shape[1])
    if len(axes) > MOST_EVOLVED_FEATURES:
        axes = np.linalg.svd(start, full_matrices=False)[2][:MOST_EVOLVED_FEATURES]
        start = np.linalg.qr(start @ axes.T).R
    counter = counter_of(values @ axes.T)
    with generation_scorer(counter, n_jobs) as score:
        found = evolve(
            start,
            len(values),
            lambda maps: score(maps, sample.fresh_anchors(rng)),
            lambda A: counter.totals(A[np.newaxis], sample.anchors)[0],
            lambda count, A: should_stop_after(count, A @ axes),
            rng,
            popsize=popsize,
            n_generations=n_generations,
        )
    return found @ axes


def select_map(
    training: TrainingSet,
    searched: Sample,
    judged: Sample,
    counter_of: Callable[[Sample, Array], ChainCounter],
    features: Features,
    maps: list[Array],
    plain: Callable[[Array], Array],
    dims: Dims,
) -> tuple[Array, dict[str, float]]:
    """Return the map with most chains, and what ``metadata()`` says of it.

    ``maps`` are the start and any result of a search. After a search, a linear
    map with a row for each column also competes with the plain distance.
    """
    X, ranks = training.X, training.labels.ranks[searched.rows]
    if len(judged.rows) < len(X) or judged is searched:
        X = X[judged.rows]

    def finished(A: Array) -> Array:
        A = importance_rotation(features.values @ A.T, ranks) @ A
        return dims.fitted(A, features.values, np.arange(len(ranks)), LinearMap())

    def count(A: Array | None) -> tuple[float, float]:
        if A is None:
            points = row_coordinates(plain(X))
        elif judged is searched and isinstance(features.mapping, KernelMap):
            points = features.values @ A.T  # which spares evaluating the kernel again
        else:
            points = features.points(X, A, training.X)
        return counter_of(judged, points).exact_total(judged.anchors)

    maps = spread(finished, maps)
    map_tasks: Callable = spread if len(X) <= _SIDE_BY_SIDE_ROWS else map
    (euclidean, most), *others = map_tasks(count, [None, *maps])
    initial, final = others[0][0], others[-1][0]
    A, final = (maps[0], initial) if initial > final else (maps[-1], final)
    is_full = isinstance(features.mapping, LinearMap) and dims.count == X.shape[1]
    if euclidean > final and is_full and len(maps) > 1:
        A, final = finished(np.eye(features.values.shape[1])), euclidean
    used = A[:, features.values.any(axis=0) & A.any(axis=0)]
    return A, {
        "initial_objective": initial,
        "final_objective": final,
        "euclidean_objective": euclidean,
        "objective_share": final / (most or 1.0),
        "num_anchors": len(judged.rows if judged.anchors is None else judged.anchors),
        "rank": int(np.linalg.matrix_rank(used / np.abs(used).max(axis=0)))
        if used.size
        else 0,
    }
