"""Slow, direct readings of the definitions. Nothing here uses the package."""

import functools
import itertools

import numpy as np


def ordered_neighbors(X, y, i):
    """Return all labels by distance from row i, with pessimistic ties."""
    squares = ((X - X[i]) ** 2).sum(axis=1)
    order = np.argsort(squares)
    squares = squares[order]
    group = np.cumsum(np.r_[True, squares[1:] * (1 - 1e-9) > squares[:-1]])
    labels = y[order]
    return labels[np.lexsort((labels, -np.abs(labels - y[i]), group))].tolist()


def chains_by_enumeration(labels, own, length):
    return sum(
        list(chain) in (sorted(chain), sorted(chain, reverse=True))
        for chain in ((own, *rest) for rest in itertools.combinations(labels, length))
    )


def chains_by_recursion(labels, own, length):
    """Count in Python's unbounded integers, where enumeration would take too long."""

    def monotone(allowed):
        @functools.cache
        def extend(start, last, left):
            if not left:
                return 1
            return sum(
                extend(j + 1, labels[j], left - 1)
                for j in range(start, len(labels) - left + 1)
                if allowed(last, labels[j])
            )

        return extend(0, own, length)

    return monotone(int.__le__) + monotone(int.__ge__) - monotone(int.__eq__)


def chain_counts(X, y, length, sizes, count=chains_by_recursion, rows=None):
    X, y = np.asarray(X, dtype=float), np.unique(y, return_inverse=True)[1]
    sizes = np.broadcast_to(sizes, len(X))
    return [
        count(ordered_neighbors(X, y, i)[: sizes[i]], int(y[i]), min(length, len(X)))
        for i in (range(len(X)) if rows is None else rows)
    ]


def chain_gradient(X, y, length, sizes, weights=None, count=chains_by_enumeration):
    """Swap each pair of successive neighbours, and count again."""
    X, y = np.asarray(X, dtype=float), np.unique(y, return_inverse=True)[1]
    sizes, gradient = np.broadcast_to(sizes, len(X)), np.zeros(X.shape)
    for i, size in enumerate(sizes):
        squares = ((X - X[i]) ** 2).sum(axis=1)
        rows = np.argsort(squares)
        ties = np.cumsum(
            np.r_[True, squares[rows][1:] * (1 - 1e-9) > squares[rows][:-1]]
        )
        rows = rows[np.lexsort((y[rows], -np.abs(y[rows] - y[i]), ties))]
        labels, gains = y[rows].tolist(), np.zeros(len(X))
        before = count(labels[:size], int(y[i]), length)
        for p in np.flatnonzero(squares[rows][: min(size, len(X) - 1)]):
            swapped = [*labels[:p], labels[p + 1], labels[p], *labels[p + 2 :]]
            gains[p] = count(swapped[:size], int(y[i]), length) - before
        slopes = np.diff(gains, prepend=0) * (1 if weights is None else weights[i])
        for p in np.flatnonzero(squares[rows]):
            slope, j = (
                slopes[(ties == ties[p]) & (y[rows] == labels[p])].mean(),
                rows[p],
            )
            gradient[j] += slope * (X[j] - X[i]) / squares[j]
            gradient[i] -= slope * (X[j] - X[i]) / squares[j]
    return gradient


def svor_penalty(X, y, weights, shrinkage):
    """Return the shrunken within-class scatter A."""
    centred = X.copy()
    for label in np.unique(y):
        centred[y == label] -= np.average(X[y == label], 0, weights[y == label])
    S = centred.T * weights @ centred / weights.sum()
    tau = np.trace(S @ S) / np.trace(S) if np.trace(S) > 1e-20 else 1.0
    return (1 - shrinkage) * S + shrinkage * tau * np.eye(len(S))


def svor_terms(y, constraints):
    """Return the row, the threshold and the sign of every hinge."""
    terms = [
        (i, j, 1 if label > j else -1)
        for i, label in enumerate(y)
        for j in range(y.max())
        if constraints == "implicit" or j in (label - 1, label)
    ]
    return np.array(terms).T


def svor_optimum(X, y, A, costs, constraints):
    """Solve the primal with a general QP solver; return the objective and w."""
    import cvxpy as cp

    rows, cuts, signs = svor_terms(y, constraints)
    w, b = cp.Variable(X.shape[1]), cp.Variable(y.max())
    hinges = cp.pos(1 - cp.multiply(signs, X[rows] @ w - b[cuts]))
    penalty = cp.sum_squares(np.linalg.cholesky(A).T @ w) / 2
    order = [cp.diff(b) >= 0] if y.max() > 1 else []
    problem = cp.Problem(cp.Minimize(penalty + costs[rows] @ hinges), order)
    problem.solve(cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10)
    return problem.value, w.value


def svor_objective(w, thresholds, X, y, A, costs, constraints):
    rows, cuts, signs = svor_terms(y, constraints)
    hinges = np.maximum(1 - signs * (X[rows] @ w - thresholds[cuts]), 0)
    return w @ A @ w / 2 + costs[rows] @ hinges


def triplets(X, y, n_targets, n_impostors):
    """List LODML's (anchor, nearer, farther) rows."""
    found = []
    for i in range(len(X)):
        others = [j for j in np.argsort(((X - X[i]) ** 2).sum(axis=1)) if j != i]
        targets = [j for j in others if y[j] == y[i]][:n_targets]
        impostors = [j for j in others if y[j] != y[i]][:n_impostors]
        found += [(i, near, far) for near in targets for far in impostors]
        found += [
            (i, near, far)
            for near, far in itertools.permutations(impostors, 2)
            if y[i] < y[near] < y[far] or y[i] > y[near] > y[far]
        ]
    return np.array(found)


def triplet_rows(X, found):
    """Return the matrix whose product with a flattened M gives d²(i, j) - d²(i, l)."""
    near, far = X[found[:, 0]] - X[found[:, 1]], X[found[:, 0]] - X[found[:, 2]]
    outer = np.einsum("ta,tb->tab", near, near) - np.einsum("ta,tb->tab", far, far)
    return outer.reshape(len(found), -1)


def nearest_rows(X, y, query, k, own=None):
    """Return the distances and rows of the k nearest, ties dealt by golden section."""
    rows = np.delete(np.arange(len(X)), [] if own is None else [own])
    distances = np.sqrt(((X[rows] - query) ** 2).sum(axis=1))
    rows, distances = rows[np.argsort(distances)], np.sort(distances)
    ties = np.cumsum(np.r_[True, distances[1:] * (1 - 1e-9) > distances[:-1]])
    dealt = []
    for tie in np.unique(ties[:k]):
        line = sorted(rows[ties == tie], key=lambda row: (y[row], row))
        turns = (np.arange(len(line)) - (len(line) - 1) // 2) * (5**0.5 - 1) / 2 % 1
        dealt += [line[place] for place in np.argsort(turns)]
    return distances[:k], dealt[:k]
