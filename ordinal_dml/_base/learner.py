"""Joins pydml's learner interface to scikit-learn's, once for all learners."""

from functools import cached_property
from typing import Any, ClassVar

from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils import TransformerTags
from sklearn.utils.validation import check_is_fitted

from .._input.features import with_names
from .._input.training import TrainingSet
from .._regression.kernel import Kernel
from .._regression.left_out import LeftOut
from .._regression.mapping import KernelMap, LinearMap
from .._utils.blas import single_threaded_blas
from .._utils.memory import require_memory
from .._utils.typing import Array, Data
from .distance import DistanceMixin
from .estimator import OrdinalEstimator
from .host import DML_Algorithm, KernelDML_Algorithm

# At its peak, a fit holds about this many more copies of its rows.
_WORKING_COPIES = 5


class _WrappedTransform(
    OrdinalEstimator, DistanceMixin, ClassNamePrefixFeaturesOutMixin, DML_Algorithm
):
    """Holds the ``transform`` that scikit-learn wraps for ``set_output``."""

    L_: Array
    _left_out: LeftOut | None

    def transform(self, X: Data) -> Array:
        return self._embed(self._read_samples(X))

    def _embed(self, X: Array) -> Array:
        with single_threaded_blas():
            points = self._map.apply(X, self.L_)
        left_out = self._left_out
        return points if left_out is None else left_out.move(points, X, self.X_)

    @property
    def _map(self) -> LinearMap | KernelMap:
        return LinearMap()


class _OptionalArgument:
    """Sits outside that wrapper, which would make ``X`` compulsory."""

    X_: Array
    _row_labels: Array | None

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
        if X is None:
            check_is_fitted(self)
            X = with_names(
                self.X_, getattr(self, "feature_names_in_", None), self._row_labels
            )
        return super().transform(X)  # type: ignore[misc]


class Learner(_OptionalArgument, _WrappedTransform):
    """Base of the learners. A fit stores ``L_``, ``n_iter_`` and ``_metadata``."""

    _metadata: dict[str, float]

    def _store_training_set(self, training: TrainingSet, index: Array | None) -> None:
        n_rows, n_columns = training.X.shape
        require_memory(
            _WORKING_COPIES * float(training.X.size),
            f"A fit on {n_rows:,} rows of {n_columns:,} columns",
            "Use fewer rows, or reduce the columns first, for instance with PCA.",
        )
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

    @property
    def _n_features_out(self) -> int:
        return len(self.L_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # pydml lists BaseEstimator first, which hides TransformerMixin's tags.
        tags.transformer_tags = TransformerTags()
        return tags


class KernelLearner(Learner, KernelDML_Algorithm):
    """Base of the kernel learners, whose map acts on ``K(X, X_)``."""

    # Programs that route groups to a splitter must not be asked about the learner too.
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
