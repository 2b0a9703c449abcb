"""
The solver "es" of CMOML and KCMOML: a supervised start, then an evolution strategy.

"""

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_random_state

from .chains import count_chains
from .ordinal._chains.search import evolution, start
from .ordinal._stats.axes import descending_eigh, with_rows
from .ordinal._stats.ridge import class_quantiles, fit_ridge, kernel_directions
from .ordinal._stats.sampling import sample_rows
from .ordinal._stats.scaling import standardise

# More samples span a kernel's features more closely, and cost their cube.
LANDMARKS = 1000


def check_solver(solver):
    if solver not in ("de", "es"):
        raise ValueError(f"solver must be 'de' or 'es'; got {solver!r}.")
    return solver


def search(X, y, n_dims, chain_size, neighborhood_size, random_state, n_jobs, K=None):
    """
    Looks for the map with most chains, on X or, if given, on its kernel matrix K.

    Returns the map, the chains of X as it is, and the chains under the map.
    """
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
    weights, n_rows = np.ones(len(y)), min(n_dims or X.shape[1], X.shape[1])
    n_searched = n_rows if n_dims else min(n_rows, evolution.DEFAULT_DIMS)
    if K is None:
        F, _, factors = standardise(X)
        basis = np.diag(factors)
        candidates = start.regression_candidates(F, y, weights, n_searched)
    else:
        basis = _kernel_directions(K, y, n_searched, rng)
        F = K @ basis.T - K.mean(axis=0) @ basis.T
        candidates = start.kernel_candidates(F, n_searched)

    def count(Z, rows=slice(None)):
        return count_chains(Z[rows], y[rows], chain_size, neighborhood_size, n_jobs)

    def count_among(rows, maps):
        return np.array([count(F @ A.T, rows) for A in maps], dtype=float)

    def neighbors(Z, levels, k):
        distances, rows = NearestNeighbors(n_neighbors=k).fit(Z).kneighbors()
        return distances, np.ascontiguousarray(rows)

    candidates = candidates or [np.eye(n_searched, F.shape[1])]
    first = start.best_start(F, y, weights, candidates, count_among, neighbors)
    A, axes = evolution.leading_span(first)
    axes = np.eye(F.shape[1]) if axes is None else axes

    def count_all(maps):
        return count_among(slice(None), maps @ axes)

    A, _ = evolution.evolve(
        A,
        len(y),
        count_all,
        count_all,
        rng,
        popsize=evolution.default_popsize(len(y)),
        step=1.0 if K is None else evolution.KERNEL_STEP,
    )
    maps = [with_rows(each @ basis, n_rows) for each in (A @ axes, first)]
    counts = [count((X if K is None else K) @ L.T) for L in maps]
    return maps[np.argmax(counts)], count(X), max(counts)


def _kernel_directions(K, y, n_dims, rng):
    """Obtains a kernel ridge's score and components, as coefficients on K's columns."""
    landmarks, weights = sample_rows(len(y), LANDMARKS, rng), np.ones(len(y))
    values, vectors = descending_eigh(K[np.ix_(landmarks, landmarks)])
    kept = values > 1e-10 * np.abs(values).max()
    basis = np.zeros((len(y), kept.sum()))
    basis[landmarks] = vectors[:, kept] / np.sqrt(values[kept])
    fit = fit_ridge(K @ basis, class_quantiles(y, weights)[y], weights)
    return kernel_directions(fit, max(n_dims, start.N_COMPONENTS)) @ basis.T
