"""Ordinal distance metric learning from triplets, linear and kernel."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.linalg import orth

from ._base.learner import KernelLearner, Learner
from ._data.features import warn_of_outliers
from ._data.training import TrainingSet
from ._kernels.kernel import KERNEL_RULES, KernelName
from ._kernels.mapping import choose_landmarks
from ._stats.axes import row_span, with_rows
from ._stats.linalg import importance_rotation, require_map, seeded_generator
from ._stats.ridge import class_quantiles, fit_ridge
from ._stats.sampling import subsample_rows
from ._stats.scaling import standardise
from ._storage.estimator import fitting
from ._triplets.descent import descend
from ._triplets.loss import Triplets, find_neighbors
from ._utils.params import NUM_DIMS, RANDOM_STATE, Rule, integer, one_of, real
from ._utils.typing import Array, Data, Seed

# Every step decomposes a matrix of this size, so more landmarks cost their cube.
_EXACT_UP_TO = 300
_AUTO_LANDMARKS = 200
# With alpha="auto", it has at most this size. More gain little for that cost.
_AUTO_AXES = 64


def _fixed_order(points: Array, training: TrainingSet) -> Array:
    """Sort the rows with weight, so that no tie or rounding depends on their order."""
    rows = training.weighted_rows
    keys = training.relative_weights[rows], training.labels.ranks[rows], *points.T
    return np.lexsort(keys)


def _telling_span(features: Array, ranks: Array, weights: Array) -> Array | None:
    """Return a regression's direction and the widest axes; None for few features."""
    if features.shape[1] <= _AUTO_AXES:
        return None
    fit = fit_ridge(features.copy(), class_quantiles(ranks, weights)[ranks], weights)
    axes = np.c_[fit.coefficients, fit.axes[:, : _AUTO_AXES - 1]]
    return (
        orth(axes / np.linalg.norm(axes, axis=0).clip(1e-300)).T if axes.any() else None
    )


class _TripletLearner(Learner):
    _rules: ClassVar[dict[str, Rule]] = {
        "k": integer(1),
        "v": integer(1),
        "alpha": real(0, closed="left") | one_of("auto"),
        "num_dims": NUM_DIMS,
        "max_iter": integer(1),
        "eta0": real(0),
        "tol": real(0, closed="left"),
    }

    def _learn_map(
        self, points: Array, features: Array, training: TrainingSet, rows: Array
    ) -> Array:
        """Find these rows' neighbours among the points, and map their features."""
        require_map(self._output_dims(), features.shape[1])
        ranks, weights = training.labels.ranks[rows], training.relative_weights[rows]
        neighbors = find_neighbors(points, ranks, self.k, self.v)
        triplets = Triplets(neighbors, ranks, weights)
        alpha = None if self.alpha == "auto" else self.alpha
        if alpha is None:
            span = _telling_span(features, ranks, weights)
        else:
            span = row_span(features - features.mean(axis=0))
        if span is not None:
            features = features @ span.T
        result = descend(features, triplets, alpha, self.eta0, self.tol, self.max_iter)
        self.n_iter_ = result.n_iter
        self._metadata = {
            "initial_objective": result.initial_objective,
            "final_objective": result.final_objective,
            "num_triplets": result.n_triplets,
        }
        subsample = subsample_rows(len(ranks))
        rotation = importance_rotation(
            features[subsample] @ result.L.T, ranks[subsample]
        )
        L = rotation @ (result.L if span is None else result.L @ span)
        return with_rows(L, self._output_dims())


