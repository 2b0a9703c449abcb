"""EBNC (Halbersberg, Wienreb and Lerner, 2020), a baseline that no package offers.

The paper leaves some choices open. Ours: the search starts from naive Bayes, a graph
is scored on five folds, and every table gets one pseudo-count a cell.
"""

import functools
from collections.abc import Iterator
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

N_BINS = 10
N_FOLDS = 5
# The caps on the search. Only wide sets reach the last two.
MOST_PARENTS = 3
MOST_MOVES_TRIED = 300
MOST_STEPS = 30

# The parents of each node. Node 0 is the class, and the features follow.
Graph = tuple[frozenset[int], ...]


def _reaches(graph: Graph, ancestor: int, node: int) -> bool:
    return node == ancestor or any(_reaches(graph, ancestor, p) for p in graph[node])


def _with_parents(graph: Graph, node: int, parents: frozenset[int]) -> Graph:
    return (*graph[:node], parents, *graph[node + 1 :])


def _with_edge(graph: Graph, tail: int, head: int) -> Iterator[Graph]:
    if len(graph[head]) < MOST_PARENTS and not _reaches(graph, head, tail):
        yield _with_parents(graph, head, graph[head] | {tail})


def _moves(graph: Graph, tail: int, head: int) -> Iterator[Graph]:
    """Yield the acyclic graphs that add, delete or reverse this edge."""
    if tail in graph[head]:
        without = _with_parents(graph, head, graph[head] - {tail})
        yield without
        yield from _with_edge(without, head, tail)
    else:
        yield from _with_edge(graph, tail, head)


def _blanket(graph: Graph) -> list[tuple[int, frozenset[int]]]:
    """Return the tables that hold the class; no other affects a prediction."""
    return [(node, p) for node, p in enumerate(graph) if node == 0 or 0 in p]


def information_loss(true: np.ndarray, predicted: np.ndarray) -> float:
    """Return the severity of the errors, less the mutual information."""
    size = max(true.max(), predicted.max()) + 1
    joint = np.bincount(predicted * size + true, minlength=size**2) / len(true)
    joint = joint.reshape(size, size)
    x, y = np.nonzero(joint)
    independent = joint.sum(axis=1)[x] * joint.sum(axis=0)[y]
    shares = joint[x, y]
    return float(shares @ (np.log1p(np.abs(x - y)) - np.log(shares / independent)))


class EBNC(ClassifierMixin, BaseEstimator):
    """A Bayesian network classifier whose structure is chosen for ordinal errors."""

    def __init__(self, random_state: int = 0):
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Climb from naive Bayes, by the best move of each step."""
        rng = np.random.default_rng(self.random_state)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.low_, self.width_ = X.min(axis=0), np.ptp(X, axis=0) / N_BINS
        self.nodes_ = np.column_stack([codes, self._bins(X)])
        self.sizes_ = self.nodes_.max(axis=0) + 1
        self.n_values_ = [len(np.unique(column)) for column in self.nodes_.T]
        folds = rng.permutation(len(X)) % N_FOLDS

        @functools.lru_cache(2000)
        def held_out(node: int, parents: frozenset[int]) -> np.ndarray:
            return self._log_factor(node, parents, self.nodes_, folds)

        def loss(graph: Graph) -> float:
            logs = sum(held_out(*table) for table in _blanket(graph))
            return information_loss(codes, logs.argmax(axis=1))

        graph: Graph = (frozenset(), *[frozenset({0})] * X.shape[1])
        pairs = np.argwhere(~np.eye(len(graph), dtype=bool))
        for _ in range(MOST_STEPS):
            tried = rng.permutation(pairs)[:MOST_MOVES_TRIED].tolist()
            moves = [move for pair in tried for move in _moves(graph, *pair)]
            best = min([graph, *moves], key=loss)
            if best is graph:
                break
            graph = best
        self.graph_ = graph
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the most probable class."""
        nodes = np.column_stack([np.zeros(len(X), int), self._bins(X)])
        nodes = np.minimum(nodes, self.sizes_ - 1)
        logs = sum(self._log_factor(*table, nodes) for table in _blanket(self.graph_))
        return self.classes_[logs.argmax(axis=1)]

    def _bins(self, X: np.ndarray) -> np.ndarray:
        places = (X - self.low_) / np.where(self.width_ > 0, self.width_, np.inf)
        return places.clip(0, N_BINS - 1).astype(int)

    def _log_factor(
        self,
        node: int,
        parents: frozenset[int],
        queries: np.ndarray,
        folds: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return log P(node | parents) for each query and class.

        With ``folds`` the queries are the training rows, each left out with its fold.
        """
        axes = [*sorted(parents), node]
        own_fold = np.zeros(len(self.nodes_), int) if folds is None else folds
        counts = np.zeros((N_FOLDS, *self.sizes_[axes]))
        np.add.at(counts, (own_fold, *self.nodes_[:, axes].T), 1)
        if folds is not None:
            counts = counts.sum(axis=0) - counts
        totals = counts.sum(axis=-1, keepdims=True) + self.n_values_[node]
        logs = np.log((counts + 1) / totals)
        place = [
            queries[:, [axis]] if axis else np.arange(self.sizes_[0]) for axis in axes
        ]
        table = logs[(0 if folds is None else folds[:, np.newaxis], *place)]
        return np.broadcast_to(table, (len(queries), self.sizes_[0]))
