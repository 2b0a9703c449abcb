"""The fit that CMOML and KCMOML share: features, start, search, select."""

from contextlib import closing
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from sklearn.utils import check_array

from .._base.learner import Learner
from .._data.features import as_real
from .._data.training import TrainingSet
from .._nested.parameters import NestedLearnerMixin
from .._stats.axes import with_rows
from .._stats.linalg import require_map, seeded_generator
from .._stats.sampling import subsample_rows
from .._stats.scaling import standardise
from .._storage.estimator import fitting
from .._utils.blocks import row_blocks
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
from .differential import DifferentialEvolution
from .features import Features
from .problem import ChainProblem, draw_search_rows
from .progress import Progress
from .select import figures, select_map
from .sizes import (
    MEDIAN_SIZE,
    check_room_for_chains,
    checked_sizes,
    per_sample_sizes,
    radius_sizes,
)
from .solver import Solver
from .strategy import EvolutionStrategy

_SOLVERS: dict[str, type[Solver]] = {
    "es": EvolutionStrategy,
    "de": DifferentialEvolution,
}
# More anchors steady each count, and cost time in proportion.
_AUTO_ANCHORS = 2000
_BLOCK_VALUES = 2**20


class ChainLearner(NestedLearnerMixin, Learner):
    """Base of the learners that maximise the chain count."""

    _fitted_parameters = ("initial_transform",)
    _rules: ClassVar[dict[str, Rule]] = {
        "num_dims": NUM_DIMS,
        "chain_size": integer(1),
        "neighborhood_size": integer(1) | one_of("radius"),
        "solver": one_of(*_SOLVERS),
        "initial_transform": one_of("euclidean", "scale")
        | MATRIX
        | having("a fitted learner", "transformer")
        | NONE,
        "popsize": integer(2) | NONE,
        "max_iter": integer(0) | NONE,
        "max_time": real(0) | NONE,
        "max_anchors": integer(1) | one_of("auto") | NONE,
        "callback": CALLABLE | NONE,
        **RUN_RULES,
    }

    @fitting
    def fit(
        self,
        X: Data,
        y: Data,
        neighborhood_size: Data = None,
        *,
        sample_weight: Data = None,
    ) -> Self:
        """Learn the map.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their ordered labels.
        neighborhood_size : array-like of shape (n_samples,), default=None
            One size per sample, in place of the constructor's.
        sample_weight : array-like of shape (n_samples,), default=None
            Multiplies a row's chains and its part in the start. Only the ratios matter,
            and a row of weight 0 is absent. It must be passed by name.

        Returns
        -------
        self
            The fitted learner.
        """
        progress = Progress(self.max_time, self.callback, self.verbose)
        training = self._read_training_set(X, y, sample_weight)
        with ThreadTeam(self.n_jobs) as team, closing(progress):
            solver = _SOLVERS[self.solver](
                n_rows=len(training.weighted_rows),
                popsize=self.popsize,
                n_generations=self._n_generations(),
                n_jobs=self.n_jobs,
                team=team,
                progress=progress,
                rng=seeded_generator(self.random_state),
            )
            self._search(training, neighborhood_size, solver)
        self.history_ = np.array(progress.history)
        self.n_iter_ = len(self.history_)
        return self

    def _n_generations(self) -> int | None:
        """Return how many generations to run; None leaves that to the solver."""
        return self.max_iter

    def _search(self, training: TrainingSet, sizes: Data, solver: Solver) -> None:
        n_dims, n_searched = self._dims(solver)
        initial = self._initial_map(n_dims, n_searched)
        n_anchors = _AUTO_ANCHORS if self.max_anchors == "auto" else self.max_anchors
        weighted, weights = (
            training.weighted_rows,
            training.relative_weights[training.weighted_rows],
        )
        rows, row_weights, anchors = draw_search_rows(weights, n_anchors, solver.rng)
        self._fit_map(training, initial, solver)
        X = training.X if len(weighted) == len(training.X) else training.X[weighted]
        units = (
            standardise(X[rows], row_weights).factors if self._scales_columns else 1.0
        )
        sizes = self._sizes(sizes, weighted, weighted[rows], units, solver.team)
        whole = ChainProblem(
            X=X,
            ranks=training.labels.ranks[weighted],
            weights=weights,
            sizes=sizes[weighted],
            chain_size=self.chain_size,
            anchors=None if anchors is None else rows[anchors],
        )
        sample = replace(whole.of_rows(rows), weights=row_weights)
        if (row_weights != weights[rows]).any():
            # Rows of next to no weight would break the chains by which a map is chosen.
            whole = replace(sample, anchors=anchors)

        features = self._features(sample, n_searched, initial, solver)
        sample = replace(sample, X=features.values, anchors=anchors)

        def as_transformer(A: Array) -> Array:
            return self._map.widened(features.on_columns(A))

        solver.progress.begin(
            solver.n_generations, lambda A: with_rows(as_transformer(A), n_dims)
        )
        start = solver.start(sample, features, n_searched)
        result = solver.search(sample, features, start)

        if initial is None:
            initial = as_transformer(start)
        L, self._metadata = select_map(
            whole,
            self._map.apply,
            solver.team,
            start=initial,
            result=as_transformer(result) if solver.progress.history else initial,
            euclidean_points=self._euclidean_points(whole.X, units),
            identity=self._identity(n_dims, units),
        )
        self.L_ = with_rows(L, n_dims)
        self.neighborhood_sizes_ = np.minimum(sizes, len(weighted))

    def _replace_map(self, L: Array, training: TrainingSet) -> None:
        """Take a map that was built on the learned one, for all of these rows."""
        self._store_training_set(training, None)
        rows = training.weighted_rows[subsample_rows(len(training.weighted_rows))]
        anchors = subsample_rows(len(rows), _AUTO_ANCHORS)
        problem = ChainProblem(
            X=training.X[rows],
            ranks=training.labels.ranks[rows],
            weights=training.relative_weights[rows],
            sizes=checked_sizes(self.neighborhood_size, len(rows)),
            chain_size=self.chain_size,
            anchors=None if isinstance(anchors, slice) else anchors,
        )
        with ThreadTeam(self.n_jobs) as team:
            count = problem.count(problem.X @ L.T, team)
            euclidean = problem.count(standardise(problem.X).values, team)
        self.neighborhood_sizes_ = checked_sizes(self.neighborhood_size, len(training))
        self.L_, self._metadata = L, figures(problem, L, count, count, euclidean)

    def _fit_map(
        self, training: TrainingSet, initial: Array | None, solver: Solver
    ) -> None:
        """Settle what the matrix acts on, where that is not just the features."""

    def _features(
        self, sample: ChainProblem, n_dims: int, initial: Array | None, solver: Solver
    ) -> Features:
        raise NotImplementedError

    def _n_map_columns(self) -> int:
        raise NotImplementedError

    def _range_factors(self) -> Array | float:
        """Return what gives each of the map's columns a range of 1."""
        return 1.0

    def _euclidean_points(self, X: Array, units: Array | float) -> Array:
        """Return the rows as points whose plain distance is the one to beat."""
        if not np.ndim(units):
            return X
        points = np.empty_like(X)
        for rows in row_blocks(len(X), _BLOCK_VALUES / X.shape[1]):
            points[rows] = (X[rows] - X[0]) * units
        return points

    def _identity(self, n_dims: int, units: Array | float) -> Array | None:
        """Return the map that gives that distance, if there is one."""
        return None

    def _dims(self, solver: Solver) -> tuple[int, int]:
        """Return the number of the map's rows, and how many of them are searched."""
        n_dims, width = self._output_dims(), self._n_map_columns()
        require_map(n_dims, width)
        if self.num_dims is None and solver.default_dims is not None:
            return n_dims, min(n_dims, solver.default_dims)
        return n_dims, n_dims

    def _sizes(
        self,
        per_sample: Data,
        weighted: Array,
        searched: Array,
        units: Array | float,
        team: ThreadTeam,
    ) -> Array:
        """Return the neighbourhood size of each row."""
        n_rows = len(self.X_)
        if per_sample is not None:
            sizes = per_sample_sizes(per_sample, n_rows, self.chain_size)
        elif self.neighborhood_size == "radius":
            sizes = checked_sizes(MEDIAN_SIZE, n_rows)
            points = self._euclidean_points(self.X_[searched], units)
            sizes[searched] = radius_sizes(points, self.chain_size, team.n_threads)
        else:
            sizes = checked_sizes(self.neighborhood_size, n_rows)
        check_room_for_chains(sizes[weighted], self.chain_size)
        return sizes

    def _initial_map(self, n_dims: int, n_searched: int) -> Array | None:
        """Return ``initial_transform`` as a matrix of at most ``n_dims`` rows."""
        L, width = self.initial_transform, self._n_map_columns()
        if L is None:
            return None
        if isinstance(L, str):
            L = np.eye(min(n_dims, width), width) * (
                self._range_factors() if L == "scale" else 1
            )
        elif not MATRIX.allows(L):
            try:
                L = as_real(L.transformer())
            except (AttributeError, NameError) as error:
                raise ValueError(
                    "The learner in initial_transform is not fitted."
                ) from error
        L = check_array(L, dtype=np.float64, input_name="initial_transform")
        if len(L) > n_dims:
            _, lengths, axes = np.linalg.svd(L, full_matrices=False)
            kept = lengths > 1e-12 * lengths[0]
            L = lengths[kept, np.newaxis] * axes[kept]
        if L.shape[1] != width or len(L) > n_dims:
            raise ValueError(
                f"initial_transform must have {width} columns and at most "
                f"num_dims={n_dims} rows; got shape {L.shape}."
            )
        return with_rows(L, max(len(L), n_searched))
