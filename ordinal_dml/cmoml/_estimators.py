"""CMOML and KCMOML, and the steps that their fits share."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from .._base.dims import Dims, kernel_dims, linear_dims
from .._base.learner import KernelLearner, Learner
from .._input.nested import NestedLearnerMixin
from .._input.odd_values import warn_of_codes, warn_of_mixed_units, warn_of_outliers
from .._input.training import TrainingSet
from .._regression.kernel import KERNEL_RULES, KernelName, require_exact_kernel
from .._regression.learning import MOST_LANDMARKS, choose_landmarks, learn_kernel
from .._regression.mapping import KernelMap, LinearMap
from .._stats.scaling import inlier_range
from .._storage.estimator import fitting
from .._utils.params import Rule, seeded_generator
from .._utils.threads import thread_team
from .._utils.typing import Array, Data, Seed
from ._counter import ChainCounter
from ._evolution import (
    MOST_GENERATIONS,
    PAPERS_GENERATIONS,
    PAPERS_POPSIZE,
    check_population,
    evolve_differentially,
    first_population,
    generation_scorer,
)
from ._features import (
    Features,
    Residual,
    kernel_components,
    plain_distance,
    standardised_features,
    with_plain_axes,
)
from ._gradient import default_steps
from ._parameters import (
    CHAIN_RULES,
    KERNELS_WITH_A_WIDTH,
    chosen_residual,
    chosen_solver,
    given_kernel,
    given_sizes,
    lent_positions,
    map_shape,
    with_best_gamma,
)
from ._progress import SearchRecord, followed, is_past
from ._sample import (
    MEDIAN_SIZE,
    Sample,
    check_room_for_chains,
    checked_sizes,
    draw_samples,
    radius_sizes,
)
from ._search import search_by_evolution, search_by_gradient, select_map

# More landmarks follow the kernel more closely, and cost their cube. The learned kernel
# spends them only on informative directions, and so needs fewer.
_AUTO_LANDMARKS = 1000


class CMOML(NestedLearnerMixin, Learner):
    """Chain Maximizing Ordinal Metric Learning (CMOML).

    Learns a linear map L under which labels rise or fall steadily as one moves away
    from any sample. The objective to maximise is the number of chains::

        sum over samples i of S_i(L)

    List the ``neighborhood_size`` samples nearest to sample i under the distance
    ``||L x - L x'||``, nearest first. S_i is the number of ways to choose
    ``chain_size`` of them whose labels, starting from that of i, never fall or never
    rise. :func:`count_chains` computes this sum.

    ``solver="de"`` gives the paper's method. The default, called chain ascent, is much
    faster: it standardises the columns, starts from a regression, and follows the
    gradient of the count, as :func:`chain_gradient` gives it.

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
        60. It is measured on standardised columns, except with ``solver="de"``.
    solver : {"auto", "gradient", "es", "de"}, default="auto"
        "gradient" follows the gradient of the count, and "es" is an evolution strategy.
        Both start from a regression, and neither depends on the units of the columns.
        "de" is the paper's differential evolution, on the columns as they are given.
        "auto" is "gradient", or "es" if ``popsize`` is given.
    initial_transform : array-like, fitted learner, "euclidean" or "scale", default=None
        The map from which the search starts, or a fitted learner that provides it
        through ``transformer()``. As in pydml, "euclidean" is the identity, and "scale"
        divides each feature by its range.
    residual_weight : float or "auto", default="auto"
        How much the Euclidean distance between the standardised columns counts beside
        the learned distance. It makes neighbours look more alike. 0 is the learned map
        alone. "auto" is 0.3, but 0 with ``solver="de"``, a
        ``num_dims`` or an ``initial_transform``.
    popsize : int, default=None
        The number of maps in each generation. The default is 100 for "de". For "es" it
        is 20, or 10 if there are more than 600 rows.
    max_iter : int, default=None
        The number of steps, or of generations; 0 keeps the start. By default "gradient"
        takes more steps the more rows there are for each column, up to 32. "de" runs
        150 generations, and "es" up to 24, until its count has levelled off.
    max_time : float, default=None
        Seconds after which no further step begins.
    max_anchors : int, "auto" or None, default="auto"
        The most rows around which chains are counted; these rows are called anchors. On
        larger data the anchors are a random subset, and their neighbours come from a
        sample of ten times as many rows, or 20,000 if that is more. "auto" is 2,000.
        None uses all rows.
    callback : callable, default=None
        Called after each step with a :class:`SearchRecord`. Returning True
        ends the search.
    n_jobs : int, default=None
        Number of threads; it does not change the result. Under joblib's Dask
        backend, "es" and "de" count on the cluster unless this is 1.
    random_state : int or RandomState, default=None
        Seed of the search. Where all rows are anchors, the result of "gradient" depends
        neither on it nor on the order of the rows.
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
    history_ : ndarray of shape (n_steps,)
        The number of chains after each step, in the sample used by the search. "es"
        and "de" count them before the residual is added.
    feature_importances_ : ndarray of shape (n_features,)
        How far the samples move in the learned space when a column is shuffled, as the
        mean squared distance. The values sum to 1, and are computed on first use.
    n_iter_ : int
        Steps or generations run.
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted.
    label_order_ : ndarray of shape (n_classes,)
        The classes, lowest first.

    Notes
    -----
    The result has at least as many chains as its start, with the residual added to
    both. If the map may have a row for each column, the result also has at least as
    many chains as the Euclidean distance, which is measured between standardised
    columns except under "de". That holds with the default ``num_dims`` if the
    columns number at most 512 and no more than the training rows. With ``max_iter=0``,
    the start is always kept.

    With a small ``num_dims``, "gradient" searches more directions and keeps the widest.
    It stretches and shrinks the directions of an ``initial_transform``, but adds none.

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
        solver: str = "auto",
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
        X, solver = training.X, chosen_solver(self)
        deadline = time.monotonic() + (self.max_time or math.inf)
        sizes = given_sizes(self, neighborhood_size, len(X))
        scaled, start = solver != "de", self.initial_transform
        dims = linear_dims(self.num_dims, X, training.relative_weights, scaled=scaled)
        if scaled:
            warn_of_codes(training)
        else:
            warn_of_mixed_units(training, "solver='de'")
            warn_of_outliers(X, training.names, "solver='de'")
            check_population(self.popsize, dims.count, X.shape[1])
        if isinstance(start, str):
            low, high = inlier_range(X[training.weighted_rows])
            ranges = np.where(high > low, high - low, 1.0) if start == "scale" else 1.0
            start = np.eye(dims.count if dims.is_given else len(low), len(low)) / ranges
        dims, n_searched, start = map_shape(start, dims, X.shape[1], solver)

        rng = seeded_generator(self.random_state)
        with thread_team(self.n_jobs):
            samples = draw_samples(training, self.max_anchors, rng)
            if scaled:
                features, start = standardised_features(
                    training, samples[0], n_searched, start
                )
            else:
                features = Features(X[samples[0].rows], LinearMap())
            _learn_map(
                self,
                training,
                samples,
                features,
                start,
                dims,
                sizes,
                rng,
                solver,
                deadline,
            )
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
    solver : {"auto", "gradient", "es", "de"}, default="auto"
        As in :class:`CMOML`. "de" works on every landmark's column, and the others on a
        kernel ridge score and the leading axes of the kernel.
    initial_transform : array-like, fitted learner, "euclidean" or "scale", default=None
        The map from which the search starts, with one column for each training row.
        Training rows with a non-zero column become landmarks. "euclidean" and "scale"
        both mean the identity. If this is a fitted learner and ``kernel`` is "auto",
        that learner's kernel is used. A matrix never changes the kernel.
    residual_weight : float or "auto", default="auto"
        As in :class:`CMOML`, as far as the kernel can approximate the Euclidean
        distance. "auto" is also 0 with a named kernel or a ``gamma``.
    popsize, max_iter : int, default=None
        As in :class:`CMOML`, with the landmarks as the columns.
    max_time : float, default=None
        Seconds after which no further step begins.
    max_anchors : int, "auto" or None, default="auto"
        As in :class:`CMOML`.
    callback : callable, default=None
        As in :class:`CMOML`.
    kernel : str or callable, default="auto"
        "auto" learns a kernel from the labels, and gives the same model in any units.
        With ``gamma`` or ``solver="de"`` it means "rbf". Any of scikit-learn's
        pairwise kernels, "precomputed", or a function of two rows works on the
        columns as they are given. Only "de" uses the negative part of an indefinite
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
        Seed of the search, and of landmarks that are drawn at random.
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
    history_ : ndarray of shape (n_steps,)
        The count after each step.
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
        solver: str = "auto",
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
        X, solver = training.X, chosen_solver(self)
        deadline = time.monotonic() + (self.max_time or math.inf)
        sizes = given_sizes(self, neighborhood_size, len(X))
        kernel, start = given_kernel(self, training), self.initial_transform
        leaves_out = kernel is None and start is None
        scaled = kernel is None or kernel.is_learned
        dims = kernel_dims(self.num_dims, X, training.relative_weights, kernel)
        lent = lent_positions(start, kernel, dims) if kernel else None
        tunes_gamma = self.gamma is None and not hasattr(start, "gamma_")
        if isinstance(start, str):
            start = np.eye(min(dims.count, len(X)), len(X))
        dims, n_searched, start = map_shape(start, dims, len(X), solver)
        training = training.grouped(groups, list(X.T) if scaled else [])

        rng = seeded_generator(self.random_state)
        with thread_team(self.n_jobs):
            samples = draw_samples(training, self.max_anchors, rng)
            kernel = kernel or learn_kernel(training)
            most = MOST_LANDMARKS if scaled else _AUTO_LANDMARKS
            landmarks = choose_landmarks(kernel, training, self.n_landmarks, rng, most)
            if start is not None:
                landmarks = np.union1d(landmarks, np.flatnonzero(start.any(axis=0)))
            require_exact_kernel(len(landmarks), 6)
            if solver == "de":
                check_population(self.popsize, dims.count, len(landmarks))
            if tunes_gamma and kernel.name in KERNELS_WITH_A_WIDTH:
                kernel = with_best_gamma(kernel, training, len(landmarks), deadline)
            mapping = KernelMap(kernel, landmarks)
            if solver == "de":
                features = Features(mapping.values(X[samples[0].rows]), mapping)
                start = None if start is None else start[:, landmarks]
            else:
                features, start = kernel_components(
                    training,
                    samples[0],
                    mapping,
                    n_searched,
                    initial=start,
                    left_out=lent,
                    leaves_out=leaves_out,
                )
            A = _learn_map(
                self,
                training,
                samples,
                features,
                start,
                dims,
                sizes,
                rng,
                solver,
                deadline,
            )
        self._store_kernel(mapping, features.left_out_under(A))
        return self


