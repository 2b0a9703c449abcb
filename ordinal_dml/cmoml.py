"""Chain maximizing ordinal metric learning, linear and kernel."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from ._base.learner import KernelLearner, Learner
from ._chains.differential import search_by_differential_evolution
from ._chains.features import (
    given_features,
    kernel_columns,
    kernel_components,
    standardised_features,
)
from ._chains.kernel import fit_kernel_map
from ._chains.plain import neighborhood_sizes, plain_distance
from ._chains.problem import chain_problems, draw_sample
from ._chains.progress import SearchRecord
from ._chains.run import open_run
from ._chains.select import select_map
from ._chains.settings import CHAIN_RULES, resolve_cmoml, resolve_kcmoml
from ._chains.strategy import search_by_evolution_strategy, supervised_start
from ._kernels.kernel import KERNEL_RULES, KernelName
from ._nested.parameters import NestedLearnerMixin
from ._storage.estimator import fitting
from ._utils.params import Rule
from ._utils.typing import Data, Seed


class CMOML(NestedLearnerMixin, Learner):
    """Chain Maximizing Ordinal Metric Learning (CMOML).

    Learns a linear map L under which labels rise or fall steadily as one moves away
    from any sample. The objective to maximise is the number of chains::

        sum over samples i of S_i(L)

    List the ``neighborhood_size`` samples nearest to sample i under the distance
    ``||L x - L x'||``, nearest first. S_i is the number of ways to choose
    ``chain_size`` of them whose labels, starting from that of i, never fall or never
    rise. :func:`count_chains` computes this sum.

    ``solver="de"`` gives the paper's method. The default is faster: it standardises the
    columns, starts from a regression, and runs a short evolution strategy.

    Parameters
    ----------
    num_dims : int, float or None, default=None
        Rows of the map. A fraction asks for as many as there are principal components
        holding that share of the variance. None keeps the directions that the map
        uses: at most one for each column and each training row, and at most 512.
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
    residual_weight : float or "auto", default="auto"
        How much the Euclidean distance between the standardised columns counts beside
        the learned distance. It makes neighbours look more alike, and keeps them steady
        between seeds. 0 is the learned map alone. "auto" is 0.3, but 0 with
        ``solver="de"``, a ``num_dims`` or an ``initial_transform``.
    popsize : int, default=None
        Maps per generation; by default 100 for "de", and for "es" 20, or 10 above
        600 rows.
    max_iter : int, default=None
        The number of generations; 0 keeps the start. By default "de" runs 150, and "es"
        runs up to 24 but stops early once its count has levelled off. A number turns
        that early stop off, so exactly that many generations run.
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
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the mean squared movement in the learned space when that
        column is shuffled. It is computed when it is first read.
    n_iter_ : int
        Generations run.
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted.
    label_order_ : ndarray of shape (n_classes,)
        The classes, lowest first.

    Notes
    -----
    The result has at least as many chains as its start, with the residual added to
    both. If the map may have a row for each column, the result also has at least as
    many chains as the Euclidean distance, which under "es" is measured between
    standardised columns. That holds with the default ``num_dims`` if the columns number
    at most 512 and no more than the training rows. An ``initial_transform`` with
    ``max_iter=0`` is always kept.

    ``metadata()`` gives the three counts as ``final_objective``, ``initial_objective``
    and ``euclidean_objective``, all around the same ``num_anchors`` rows. It also gives
    ``objective_share``, the share of the most chains possible, and the map's ``rank``.

    The map is linear, so a value beyond the training range moves a sample in
    proportion, without limit.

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

    _fitted_parameters = ("initial_transform",)
    _rules: ClassVar[dict[str, Rule]] = CHAIN_RULES

    def __init__(
        self,
        num_dims: float | None = None,
        chain_size: int = 7,
        neighborhood_size: int | str = 20,
        *,
        solver: str = "es",
        initial_transform: Any = None,
        residual_weight: float | str = "auto",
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
        self.residual_weight = residual_weight
        self.popsize = popsize
        self.max_iter = max_iter
        self.max_time = max_time
        self.max_anchors = max_anchors
        self.callback = callback
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.label_order = label_order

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
        training = self._read_training_set(X, y, sample_weight)
        settings = resolve_cmoml(self, training, neighborhood_size)
        n_dims, initial = settings.n_searched_dims, settings.initial
        with open_run(settings.search) as run:
            sample = draw_sample(training, settings.n_anchors, run.rng)
            plain = plain_distance(training, sample, settings.scaled)
            sizes = neighborhood_sizes(training, sample, plain, settings, run)
            problems = chain_problems(training, sample, sizes, settings.chain_size)
            problem = problems[0]
            if settings.search.solver == "de":
                features = given_features(problem, initial)
                start, found = search_by_differential_evolution(
                    problem, features, n_dims, run
                )
            else:
                features = standardised_features(problem, n_dims, initial)
                start = supervised_start(problem, features, n_dims, run)
                found = search_by_evolution_strategy(problem, features, start, run)
            best = select_map(
                training, problems, features, start, found, plain, settings, run.team
            )
        self.L_, self._metadata = best.L, best.figures
        self.neighborhood_sizes_ = sizes
        self.history_ = np.array(run.progress.history)
        self.n_iter_ = len(self.history_)
        return self


class KCMOML(NestedLearnerMixin, KernelLearner):
    """Kernel Chain Maximizing Ordinal Metric Learning (KCMOML).

    Maximises the objective of :class:`CMOML` over a map L of kernel values::

        sum over samples i of S_i(L),  with the distance ||L k(x) - L k(x')||

    Here k(x) holds the kernel between x and each training row, and S_i is the number of
    chains around sample i.

    ``solver="de"`` with a named ``kernel`` and ``n_landmarks=None`` gives the paper's
    method. The default learns the kernel, and starts from a kernel ridge regression.

    Parameters
    ----------
    num_dims : int, float or None, default=None
        Rows of the map; by default at most as many as X has columns, and at least two.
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
        A fitted learner lends its kernel if ``kernel`` is "auto". A matrix never
        changes the kernel.
    residual_weight : float or "auto", default="auto"
        As in :class:`CMOML`, as far as the kernel can approximate the Euclidean
        distance. "auto" is also 0 with a named kernel or a ``gamma``.
    popsize, max_iter : int, default=None
        As in :class:`CMOML`; but with the learned kernel, the default is 10
        generations.
    max_time : float, default=None
        Seconds after which no further generation begins.
    max_anchors : int, "auto" or None, default="auto"
        As in :class:`CMOML`.
    callback : callable, default=None
        As in :class:`CMOML`.
    kernel : str or callable, default="auto"
        "auto" learns a kernel from the labels, and gives the same model in any units.
        With ``gamma`` or ``solver="de"`` it means "rbf". Any of scikit-learn's
        pairwise kernels, "precomputed", or a function of two rows works on the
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
        rows. With the learned kernel, "auto" takes 200 to 500 evenly spread rows, as
        many as the labels need. With another kernel it takes up to 1,000 random rows.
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
    feature_importances_ : ndarray of shape (n_features,)
        As in :class:`CMOML`. With a precomputed kernel, it is absent.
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
    With the learned kernel, ``transform`` places each training row where it would be if
    it were new: its *left-out position*. Any other row is at ``K(X, X_) @ L_.T``. With
    a named kernel or a matrix as the start, all rows are placed by that formula,
    and training rows then look better separated than new ones.

    The learned kernel treats a value beyond a column's training range as that end.

    ``metadata()`` is as in :class:`CMOML`. The result has at least as many chains as
    its start; the Euclidean distance is not among the maps that it can fall back on.

    References
    ----------
    J. L. Suárez, S. García, F. Herrera. "Ordinal regression with explainable distance
    metric learning based on ordered sequences". Machine Learning 110 (2021), 2729-2762.
    """

    _fitted_parameters = ("initial_transform",)
    _rules: ClassVar[dict[str, Rule]] = CHAIN_RULES | KERNEL_RULES

    def __init__(
        self,
        num_dims: float | None = None,
        chain_size: int = 7,
        neighborhood_size: int | str = 20,
        *,
        solver: str = "es",
        initial_transform: Any = None,
        residual_weight: float | str = "auto",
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
        self.residual_weight = residual_weight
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

    @fitting
    def fit(
        self,
        X: Data,
        y: Data,
        neighborhood_size: Data = None,
        *,
        sample_weight: Data = None,
        groups: Data = None,
    ) -> Self:
        """Learn the map.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows, or with a precomputed kernel their kernel matrix.
        y : array-like of shape (n_samples,)
            Their ordered labels.
        neighborhood_size : array-like of shape (n_samples,), default=None
            One size per sample, in place of the constructor's.
        sample_weight : array-like of shape (n_samples,), default=None
            Multiplies a row's chains and its part in the start. Only the ratios matter,
            and a row of weight 0 is absent. It must be passed by name.
        groups : array-like of shape (n_samples,), default=None
            The person, firm or other unit of each row. A row is left out together with
            its whole group. By default, copies and near-copies of a row are a group.

        Returns
        -------
        self
            The fitted learner.
        """
        training = self._read_training_set(X, y, sample_weight, groups)
        settings = resolve_kcmoml(self, training, neighborhood_size)
        training = training.grouped(
            groups, list(training.X.T) if settings.scaled else []
        )
        n_dims, initial = settings.n_searched_dims, settings.initial
        with open_run(settings.search) as run:
            sample = draw_sample(training, settings.n_anchors, run.rng)
            mapping = fit_kernel_map(training, settings, run)
            plain = plain_distance(training, sample, settings.scaled, mapping)
            sizes = neighborhood_sizes(training, sample, plain, settings, run)
            problems = chain_problems(training, sample, sizes, settings.chain_size)
            problem = problems[0]
            if settings.search.solver == "de":
                features = kernel_columns(problem, mapping, initial)
                start, found = search_by_differential_evolution(
                    problem, features, n_dims, run
                )
            else:
                features = kernel_components(
                    problem, training, mapping, settings, run.rng
                )
                start = supervised_start(problem, features, n_dims, run)
                found = search_by_evolution_strategy(problem, features, start, run)
            best = select_map(
                training, problems, features, start, found, plain, settings, run.team
            )
        self.L_, self._metadata = best.L, best.figures
        self._store_kernel(mapping, best.left_out)
        self.neighborhood_sizes_ = sizes
        self.history_ = np.array(run.progress.history)
        self.n_iter_ = len(self.history_)
        return self
