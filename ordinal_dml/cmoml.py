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
        The number of output dimensions. A fraction selects as many dimensions as PCA
        needs to keep that share of the variance. None keeps only the directions that
        the map uses: no more than 512, than the columns, or than the training rows.
    chain_size : int, default=7
        Length of a chain.
    neighborhood_size : int or "radius", default=20
        The number of samples in each neighbourhood. "radius" uses all samples within
        one common Euclidean radius. The radius is chosen so that the median
        neighbourhood has 20 samples, and each size is kept between ``chain_size`` and
        60. With ``solver="es"`` the radius is measured on standardised columns.
    solver : {"es", "de"}, default="es"
        "es" is an evolution strategy that starts from a regression. Its result does not
        depend on the units of the columns. "de" is the paper's differential evolution,
        on the columns as they are given.
    initial_transform : array-like, fitted learner, "euclidean" or "scale", default=None
        The map from which the search starts, or a fitted learner that provides it
        through ``transformer()``. As in pydml, "euclidean" is the identity, and "scale"
        divides each feature by its range.
    residual_weight : float or "auto", default="auto"
        How much the Euclidean distance between the standardised columns counts beside
        the learned distance. It makes neighbours look more alike, and keeps them steady
        between seeds. 0 is the learned map alone. "auto" is 0.3, but 0 with
        ``solver="de"``, a ``num_dims`` or an ``initial_transform``.
    popsize : int, default=None
        The number of maps in each generation. The default is 100 for "de". For "es" it
        is 20, or 10 if there are more than 600 rows.
    max_iter : int, default=None
        The number of generations; 0 keeps the start. By default "de" runs 150, and "es"
        runs up to 24 but stops early once its count has levelled off. A number turns
        that early stop off, so exactly that many generations run.
    max_time : float, default=None
        Seconds after which no further generation begins.
    max_anchors : int, "auto" or None, default="auto"
        The most rows around which chains are counted; these rows are called anchors. On
        larger data the anchors are a random subset, and their neighbours come from a
        sample of ten times as many rows, or 20,000 if that is more. "auto" is 2,000.
        None uses all rows.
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
        The number of chains after each generation, in the sample used by the search,
        and before the residual is added.
    feature_importances_ : ndarray of shape (n_features,)
        How far the samples move in the learned space when a column is shuffled, as the
        mean squared distance. The values sum to 1, and are computed on first use.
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
            The weight of each row, in the chain count and in the regression that gives
            the start. Only the ratios matter, and a row of weight 0 is ignored. It must
            be passed by name.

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
        The number of output dimensions. The default is at least two, and otherwise no
        more than the columns of X.
    chain_size : int, default=7
        Length of a chain.
    neighborhood_size : int or "radius", default=20
        As in :class:`CMOML`.
    solver : {"es", "de"}, default="es"
        "es" works on a kernel ridge score and the leading kernel principal
        components. "de", the paper's search, works on every landmark's column.
    initial_transform : array-like, fitted learner, "euclidean" or "scale", default=None
        The map from which the search starts, with one column for each training row.
        Training rows with a non-zero column become landmarks. "euclidean" and "scale"
        both mean the identity. If this is a fitted learner and ``kernel`` is "auto",
        that learner's kernel is used. A matrix never changes the kernel.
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
        The number of training rows, called landmarks, on which the kernel is
        approximated (the Nystrom method). None uses the exact kernel, and a number
        selects that many rows at random. With the learned kernel, "auto" takes 200 to
        500 evenly spread rows, as many as the labels need. With another kernel it takes
        up to 1,000 random rows.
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

    The learned kernel clips a value outside a column's training range to that range.

    ``metadata()`` is as in :class:`CMOML`. The result has at least as many chains as
    its start; unlike CMOML, it may have fewer than the Euclidean distance.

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
            The weight of each row, in the chain count and in the regression that gives
            the start. Only the ratios matter, and a row of weight 0 is ignored. It must
            be passed by name.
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
