"""LODML and KODML."""

from typing import Any, ClassVar, Self

import numpy as np

from .._base.dims import kernel_dims, linear_dims
from .._base.learner import KernelLearner, Learner
from .._input.odd_values import warn_of_codes, warn_of_mixed_units, warn_of_outliers
from .._input.training import TrainingSet
from .._regression.kernel import KERNEL_RULES, KernelName, resolve_kernel
from .._regression.learning import choose_landmarks, learn_kernel
from .._regression.mapping import KernelMap, LinearMap
from .._stats.axes import importance_rotation, row_span
from .._stats.sampling import subsample_rows
from .._storage.estimator import fitting
from .._utils.memory import require_map
from .._utils.params import (
    NUM_DIMS,
    RANDOM_STATE,
    Rule,
    integer,
    one_of,
    real,
    seeded_generator,
)
from .._utils.typing import Array, Data, Seed
from ._descent import descend, find_neighbors
from ._features import (
    informative_span,
    kernel_rows,
    left_out_components,
    scaled_columns,
)

TRIPLET_RULES = {
    "k": integer(1),
    "v": integer(1),
    "alpha": real(0, closed="left") | one_of("auto"),
    "num_dims": NUM_DIMS,
    "max_iter": integer(1),
    "eta0": real(0),
    "tol": real(0, closed="left"),
}
# Every step decomposes a matrix of this size, so more landmarks cost their cube.
_EXACT_UP_TO, _AUTO_LANDMARKS = 300, 200


