"""Chain maximizing ordinal metric learning, linear and kernel."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ._base.learner import KernelLearner
from ._chains.base import ChainLearner
from ._chains.features import (
    Features,
    kernel_components,
    standardised_features,
    with_best_gamma,
)
from ._chains.problem import ChainProblem
from ._chains.progress import SearchRecord
from ._chains.solver import Solver
from ._data.features import warn_of_outliers
from ._data.training import TrainingSet
from ._kernels.kernel import KERNEL_RULES, Kernel, KernelName, require_exact_kernel
from ._kernels.mapping import KernelMap, choose_landmarks
from ._stats.outliers import inlier_range
from ._stats.sampling import subsample_rows
from ._utils.params import Rule
from ._utils.typing import Array, Data, Seed

# More landmarks follow the kernel more closely, and cost their cube. The learned one
# spends them only on the directions that tell, and so needs fewer.
_AUTO_LANDMARKS, _LEARNED_LANDMARKS = 1000, 500
# That kernel has seen the labels, so on few rows a longer climb only leans on it more.
_SHORT_CLIMB, _FEW_ROWS = 16, 2000
_KERNELS_WITH_A_WIDTH = ("rbf", "laplacian", "chi2")


class CMOML(ChainLearner):
    """Chain Maximizing Ordinal Metric Learning (CMOML).

    Learns a linear map under which labels drift steadily up or steadily down as one
    walks away from any sample, by maximising :func:`count_chains`.

    Parameters
    ----------
    num_dims : int, float or None, default=None
        Rows of the map. A fraction asks for as many as there are principal components
        holding that share of the variance. None is one per feature, of which the
        default solver fills at most 20.
    chain_size : int, default=7
        Length of a chain.
    neighborhood_size : int or "radius", default=20
        Samples per neighbourhood. "radius" takes those within one common Euclidean
        radius: 20 for the median sample, and from ``chain_size`` to 60 for any. Under
        "es" that is measured between standardised columns.
    solver : {"es", "de"}, default="es"
        "es" climbs from a supervised start with an evolution strategy, and gives the
        same model in any units. "de" is the paper's differential evolution, on the
        columns as they are given.
    initial_transform : array-like, fitted learner, "euclidean" or "scale", default=None
        A map to start from, or a pydml learner whose ``transformer()`` is one. As in
        pydml, "euclidean" is the identity, and "scale" divides each feature by its
        range.
    popsize : int, default=None
        Maps per generation; by default 100 for "de", and for "es" 20, or 10 above
        600 rows.
    max_iter : int, default=None
        Generations; 0 keeps the start. By default "de" runs 150, and "es" runs up to
        36 but stops once its count has levelled off.
    max_time : float, default=None
        Seconds after which no further generation begins.
    max_anchors : int, "auto" or None, default="auto"
        With more rows than this, chains are counted around a random subset of that
        size, and the search sees ten times as many rows, or 20,000 if that is more.
        "auto" is 2,000; None always counts everything.
    callback : callable, default=None
        Called after each generation with a :class:`SearchRecord`. Returning True
        ends the search.
    n_jobs : int, default=None
        Number of threads; it does not change the result. Under joblib's Dask
        backend, generations are scored on the cluster unless this is 1.
    random_state : int or RandomState, default=None
        Seed of the search.
    verbose : bool, default=False
        Whether to show a progress bar.
    label_order : array-like, default=None
        The labels from lowest to highest; see :func:`to_ranks`.

    Attributes
    ----------
    L_ : ndarray of shape (num_dims, n_features)
        The learned map.
    neighborhood_sizes_ : ndarray of shape (n_samples,)
        The size of each training row's neighbourhood.
    history_ : ndarray of shape (n_generations,)
        The count after each generation, among the rows that the search sees.
    n_iter_ : int
        Generations run.
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted.
    label_order_ : ndarray of shape (n_classes,)
        The classes, lowest first.

    Notes
    -----
    The result has at least as many chains as its start and, at full ``num_dims``, as
    the Euclidean distance, which under "es" is that between standardised columns.
    ``metadata()`` gives the three counts as
    ``final_objective``, ``initial_objective`` and ``euclidean_objective``, all
    around the same ``num_anchors`` rows, with ``objective_share`` (of the most
    chains possible) and the map's ``rank``.

    References
    ----------
    J. L. Suárez, S. García, F. Herrera. "Ordinal regression with explainable distance
    metric learning based on ordered sequences". Machine Learning 110 (2021), 2729-2762.

    Examples
    --------
    >>> from ordinal_dml.datasets import load_balance
    >>> X, y = load_balance(return_X_y=True)
    >>> CMOML(num_dims=2, random_state=0).fit_transform(X, y).shape
    (625, 2)
    """

    def __init__(
        self,
        num_dims: float | None = None,
        chain_size: int = 7,
        neighborhood_size: int | str = 20,
        *,
        solver: str = "es",
        initial_transform: Any = None,
        popsize: int | None = None,
        max_iter: int | None = None,
        max_time: float | None = None,
        max_anchors: int | str | None = "auto",
        callback: Callable[[SearchRecord], object] | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
        label_order: Data = None,
    ):
        self.num_dims = num_dims
        self.chain_size = chain_size
        self.neighborhood_size = neighborhood_size
        self.solver = solver
        self.initial_transform = initial_transform
        self.popsize = popsize
        self.max_iter = max_iter
        self.max_time = max_time
        self.max_anchors = max_anchors
        self.callback = callback
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.label_order = label_order

    def _features(
        self, sample: ChainProblem, n_dims: int, initial: Array | None, solver: Solver
    ) -> Features:
        solver.check_shape(n_dims, self.n_features_in_)
        if not solver.prepares_features:
            warn_of_outliers(self.X_, self._names(), "solver='de'")
            return Features(values=sample.X, initial=initial)
        return standardised_features(
            sample.X, sample.ranks, sample.weights, n_dims, initial
        )

    def _n_map_columns(self) -> int:
        return self.n_features_in_

    def _range_factors(self) -> Array:
        low, high = inlier_range(self.X_)
        return 1 / np.where(high > low, high - low, 1.0)

    @property
    def _scales_columns(self) -> bool:
        return self.solver != "de"

    def _identity(self, n_dims: int, units: Array | float) -> Array | None:
        return np.eye(n_dims) * units if n_dims == self.n_features_in_ else None


class KCMOML(ChainLearner, KernelLearner):
    """Kernel Chain Maximizing Ordinal Metric Learning (KCMOML).

    :class:`CMOML` on kernel values: ``transform(X)`` is ``K(X, X_) @ L_.T``.

    Parameters
    ----------
    num_dims : int, float or None, default=None
        Rows of the map; by default as many as X has columns, and at least two.
    chain_size : int, default=7
        Length of a chain.
    neighborhood_size : int or "radius", default=20
        As in :class:`CMOML`.
    solver : {"es", "de"}, default="es"
        "es" works on a kernel ridge score and the leading kernel principal
        components. "de", the paper's search, works on every landmark's column.
    initial_transform : array-like, fitted learner, "euclidean" or "scale", default=None
        A map on the kernel against these training rows. The rows that it uses are
        added to the landmarks. Both names mean the identity on the kernel's columns.
        A fitted learner lends its kernel, where that is left "auto".
    popsize, max_iter : int, default=None
        As in :class:`CMOML`; but with the learned kernel, up to 2,000 rows get 16
        generations.
    max_time : float, default=None
        Seconds after which no further generation begins.
    max_anchors : int, "auto" or None, default="auto"
        As in :class:`CMOML`.
    callback : callable, default=None
        As in :class:`CMOML`.
    kernel : str or callable, default="auto"
        "auto" learns a kernel from the labels, and gives the same model in any units.
        With ``gamma``, "de" or a matrix to start from it means "rbf". Any of scikit-
        learn's pairwise kernels, "precomputed", or a function of two rows works on the
        columns as they are given. "es" ignores the negative part of an indefinite
        kernel.
    gamma : float, default=None
        The kernel's coefficient. By default it follows the spread of the data; for
        "rbf", "laplacian" and "chi2", leave-one-out error then picks among five
        multiples of that.
    degree : float, default=3
        Degree of the polynomial kernel.
    coef0 : float, default=1
        Constant of the polynomial and sigmoid kernels.
    kernel_params : dict, default=None
        Keyword arguments for a callable kernel.
    n_landmarks : int, "auto" or None, default="auto"
        None is exact, and a number is the Nystrom approximation on that many random
        rows. "auto" is 500 with the learned kernel and else 1,000, and so exact up to
        that many rows.
    n_jobs : int, default=None
        As in :class:`CMOML`.
    random_state : int or RandomState, default=None
        Seed of the landmarks and the search.
    verbose : bool, default=False
        Whether to show a progress bar.
    label_order : array-like, default=None
        The labels from lowest to highest; see :func:`to_ranks`.

    Attributes
    ----------
    L_ : ndarray of shape (num_dims, n_samples)
        The learned map; zero outside the landmarks.
    X_ : ndarray of shape (n_samples, n_features)
        All training rows.
    landmark_indices_ : ndarray
        The training rows whose kernel columns the map uses.
    gamma_ : float or None
        The coefficient in use; None with the learned kernel.
    neighborhood_sizes_ : ndarray of shape (n_samples,)
        The size of each training row's neighbourhood.
    history_ : ndarray of shape (n_generations,)
        The count after each generation.
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted.
    label_order_ : ndarray of shape (n_classes,)
        The classes, lowest first.

    Notes
    -----
    ``metadata()`` is as in :class:`CMOML`. The result has at least as many chains as
    its start; the Euclidean distance is not among the maps that it can fall back on.

    References
    ----------
    J. L. Suárez, S. García, F. Herrera. "Ordinal regression with explainable distance
    metric learning based on ordered sequences". Machine Learning 110 (2021), 2729-2762.
    """

    _rules: ClassVar[dict[str, Rule]] = {**ChainLearner._rules, **KERNEL_RULES}

    def __init__(
        self,
        num_dims: float | None = None,
        chain_size: int = 7,
        neighborhood_size: int | str = 20,
        *,
        solver: str = "es",
        initial_transform: Any = None,
        popsize: int | None = None,
        max_iter: int | None = None,
        max_time: float | None = None,
        max_anchors: int | str | None = "auto",
        callback: Callable[[SearchRecord], object] | None = None,
        kernel: KernelName = "auto",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        n_landmarks: int | str | None = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
        label_order: Data = None,
    ):
        self.num_dims = num_dims
        self.chain_size = chain_size
        self.neighborhood_size = neighborhood_size
        self.solver = solver
        self.initial_transform = initial_transform
        self.popsize = popsize
        self.max_iter = max_iter
        self.max_time = max_time
        self.max_anchors = max_anchors
        self.callback = callback
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.n_landmarks = n_landmarks
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.label_order = label_order

    def _fit_map(
        self, training: TrainingSet, initial: Array | None, solver: Solver
    ) -> None:
        count = _LEARNED_LANDMARKS if self._scales_columns else _AUTO_LANDMARKS
        landmarks = choose_landmarks(
            training.weighted_rows,
            self.n_landmarks,
            solver.rng,
            exact_up_to=count,
            n_auto=count,
        )
        if initial is not None:
            landmarks = np.union1d(landmarks, np.flatnonzero(initial.any(axis=0)))
        require_exact_kernel(len(landmarks), 6)
        solver.check_shape(self._output_dims(), len(landmarks))

        self._store_map(self._kernel_for(training, len(landmarks), solver), landmarks)

    @property
    def _has_papers_settings(self) -> bool:
        start = self.initial_transform
        return self.solver == "de" or not (start is None or isinstance(start, str))

    def _n_generations(self) -> int | None:
        is_open = self.max_iter is None and self._scales_columns
        return _SHORT_CLIMB if is_open and len(self.X_) <= _FEW_ROWS else self.max_iter

    def _kernel_for(
        self, training: TrainingSet, n_landmarks: int, solver: Solver
    ) -> Kernel:
        """Take a fitted start's kernel, or fit one and choose any width it has."""
        start, rows = self.initial_transform, training.weighted_rows
        ranks, weights = training.labels.ranks, training.relative_weights
        if self.kernel == "auto" and self.gamma is None and hasattr(start, "kernel_"):
            settings = start.gamma_, start.degree_, start.coef0_, start.kernel_params_
            return Kernel(self.X_, start.kernel_, *settings)
        kernel = self._fit_kernel(training)
        if self.gamma is not None or kernel.name not in _KERNELS_WITH_A_WIDTH:
            return kernel
        if hasattr(start, "gamma_"):
            return replace(kernel, gamma=start.gamma_ or kernel.gamma)
        return with_best_gamma(
            kernel, rows, ranks, weights, n_landmarks, solver.progress, solver.rng
        )

    def _features(
        self, sample: ChainProblem, n_dims: int, initial: Array | None, solver: Solver
    ) -> Features:
        if initial is not None:
            initial = initial[:, self.landmark_indices_]
        if not solver.prepares_features:
            return Features(values=self._map.values(sample.X), initial=initial)
        return kernel_components(
            self._map, sample.X, sample.ranks, sample.weights, n_dims, initial
        )

    def _n_map_columns(self) -> int:
        return len(self.X_)

    def _euclidean_points(self, X: Array, units: Array | float) -> Array:
        if self.kernel != "precomputed":
            return super()._euclidean_points(X, units)
        landmarks = self.landmark_indices_
        landmarks = landmarks[subsample_rows(len(landmarks), _AUTO_LANDMARKS)]
        kernel_map = KernelMap(self._map.kernel, landmarks)
        return kernel_map.values(X, kernel_map.nystrom_basis())
