"""The fit that CMOML and KCMOML share: search on a sample, then judge on all rows."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_array

from .._chains import climb as strategy
from .._chains import differential
from .._chains.progress import Progress
from .._chains.search import Search
from .._chains.select import ChainJudge
from .._chains.sizes import (
    MEDIAN_SIZE,
    check_room_for_chains,
    checked_sizes,
    radius_sizes,
)
from .._utils.linalg import importance_rotation, sample_rows, spaced_rows, with_rows
from .._utils.memory import require_memory
from .._utils.params import (
    CALLABLE,
    MATRIX,
    NONE,
    NUM_DIMS,
    RUN_RULES,
    Rule,
    having,
    integer,
    one_of,
    real,
)
from .._utils.threads import ThreadTeam
from .._utils.typing import Array, Data
from .estimator import fitting, seeded_generator
from .learner import Learner
from .nested import NestedLearnerMixin

_AUTO_ANCHORS = 2000
_ROWS_PER_ANCHOR = 10
_LEAST_SEARCHED_ROWS = 20_000
# Further output dimensions slow every count, and measured no better.
_DEFAULT_SEARCHED_DIMS = 20


@dataclass(frozen=True)
class SearchSpace:
    """The features that a search maps, and how its maps become the learner's."""

    features: Array
    to_learner: Callable[[Array], Array]
    given: Array | None
    strategy: Callable[[Search, Array | None], tuple[Array, Array]]