def _learn_map(
    learner: CMOML | KCMOML,
    training: TrainingSet,
    samples: tuple[Sample, Sample],
    features: Features,
    start: Array | None,
    dims: Dims,
    sizes: Array | None,
    rng: np.random.Generator,
    solver: str,
    deadline: float,
) -> Array:
    """Search from the start; store the result, and return it as a map on features."""
    (sample, judged), values, mapping = samples, features.values, features.mapping
    scaled = (
        mapping.kernel.is_learned if isinstance(mapping, KernelMap) else solver != "de"
    )
    plain = plain_distance(training, sample, mapping, scaled)
    if sizes is None:
        sizes = checked_sizes(MEDIAN_SIZE, len(training))
        points = plain(training.X[sample.rows])
        sizes[sample.rows] = radius_sizes(points, learner.chain_size)
    sizes = np.minimum(sizes, len(training.weighted_rows))
    check_room_for_chains(sizes[training.weighted_rows], learner.chain_size)

    def counter_of(sample: Sample, points: Array) -> ChainCounter:
        ranks, own_sizes = training.labels.ranks[sample.rows], sizes[sample.rows]
        return ChainCounter(
            points, ranks, learner.chain_size, own_sizes, sample.weights
        )

    residual = None
    if weight := chosen_residual(learner, scaled):
        X = training.X[sample.rows]
        features, axes = with_plain_axes(features, X, plain, dims.count)
        residual = Residual(features.values, sample.weights, axes, weight)

    def with_residual(A: Array) -> Array:
        return residual.joined(A)[0] if residual else A

    n_steps = learner.max_iter
    if n_steps is None:
        usual = {"es": MOST_GENERATIONS, "de": PAPERS_GENERATIONS}
        n_steps = usual.get(solver) or default_steps(len(values), features.n_columns)
    if solver == "de":
        counter, shape = counter_of(sample, values), (dims.count, values.shape[1])
        population = first_population(
            learner.popsize or PAPERS_POPSIZE, shape, start, rng
        )
        if start is None:
            start = population[counter.totals(population, sample.anchors).argmax()]
    assert start is not None
    # Where a map must be cut, the start keeps the regression's direction.
    shortest = start[: dims.count] if dims.count < start.shape[1] else start
    maps, history = [shortest], list[float]()
    if n_steps and not is_past(deadline):
        shown = with_residual if solver == "gradient" else np.asarray
        with followed(
            history,
            lambda A: features.as_transformer(shown(A)),
            n_steps=n_steps,
            deadline=deadline,
            callback=learner.callback,
            verbose=learner.verbose,
        ) as stop:
            if solver == "gradient":
                counter = counter_of(sample, features.values)
                found = search_by_gradient(
                    counter, sample, start, residual, stop, rng, n_steps
                )
            elif solver == "es":
                found = search_by_evolution(
                    partial(counter_of, sample),
                    values,
                    sample,
                    shortest,
                    stop,
                    rng,
                    popsize=learner.popsize,
                    n_generations=learner.max_iter,
                    n_jobs=learner.n_jobs,
                )
            else:
                with generation_scorer(counter, learner.n_jobs) as score:
                    # Parents keep their counts, so all generations share the anchors.
                    found = evolve_differentially(
                        population,
                        lambda maps: score(maps, sample.anchors),
                        stop,
                        rng,
                        n_steps,
                    )
        maps.append(found)
    A, learner._metadata = select_map(
        training,
        sample,
        judged,
        counter_of,
        features,
        list(map(with_residual, maps)),
        plain,
        dims,
    )
    learner.L_, learner.neighborhood_sizes_ = features.as_transformer(A), sizes
    learner.history_, learner.n_iter_ = np.array(history), len(history)
    return A
