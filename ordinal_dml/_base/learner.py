"""The methods of pydml, scikit-learn and metric-learn, once for all learners."""

import copy
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils import TransformerTags, check_array, get_tags
from sklearn.utils.validation import check_is_fitted

from .._input.features import check_features, in_named_order, with_names
from .._input.training import TrainingSet
from .._regression.kernel import Kernel
from .._regression.left_out import LeftOut
from .._regression.mapping import KernelMap, LinearMap
from .._utils.blas import single_threaded_blas
from .._utils.memory import require_memory
from .._utils.typing import Array, Data
from .estimator import OrdinalEstimator
from .host import DML_Algorithm, KernelDML_Algorithm
from .importance import shuffled_movements


class Learner(OrdinalEstimator, ClassNamePrefixFeaturesOutMixin, DML_Algorithm):
    """Base of the learners. A fit stores ``L_``, ``n_iter_`` and ``_metadata``."""

    L_: Array
    _metadata: dict[str, float]
    _left_out: LeftOut | None
    # What ``_embed`` reads.
    _embedding_state: tuple[str, ...] = ("L_", "_left_out", "n_features_in_")

    def transform(self, X: Data = None) -> Array:
        """Map samples into the learned space.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), default=None
            The samples; by default the training rows.

        Returns
        -------
        ndarray of shape (n_samples, num_dims)
            Points whose Euclidean distance is the learned one. Columns come in
            order of importance.
        """
        return self._embed(self._read_samples(X))

    def _embed(self, X: Array) -> Array:
        with single_threaded_blas():
            points = self._map.apply(X, self.L_)
        left_out = self._left_out
        return points if left_out is None else left_out.move(points, X, self.X_)

    @property
    def _map(self) -> LinearMap | KernelMap:
        return LinearMap()

    def _store_training_set(self, training: TrainingSet, index: Array | None) -> None:
        super()._store_training_set(training, index)
        self._row_weights, self._left_out = training.weights, None

    def transformer(self) -> Array:
        """Return the learned map.

        Returns
        -------
        ndarray of shape (num_dims, n_features) or (num_dims, n_samples)
            ``L``, which acts on features, or in a kernel learner on the kernel
            values against the training rows.
        """
        check_is_fitted(self)
        return self.L_

    def metric(self) -> Array:
        """Return the learned metric.

        Returns
        -------
        ndarray of shape (n_features, n_features) or (n_samples, n_samples)
            The positive semidefinite matrix ``L.T @ L``.
        """
        L = self.transformer()
        require_memory(
            float(L.shape[1]) ** 2,
            f"A {L.shape[1]:,} x {L.shape[1]:,} metric",
            "Use transformer(), its factor, instead.",
        )
        return L.T @ L

    def metadata(self) -> dict[str, float]:
        """Return figures about the fit.

        Returns
        -------
        dict of str to number
            Always ``num_dims``, ``num_iters``, ``initial_objective`` and
            ``final_objective``. The class's notes list the other keys.
        """
        check_is_fitted(self)
        return {"num_dims": len(self.L_), "num_iters": self.n_iter_, **self._metadata}

    def pair_distance(self, pairs: Data) -> Array:
        """Compute the learned distance between the two samples of each pair.

        Parameters
        ----------
        pairs : array-like of shape (n_pairs, 2, n_features)
            The pairs. Their columns are in the order of the fit.

        Returns
        -------
        ndarray of shape (n_pairs,)
            The Euclidean distance between the two samples after ``transform``.
        """
        check_is_fitted(self)
        pairs = check_array(pairs, allow_nd=True, ensure_2d=False, input_name="pairs")
        if pairs.shape[1:] != (2, self.n_features_in_):
            raise ValueError(
                f"pairs must have the shape (n_pairs, 2, {self.n_features_in_}); got "
                f"{pairs.shape}."
            )
        X = check_features(pairs.reshape(-1, self.n_features_in_))
        self._warn_of_other_ranges(X)
        first, second = (self._embed(X[side::2].copy()) for side in (0, 1))
        return np.linalg.norm(first - second, axis=1)

    def get_metric(self) -> Callable[..., float]:
        """Return the learned distance as a function of two samples.

        It suits the ``metric`` argument of other libraries. For many distances it is
        much faster to call ``transform``, and to use the Euclidean distance.

        Returns
        -------
        callable
            ``metric(u, v, squared=False)``, for two rows of ``n_features`` numbers.
            Named cells are matched by name. It can be pickled, and a later fit does
            not change it.
        """
        check_is_fitted(self)
        bare = object.__new__(type(self))  # a subclass may need arguments
        for name in self.get_params(deep=False):
            setattr(bare, name, None)
        if (names := self._names()) is not None:
            bare.feature_names_in_ = names.copy()
        for name in self._embedding_state:
            setattr(bare, name, copy.deepcopy(getattr(self, name)))
        return bare._distance

    # A pickled metric holds this method's name.
    def _distance(self, u: Data, v: Data, squared: bool = False) -> float:
        cells = (in_named_order(row, self._names()) for row in (u, v))
        rows = [np.asarray(row, dtype=np.float64).reshape(1, -1) for row in cells]
        if any(row.size != self.n_features_in_ for row in rows):
            raise ValueError(
                f"u and v must each be one row of {self.n_features_in_} numbers; got "
                f"shapes {np.shape(u)} and {np.shape(v)}."
            )
        first, second = (self._embed(check_features(row))[0] for row in rows)
        square = float((first - second) @ (first - second))
        return square if squared else square**0.5

    @cached_property
    def feature_importances_(self) -> Array:
        """Each column's share of the movement in the learned space when it is shuffled.

        The shares are not negative, and sum to 1.
        """
        check_is_fitted(self)
        if get_tags(self).input_tags.pairwise:
            raise AttributeError("A precomputed kernel has no columns to shuffle.")
        weights = self._row_weights
        weights = np.ones(len(self.X_)) if weights is None else weights
        with single_threaded_blas():
            movements = shuffled_movements(self._map, self.L_, self.X_, weights)
        if not movements.any():
            return np.full(len(movements), 1 / len(movements))
        return movements / movements.sum()

    @property
    def _n_features_out(self) -> int:
        return len(self.L_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # pydml lists BaseEstimator first, which hides TransformerMixin's tags.
        tags.transformer_tags = TransformerTags()
        return tags


def _on_training_rows_by_default(
    transform: Callable[..., Array],
) -> Callable[..., Array]:
    """Make X optional again, outside the wrapper that ``set_output`` has put on."""

    @wraps(transform)
    def with_default(self: Learner, X: Data = None) -> Array:
        if X is None:
            check_is_fitted(self)
            X = with_names(self.X_, self._names(), self._row_labels)
        return transform(self, X)

    return with_default


Learner.transform = _on_training_rows_by_default(Learner.transform)  # type: ignore[method-assign]


class KernelLearner(Learner, KernelDML_Algorithm):
    """Base of the kernel learners, whose map acts on ``K(X, X_)``."""

    # Groups that are routed to a splitter must keep rows together in the fit too.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    _embedding_state = (
        *Learner._embedding_state,
        *("X_", "kernel_", "gamma_", "degree_", "coef0_", "kernel_params_"),
        "landmark_indices_",
    )

    def _store_kernel(self, mapping: KernelMap, left_out: LeftOut | None) -> None:
        """Store the kernel under the names that pydml's base reads."""
        kernel = mapping.kernel
        self.kernel_, self.kernel_params_ = kernel.name, kernel.params
        self.gamma_ = kernel.gamma
        self.degree_, self.coef0_ = kernel.degree, kernel.coef0
        self.landmark_indices_, self._left_out = mapping.landmarks, left_out
        self._derive("_map")

    @cached_property
    def _map(self) -> KernelMap:
        return KernelMap(Kernel.of(self, self.X_), self.landmark_indices_)

    @property
    def _pairwise(self) -> bool:
        """Pydml's own reads the fitted kernel, and so fails before a fit."""
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._pairwise
        tags.input_tags.positive_only = self.kernel in ("chi2", "additive_chi2")
        return tags