class LODML(Learner):
    """Linear Ordinal Distance Metric Learning (LODML).

    Learns a distance under which each sample is closer to its neighbours of the same
    class than to those of other classes, and closer to adjacent classes than to distant
    ones. Over positive semidefinite matrices ``M = L' L``, the objective to minimise
    is::

        alpha * trace(M) + mean over triplets of max(0, 1 + d(i, j)^2 - d(i, l)^2)

    Here d is the learned distance, and sample j should be nearer to i than sample l is.

    A number for ``alpha`` gives the paper's method, on the columns as they are given.

    Parameters
    ----------
    k : int, default=7
        Nearest samples of the same class (targets); fewer where fewer exist.
    v : int, default=15
        Nearest samples of other classes (impostors).
    alpha : float or "auto", default="auto"
        Weight of the trace. "auto" standardises the columns, so that their units do not
        matter, and uses a smaller weight on more rows. With more than 64 columns, it
        learns only along a regression direction and the leading principal components.
        With a number, all columns are used as they are given, so the penalty is
        stronger on columns of small scale.
    num_dims : int, float or None, default=None
        How many of the map's widest directions to keep, as in :class:`CMOML`.
    max_iter : int, default=1000
        The limit on the number of subgradient steps.
    eta0 : float, default=0.1
        First step size, in units where neighbours are about 1 apart.
    tol : float, default=1e-7
        The tolerance on the objective. If, after the first 50 steps, a step changes the
        objective by less, the descent restarts with long steps. It stops when a restart
        gains less than ``1000 * tol``. With ``alpha="auto"`` it also stops when 50
        steps gain less than ``2e5 * tol / sqrt(n_samples)``.
    label_order : array-like, default=None
        The labels from lowest to highest; see :func:`to_ranks`.

    Attributes
    ----------
    L_ : ndarray of shape (num_dims, n_features)
        The learned map.
    feature_importances_ : ndarray of shape (n_features,)
        As in :class:`CMOML`.
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted.
    label_order_ : ndarray of shape (n_classes,)
        The classes, lowest first.

    Notes
    -----
    If ``alpha`` is so large for the scale of X that the optimum would be M = 0, X is
    rescaled so that neighbours are about 1 apart, and the penalty is limited to the
    default. The objectives in ``metadata()`` are those of the identity and of the full
    metric, before ``num_dims`` cuts it; it also gives ``num_triplets``.

    References
    ----------
    B. Nguyen, C. Morell, B. De Baets. "Distance metric learning for ordinal
    classification based on triplet constraints". Knowledge-Based Systems (2018),
    doi:10.1016/j.knosys.2017.11.022.
    """

    _rules: ClassVar[dict[str, Rule]] = TRIPLET_RULES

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
            The weight of a triplet is the product of the weights of its rows. Only the
            ratios matter, and a row of weight 0 is ignored.

        Returns
        -------
        self
            The fitted learner.
        """
        training = self._read_training_set(X, y, sample_weight)
        rows = training.weighted_rows
        weights = training.relative_weights
        scaled = self.alpha == "auto"
        dims = linear_dims(self.num_dims, training.X, weights, scaled=scaled)
        rows = training.in_order(rows)
        sample = training.take(rows)
        X, on_columns = sample.X, None
        if scaled:
            warn_of_codes(training)
            X, on_columns = scaled_columns(sample)
        else:
            warn_of_mixed_units(training, f"alpha={self.alpha!r}")
            warn_of_outliers(X, training.names, "LODML with a number for alpha", rows)
        L = _learn_map(self, sample, X, X, dims.count)
        L = on_columns(L) if on_columns else L
        self.L_ = dims.fitted(L, training.X, rows, LinearMap())
        return self


class KODML(KernelLearner):
    """Kernel Ordinal Distance Metric Learning (KODML).

    Applies :class:`LODML` to the rows of a kernel matrix K, starting from the kernel's
    own distance. The objective to minimise is::

        alpha * trace(M @ K) + mean over triplets of max(0, 1 + d(i, j)^2 - d(i, l)^2)

    A number for ``alpha`` with a named ``kernel`` and ``n_landmarks=None`` gives the
    paper's method. The default learns the kernel too.

    Parameters
    ----------
    k, v : int, default=7, 15
        Targets and impostors per sample, as in :class:`LODML`.
    alpha : float or "auto", default="auto"
        Weight of the penalty. "auto" sets it from the scale of the kernel and the
        number of rows.
    num_dims : int, float or None, default=None
        The number of output dimensions. The default is at least two, and otherwise no
        more than the columns of X.
    max_iter : int, default=1000
        The limit on the number of subgradient steps.
    eta0 : float, default=0.1
        First step size, in units where neighbours are about 1 apart.
    tol : float, default=1e-7
        The tolerance on the objective. If, after the first 50 steps, a step changes the
        objective by less, the descent restarts with long steps. It stops when a restart
        gains less than ``1000 * tol``. With ``alpha="auto"`` it also stops when 50
        steps gain less than ``2e5 * tol / sqrt(n_samples)``.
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
        The number of training rows, called landmarks, on which the kernel is
        approximated (the Nystrom method). None uses the exact kernel, and a number
        selects that many rows at random. "auto" is exact up to 300 rows and takes 200
        landmarks beyond, since every step decomposes a matrix of that size. With the
        learned kernel, those are evenly spread.
    random_state : int or RandomState, default=None
        Seed for random landmarks, and for the rows that stand for a group.
    label_order : array-like, default=None
        The labels from lowest to highest; see :func:`to_ranks`.

    Attributes
    ----------
    L_ : ndarray of shape (num_dims, n_samples)
        The learned map, acting on ``K(X, X_)``; zero outside the landmarks.
    landmark_indices_ : ndarray
        The training rows whose kernel columns the map uses.
    feature_importances_ : ndarray of shape (n_features,)
        As in :class:`CMOML`. With a precomputed kernel, it is absent.
    gamma_ : float or None
        The coefficient in use; None with the learned kernel.
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted.
    label_order_ : ndarray of shape (n_classes,)
        The classes, lowest first.

    Notes
    -----
    With the learned kernel, ``transform`` places each training row where it would be if
    it were new: its *left-out position*. Any other row is at ``K(X, X_) @ L_.T``. With
    a named kernel, all rows are placed by that formula,
    and training rows then look better separated than new ones.

    The learned kernel clips a value outside a column's training range to that range.

    References
    ----------
    B. Nguyen, C. Morell, B. De Baets. "Distance metric learning for ordinal
    classification based on triplet constraints". Knowledge-Based Systems (2018),
    doi:10.1016/j.knosys.2017.11.022.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        **TRIPLET_RULES,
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
    def fit(
        self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None
    ) -> Self:
        """Learn the map.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows, or their kernel matrix.
        y : array-like of shape (n_samples,)
            Their ordered labels.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of a triplet is the product of the weights of its rows. Only the
            ratios matter, and a row of weight 0 is ignored.
        groups : array-like of shape (n_samples,), default=None
            The person, firm or other unit of each row. A row is left out together with
            its whole group. By default, copies and near-copies of a row are a group.

        Returns
        -------
        self
            The fitted learner.
        """
        training = self._read_training_set(X, y, sample_weight, groups)
        setting = None if self.alpha == "auto" else f"alpha={self.alpha!r}"
        given = resolve_kernel(self, training, setting)
        dims = kernel_dims(self.num_dims, training.X, training.relative_weights, given)
        training = training.grouped(groups, [] if given else list(training.X.T))
        kernel = given or learn_kernel(training)
        rng = seeded_generator(self.random_state)
        landmarks = choose_landmarks(
            kernel, training, self.n_landmarks, rng, _AUTO_LANDMARKS, _EXACT_UP_TO
        )
        mapping = KernelMap(kernel, landmarks)
        if given:  # on the kernel's features, the penalty is a plain trace
            rows, points = kernel_rows(mapping, training)
            basis = mapping.nystrom_basis().T
            features, left_out = points @ basis.T, None
        else:
            rows, features, basis, left_out = left_out_components(
                mapping, training, rng
            )
            points = features
        A = _learn_map(self, training.take(rows), points, features, dims.count)
        A = dims.fitted(A, features, np.arange(len(rows)), LinearMap())
        self._store_kernel(mapping, left_out and left_out.mapped(A))
        self.L_ = mapping.widened(A @ basis)
        return self


def _learn_map(
    learner: LODML | KODML,
    sample: TrainingSet,
    points: Array,
    features: Array,
    n_dims: int,
) -> Array:
    """Find triplets among the rows' points, and return the best map of their features.

    With many features it descends within a smaller span. The widest output comes first.
    """
    ranks = sample.labels.ranks
    neighbors = find_neighbors(points, ranks, learner.k, learner.v)
    require_map(n_dims, features.shape[1])
    if isinstance(learner.alpha, str):
        alpha, span = None, informative_span(features, sample)
    else:
        alpha, span = learner.alpha, row_span(features - features.mean(axis=0))
    spanned = features if span is None else features @ span.T
    L, learner.n_iter_, learner._metadata = descend(
        spanned, neighbors, sample, alpha, learner.eta0, learner.tol, learner.max_iter
    )
    L, some = L if span is None else L @ span, subsample_rows(len(sample))
    return importance_rotation(features[some] @ L.T, ranks[some]) @ L
