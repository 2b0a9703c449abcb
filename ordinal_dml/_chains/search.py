"""Run a solver on a sample of features, from its start to its result."""

from dataclasses import dataclass

import numpy as np

from .._utils.linalg import require_square_matrices, sample_rows
from .._utils.memory import require_memory
from .._utils.threads import ThreadTeam
from .._utils.typing import Array
from . import climb as strategy
from . import differential
from .counter import ChainCounter
from .progress import Progress
from .refine import refine
from .scoring import generation_scorer
from .start import blends, regression_candidates

_START_ROWS = 3000
_MAX_CLIMBED_FEATURES = 100


@dataclass(frozen=True)
class Search:
    """One search: the sample, the settings, and the means to run it."""

    X: Array
    ranks: Array
    sizes: Array
    chain_size: int
    n_dims: int
    anchors: Array | None
    popsize: int
    n_generations: int
    n_jobs: int | None
    team: ThreadTeam
    progress: Progress
    rng: np.random.Generator

    def by_differential_evolution(self, given: Array | None) -> tuple[Array, Array]:
        """Return the start and the result of the paper's search."""
        counter = ChainCounter(self.X, self.ranks, self.chain_size, self.sizes)
        with generation_scorer(counter, self.team, self.n_jobs) as score:
            return differential.evolve(
                # Parents keep their counts, so all generations share the anchors.
                lambda maps: score(maps, self.anchors),
                (self.n_dims, self.X.shape[1]),
                given,
                self.popsize,
                self.n_generations,
                self.progress,
                self.rng,
            )

    def by_strategy_on_features(self, given: Array | None) -> tuple[Array, Array]:
        """Return the start and the result of a climb on features of any scale."""
        centred = self.X - self.X[0]
        centred -= centred.mean(axis=0)
        spreads = centred.std(axis=0)
        # A column that varies by rounding alone is constant.
        varies = spreads > 1e-14 * np.abs(self.X[0])
        to_standard = np.divide(1.0, spreads, out=np.zeros_like(spreads), where=varies)
        X = centred * to_standard
        if given is None:
            require_square_matrices(min(X.shape), 6)
            start = self._start(
                X, regression_candidates(X, spreads, self.ranks, self.n_dims)
            )
        else:
            start = given * spreads
        return self._climb(X, start, to_standard)

    def by_strategy_on_components(self, given: Array | None) -> tuple[Array, Array]:
        """Do the same on a kernel's score, followed by its principal components."""
        X, axes = self.X - self.X.mean(axis=0), np.eye(self.X.shape[1])
        if given is None:
            given = self._start(
                X, blends(X, axes[0], axes[1 : self.n_dims + 1], self.n_dims)
            )
        return self._climb(X, given, np.ones(len(axes)))

    def _start(self, X: Array, candidates: list[Array]) -> Array:
        if not candidates:
            return np.eye(self.n_dims, X.shape[1])
        rows = sample_rows(len(X), _START_ROWS, self.rng)
        X, ranks = X[rows], self.ranks[rows]
        counter = ChainCounter(X, ranks, self.chain_size, self.sizes[rows])
        best = candidates[counter.totals(self.team, np.array(candidates)).argmax()]
        return refine(X, ranks, best, self.team, self.progress)

    def _climb(
        self, X: Array, start: Array, column_factors: Array
    ) -> tuple[Array, Array]:
        """Return the start and the result, their columns times the factors."""
        unclimbed = start * column_factors
        if not self.n_generations or self.progress.out_of_time():
            return unclimbed, unclimbed
        if X.shape[1] > _MAX_CLIMBED_FEATURES:
            # Random steps get nowhere among hundreds of features, so wide data is
            # climbed within the leading span of the start.
            _, lengths, axes = np.linalg.svd(start, full_matrices=False)
            axes = axes[:_MAX_CLIMBED_FEATURES]
            X, start = X @ axes.T, np.diag(lengths[: len(axes)])
        else:
            axes = np.eye(X.shape[1])
        to_features = axes * column_factors
        require_memory(
            4.0 * self.popsize * len(start) * max(start.shape),
            f"A population of {self.popsize:,} maps",
            "Lower popsize or num_dims.",
        )
        counter = ChainCounter(X, self.ranks, self.chain_size, self.sizes)

        def should_stop_after(A: Array) -> bool:
            count = counter.totals(self.team, A[np.newaxis], self.anchors)[0]
            return self.progress.should_stop_after(count, lambda: A @ to_features)

        with generation_scorer(counter, self.team, self.n_jobs) as score:
            result = strategy.climb(
                lambda maps: score(maps, self._fresh_anchors()),
                should_stop_after,
                start,
                len(X),
                self.popsize,
                self.n_generations,
                self.rng,
            )
        return unclimbed, result @ to_features

    def _fresh_anchors(self) -> Array | None:
        if self.anchors is None:
            return None
        return sample_rows(len(self.X), len(self.anchors), self.rng)
