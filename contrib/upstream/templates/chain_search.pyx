# cython: boundscheck=False, wraparound=False
"""
The solver "gradient" of CMOML and KCMOML.

"""

import numpy as np
from sklearn.decomposition import KernelPCA
from sklearn.linear_model import RidgeCV
from sklearn.neighbors import NearestNeighbors

from .chain_ascent import ascend, default_steps, evened_out, regression_start
from .chains import count_chains

from libc.stdint cimport int32_t

from .swap_gains cimport swap_gains

# More directions slow every step, and do not lower the error.
MOST_DIMS = 64


def chain_gradient(Z, ranks, int chain_size, neighborhood_size):
    """Obtains the number of chains among the points Z, and its gradient in them."""
    cdef int i, size = min(neighborhood_size, len(Z))
    distances, rows = NearestNeighbors().fit(Z).kneighbors(Z, min(size + 1, len(Z)))
    cdef int32_t[:, ::1] sequences = ranks[rows].astype(np.int32, order="C")
    cdef int32_t[::1] own = ranks.astype(np.int32)
    cdef double[::1] work = np.empty((2 * size + ranks.max() + 1) * chain_size)
    cdef double[:, ::1] gains = np.zeros(rows.shape)
    counts = np.empty(len(Z))
    for i in range(len(Z)):
        counts[i] = swap_gains(&sequences[i, 0], size, sequences.shape[1] > size, own[i],
                               chain_size, &work[0], &gains[i, 0])

    # No map can move a sample past one at distance 0.
    is_apart = distances > 1e-7 * np.abs(Z).max()
    slopes = np.diff(is_apart * gains, axis=1, prepend=0) * evened_out(counts)[:, np.newaxis]
    strengths = slopes / np.where(is_apart, distances, np.inf) ** 2
    pulls = strengths[:, :, np.newaxis] * (Z[rows] - Z[:, np.newaxis])
    gradient = -pulls.sum(axis=1)
    np.add.at(gradient, rows, pulls)
    return counts.sum(), gradient


def check_solver(solver):
    if solver not in ("de", "gradient"):
        raise ValueError(f"solver must be 'de' or 'gradient'; got {solver!r}.")
    return solver


def search(X, ranks, n_dims, chain_size, neighborhood_size, K=None):
    """
    Looks for the map with most chains, on X or, if given, on its kernel matrix K.

    Returns the map, the chains of X as it is, and the chains under the map.
    """
    if K is None:
        columns, basis = X, np.diag(1 / np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf))
    else:
        components = KernelPCA(kernel="precomputed").fit(K)
        columns, basis = K, (components.eigenvectors_ / np.sqrt(components.eigenvalues_)).T
    F = (columns - columns.mean(axis=0)) @ basis.T
    axes = np.linalg.svd(F, full_matrices=False)[2][:MOST_DIMS]
    total = F.var(axis=0).sum() or 1.0
    penalties = np.logspace(-7, 1, 25) * total * len(F)
    ridge = RidgeCV(penalties).fit(F, ranks)
    start = regression_start(ridge.coef_ / (ridge.predict(F).std() or 1.0),
                             axes / np.sqrt(total), -ridge.best_score_ / ranks.var())

    def gradient_at(A):
        count, gradient = chain_gradient(F @ A.T, ranks, chain_size, neighborhood_size)
        return count, gradient.T @ F

    A = ascend(start, gradient_at, default_steps(*columns.shape))
    widest = np.linalg.svd(F @ A.T, full_matrices=False)[2][:min(n_dims or X.shape[1], X.shape[1])]
    L = widest @ A @ basis
    counts = (count_chains(Z, ranks, chain_size, neighborhood_size) for Z in (X, columns @ L.T))
    return (L, *counts)