class ChainLearner(NestedLearnerMixin, Learner):
    """Base of the learners that maximise the chain count."""

    _fitted_parameters = ("initial_transform",)
    _rules: ClassVar[dict[str, Rule]] = {
        "num_dims": NUM_DIMS,
        "chain_size": integer(1),
        "neighborhood_size": integer(1) | one_of("radius"),
        "solver": one_of("es", "de"),
        "initial_transform": MATRIX | having("a fitted learner", "transformer") | NONE,
        "popsize": integer(2) | NONE,
        "max_iter": integer(0) | NONE,
        "max_time": real(0) | NONE,
        "max_anchors": integer(1) | one_of("auto") | NONE,
        "callback": CALLABLE | NONE,
        **RUN_RULES,
    }

    def _search_space(
        self,
        rows: Array,
        ranks: Array,
        n_dims: int,
        given: Array | None,
        progress: Progress,
        rng: np.random.Generator,
    ) -> SearchSpace:
        raise NotImplementedError

    @fitting
    def fit(self, X: Data, y: Data, neighborhood_size: Data = None) -> Self:
        """Learn the map.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their ordered labels.
        neighborhood_size : array-like of shape (n_samples,), default=None
            One size per sample, in place of the constructor's.

        Returns
        -------
        self
            The fitted learner.
        """
        progress = Progress(self.max_time, self.callback, self.verbose)
        X, labels = self._take_training_data(X, y)
        ranks, rng = labels.ranks, seeded_generator(self.random_state)
        n_dims = self._output_dims()
        require_memory(
            3.0 * n_dims * self._map_width(),
            f"A map of {n_dims:,} x {self._map_width():,}",
            "Lower num_dims.",
        )
        given = self._given_map(n_dims)
        rows, anchors = self._sample(rng)

        with ThreadTeam(self.n_jobs) as team, closing(progress):
            space = self._search_space(rows, ranks, n_dims, given, progress, rng)
            sizes = self._sizes(neighborhood_size, rows, team)
            popsize, n_generations = self._budget()
            progress.begin(
                n_generations, lambda A: with_rows(space.to_learner(A), n_dims)
            )
            search = Search(
                space.features,
                ranks[rows],
                sizes[rows],
                self.chain_size,
                self._searched_dims(n_dims),
                anchors,
                popsize,
                n_generations,
                self.n_jobs,
                team,
                progress,
                rng,
            )
            solve = (
                space.strategy
                if self.solver == "es"
                else Search.by_differential_evolution
            )
            start, result = map(space.to_learner, solve(search, space.given))
            self._keep_best(
                start if given is None else given,
                result if progress.history or given is None else given,
                n_dims,
                ChainJudge(
                    ranks,
                    self.chain_size,
                    sizes,
                    None if anchors is None else rows[anchors],
                    team,
                ),
            )
        self.history_ = np.array(progress.history)
        self.n_iter_ = len(self.history_)
        return self

    def _budget(self) -> tuple[int, int]:
        solver: Any = strategy if self.solver == "es" else differential
        n_generations = solver.GENERATIONS if self.max_iter is None else self.max_iter
        return self.popsize or solver.POPULATION, n_generations

    def _searched_dims(self, n_dims: int) -> int:
        if self.solver == "es" and self.num_dims is None:
            return min(n_dims, _DEFAULT_SEARCHED_DIMS)
        return n_dims

    def _sample(self, rng: np.random.Generator) -> tuple[Array, Array | None]:
        """Return the rows that the search sees, and the fixed anchors among them."""
        n_anchors = _AUTO_ANCHORS if self.max_anchors == "auto" else self.max_anchors
        if n_anchors is None or len(self.X_) <= n_anchors:
            return np.arange(len(self.X_)), None
        n_rows = max(_ROWS_PER_ANCHOR * n_anchors, _LEAST_SEARCHED_ROWS)
        rows = sample_rows(len(self.X_), n_rows, rng)
        return rows, sample_rows(len(rows), n_anchors, rng)

    def _sizes(self, per_sample: Data, rows: Array, team: ThreadTeam) -> Array:
        wanted = self.neighborhood_size if per_sample is None else per_sample
        if per_sample is None and wanted == "radius":
            sizes = checked_sizes(MEDIAN_SIZE, len(self.X_))
            sizes[rows] = radius_sizes(
                self._input_space()[rows], self.chain_size, team.n_threads
            )
        else:
            sizes = checked_sizes(wanted, len(self.X_))
        check_room_for_chains(sizes, self.chain_size)
        return sizes

    def _given_map(self, n_dims: int) -> Array | None:
        given = self.initial_transform
        if given is None:
            return None
        if not MATRIX.allows(given):
            try:
                given = given.transformer()
            except (AttributeError, NameError) as error:
                raise ValueError(
                    "The learner in initial_transform is not fitted."
                ) from error
        given = check_array(given, dtype=np.float64, input_name="initial_transform")
        if len(given) > n_dims:
            _, lengths, axes = np.linalg.svd(given, full_matrices=False)
            kept = lengths > 1e-12 * lengths[0]
            given = lengths[kept, np.newaxis] * axes[kept]
        if given.shape[1] != self._map_width() or len(given) > n_dims:
            raise ValueError(
                f"initial_transform must have {self._map_width()} columns and at most "
                f"num_dims={n_dims} rows; got shape {given.shape}."
            )
        return with_rows(given, max(len(given), self._searched_dims(n_dims)))

    def _keep_best(
        self, start: Array, result: Array, n_dims: int, judge: ChainJudge
    ) -> None:
        """Store whichever of the result, its start and the identity has most chains."""
        euclidean = judge.count(self._input_space())
        L, final = self._oriented_and_counted(result, judge)
        start, initial = (
            (L, final)
            if np.array_equal(start, result)
            else self._oriented_and_counted(start, judge)
        )
        if initial > final:
            L, final = start, initial
        if euclidean > final and self._can_be_euclidean(n_dims):
            L, final = self._oriented(np.eye(n_dims), judge.ranks), euclidean
        self.L_ = with_rows(L, n_dims)
        self.metadata_ = {
            "initial_objective": initial,
            "final_objective": final,
            "euclidean_objective": euclidean,
            "objective_share": final / (judge.maximum() or 1.0),
            "num_anchors": judge.n_anchors,
            "rank": int(
                np.linalg.matrix_rank(
                    L / np.where(L.any(axis=0), np.abs(L).max(axis=0), 1)
                )
            ),
        }

    def _oriented(self, L: Array, ranks: Array) -> Array:
        probe = spaced_rows(len(ranks), 5000)
        return importance_rotation(self._embed(self.X_[probe], L), ranks[probe]) @ L

    def _oriented_and_counted(self, L: Array, judge: ChainJudge) -> tuple[Array, float]:
        L = self._oriented(L, judge.ranks)
        return L, judge.count(self._embed(self.X_, L))

    def _can_be_euclidean(self, n_dims: int) -> bool:
        return False

    def _input_space(self) -> Array:
        """Return the rows between which distances count as Euclidean."""
        return self.X_