class LODML(_TripletLearner):
    """Linear Ordinal Distance Metric Learning (LODML).

    Asks that each sample's nearest classmates be nearer than its nearest samples of
    other classes, and that among those a class in between be nearer than one beyond.
    Minimises ``alpha * trace(M)`` plus the mean hinge loss of these triplets.

    Parameters
    ----------
    k : int, default=7
        Nearest samples of the same class (targets); fewer where fewer exist.
    v : int, default=15
        Nearest samples of other classes (impostors).
    alpha : float or "auto", default="auto"
        Weight of the trace. "auto" standardises the columns, so that their units do
        not matter, and falls as the rows grow. Among over 64 columns it keeps to a
        regression's direction and the widest axes. A number works on all the columns
        as they are given, and its effect grows as their scale shrinks.
    num_dims : int, float or None, default=None
        How many of the map's widest directions to keep, as in :class:`CMOML`.
    max_iter : int, default=1000
        Most subgradient steps.
    eta0 : float, default=0.1
        First step size, in units where neighbours are about 1 apart.
    tol : float, default=1e-7
        After 50 steps, a smaller change in the objective is a stall. The search then
        begins again with long steps, and ends once that gains under ``1000 * tol``.
        With ``alpha="auto"`` it also ends once 50 steps gain under
        ``2e5 * tol / sqrt(n_samples)``.
    label_order : array-like, default=None
        The labels from lowest to highest; see :func:`to_ranks`.

    Attributes
    ----------
    L_ : ndarray of shape (num_dims, n_features)
        The learned map.
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted.
    label_order_ : ndarray of shape (n_classes,)
        The classes, lowest first.

    Notes
    -----
    Where ``alpha`` is so large for the scale of X that no metric beats M = 0, the
    penalty is taken in units where neighbours are 1 apart, at no more than the default.
    The objectives in ``metadata()`` are those
    of the identity and of the full metric, before ``num_dims`` cuts it; it also gives
    ``num_triplets``.

    References
    ----------
    B. Nguyen, C. Morell, B. De Baets. "Distance metric learning for ordinal
    classification based on triplet constraints". Knowledge-Based Systems (2018),
    doi:10.1016/j.knosys.2017.11.022.
    """

    def __init__(
        self,
        k: int = 7,
        v: int = 15,
        alpha: float | str = "auto",
        *,
        num_dims: float | None = None,
        max_iter: int = 1000,
        eta0: float = 0.1,
        tol: float = 1e-7,
        label_order: Data = None,
    ):
        self.k = k
        self.v = v
        self.alpha = alpha
        self.num_dims = num_dims
        self.max_iter = max_iter
        self.eta0 = eta0
        self.tol = tol
        self.label_order = label_order

    @fitting
    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn the map.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their ordered labels.
        sample_weight : array-like of shape (n_samples,), default=None
            A triplet weighs the product of its rows' weights. Only the ratios matter,
            and a row of weight 0 is absent.

        Returns
        -------
        self
            The fitted learner.
        """
        training = self._read_training_set(X, y, sample_weight)
        rows = training.weighted_rows
        rows = rows[_fixed_order(training.X[rows], training)]
        X, factors = training.X[rows], np.ones(self.n_features_in_)
        if self._scales_columns:
            X, _, factors = standardise(X, training.relative_weights[rows])
        else:
            warn_of_outliers(X, training.names, "LODML with a number for alpha", rows)
        self.L_ = self._learn_map(X, X, training, rows) * factors
        return self

    @property
    def _scales_columns(self) -> bool:
        return self.alpha == "auto"


class KODML(_TripletLearner, KernelLearner):
    """Kernel Ordinal Distance Metric Learning (KODML).

    :class:`LODML` on the rows of a kernel matrix K, with the penalty
    ``alpha * trace(M @ K)``. The descent starts from the kernel's own distance.

    Parameters
    ----------
    k, v : int, default=7, 15
        Targets and impostors per sample, as in :class:`LODML`.
    alpha : float or "auto", default="auto"
        Weight of the penalty. "auto" follows the kernel's scale and the rows.
    num_dims : int, float or None, default=None
        Rows of the map; by default as many as X has columns, and at least two.
    max_iter : int, default=1000
        Most subgradient steps.
    eta0 : float, default=0.1
        First step size, in units where neighbours are about 1 apart.
    tol : float, default=1e-7
        After 50 steps, a smaller change in the objective is a stall. The search then
        begins again with long steps, and ends once that gains under ``1000 * tol``.
        With ``alpha="auto"`` it also ends once 50 steps gain under
        ``2e5 * tol / sqrt(n_samples)``.
    kernel : str or callable, default="auto"
        "auto" learns a kernel from the labels, and gives the same model in any units.
        With ``gamma`` or a number for ``alpha`` it means "rbf". Any of scikit-learn's
        pairwise kernels, "precomputed", or a function of two rows works on the columns
        as they are given. The negative part of an indefinite kernel is ignored.
    gamma : float, default=None
        The kernel's coefficient; by default from the spread of the data.
    degree : float, default=3
        Degree of the polynomial kernel.
    coef0 : float, default=1
        Constant of the polynomial and sigmoid kernels.
    kernel_params : dict, default=None
        Keyword arguments for a callable kernel.
    n_landmarks : int, "auto" or None, default="auto"
        None is exact, and a number is the Nystrom approximation on that many random
        rows. "auto" is exact up to 300 rows and takes 200 landmarks beyond, since
        every step decomposes a matrix of that size.
    random_state : int or RandomState, default=None
        Seed for the landmarks.
    label_order : array-like, default=None
        The labels from lowest to highest; see :func:`to_ranks`.

    Attributes
    ----------
    L_ : ndarray of shape (num_dims, n_samples)
        The learned map, acting on ``K(X, X_)``; zero outside the landmarks.
    landmark_indices_ : ndarray
        The training rows whose kernel columns the map uses.
    gamma_ : float or None
        The coefficient in use; None with the learned kernel.
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted.
    label_order_ : ndarray of shape (n_classes,)
        The classes, lowest first.

    References
    ----------
    B. Nguyen, C. Morell, B. De Baets. "Distance metric learning for ordinal
    classification based on triplet constraints". Knowledge-Based Systems (2018),
    doi:10.1016/j.knosys.2017.11.022.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **_TripletLearner._rules,
        **KERNEL_RULES,
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        k: int = 7,
        v: int = 15,
        alpha: float | str = "auto",
        *,
        num_dims: float | None = None,
        max_iter: int = 1000,
        eta0: float = 0.1,
        tol: float = 1e-7,
        kernel: KernelName = "auto",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        n_landmarks: int | str | None = "auto",
        random_state: Seed = None,
        label_order: Data = None,
    ):
        self.k = k
        self.v = v
        self.alpha = alpha
        self.num_dims = num_dims
        self.max_iter = max_iter
        self.eta0 = eta0
        self.tol = tol
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.n_landmarks = n_landmarks
        self.random_state = random_state
        self.label_order = label_order

    @fitting
    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn the map.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows, or their kernel matrix.
        y : array-like of shape (n_samples,)
            Their ordered labels.
        sample_weight : array-like of shape (n_samples,), default=None
            A triplet weighs the product of its rows' weights. Only the ratios matter,
            and a row of weight 0 is absent.

        Returns
        -------
        self
            The fitted learner.
        """
        training = self._read_training_set(X, y, sample_weight)
        landmarks = choose_landmarks(
            training.weighted_rows,
            self.n_landmarks,
            seeded_generator(self.random_state),
            exact_up_to=_EXACT_UP_TO,
            n_auto=_AUTO_LANDMARKS,
        )
        kernel_map = self._store_map(self._fit_kernel(training), landmarks)
        # On Nystrom features the penalty is a plain trace, and steps are well scaled.
        basis = kernel_map.nystrom_basis()
        K = kernel_map.values(training.X[training.weighted_rows])
        order = _fixed_order(K, training)
        K, rows = K[order], training.weighted_rows[order]
        on_features = self._learn_map(K, K @ basis, training, rows)
        self.L_ = kernel_map.widened(on_features @ basis.T)
        return self

    @property
    def _has_papers_settings(self) -> bool:
        return self.alpha != "auto"
