"""Joins pydml's learner interface to scikit-learn's, once for all learners."""

from functools import cached_property
from typing import Any

from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils import TransformerTags
from sklearn.utils.validation import check_is_fitted

from .._data.features import with_names
from .._data.training import TrainingSet
from .._kernels.kernel import Kernel, default_gamma
from .._kernels.learning import learn_kernel
from .._kernels.mapping import KernelMap, LinearMap
from .._stats.linalg import output_dims
from .._stats.scaling import standardise
from .._utils.blas import single_threaded_blas
from .._utils.memory import require_memory
from .._utils.typing import Array, Data
from .estimator import OrdinalEstimator
from .host import DML_Algorithm, KernelDML_Algorithm

# A precomputed kernel has a column per row, which would make a map far too tall.
_PRECOMPUTED_DIMS = 16


class _WrappedTransform(
    OrdinalEstimator, ClassNamePrefixFeaturesOutMixin, DML_Algorithm
):
    """Holds the ``transform`` that scikit-learn wraps for ``set_output``."""

    L_: Array

    def transform(self, X: Data) -> Array:
        return self._embed(self._read_samples(X))

    def _embed(self, X: Array) -> Array:
        with single_threaded_blas():
            return self._map.apply(X, self.L_)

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
    def _scales_columns(self) -> bool:
        """Whether the settings are our own, and not the papers' on raw columns."""
        raise NotImplementedError

    def _output_dims(self) -> int:
        is_share = self.num_dims is not None and self.num_dims < 1
        if is_share and self._scales_columns:
            return output_dims(self.num_dims, standardise(self.X_).values)
        return output_dims(self.num_dims, self.X_)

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

    @property
    def _has_papers_settings(self) -> bool:
        """Whether a setting asks for the paper's method, whose kernel is RBF."""
        raise NotImplementedError

    @property
    def _scales_columns(self) -> bool:
        is_open = self.kernel == "auto" and self.gamma is None
        return is_open and not self._has_papers_settings

    def _fit_kernel(self, training: TrainingSet) -> Kernel:
        """Return the kernel that the parameters ask for."""
        rows = training.weighted_rows
        ranks, weights = training.labels.ranks[rows], training.relative_weights[rows]
        if self._scales_columns:
            return Kernel(self.X_, learn_kernel(self.X_[rows], ranks, weights))
        return self._named_kernel(rows, weights)

    def _named_kernel(self, rows: Array, weights: Array) -> Kernel:
        n_rows, n_columns = self.X_.shape
        if self.kernel == "precomputed" and n_rows != n_columns:
            raise ValueError(
                f"A precomputed kernel must be square; got {n_rows} x {n_columns}."
            )
        name = "rbf" if self.kernel == "auto" else self.kernel
        gamma = self.gamma or default_gamma(name, self.X_[rows], weights)
        return Kernel(self.X_, name, gamma, self.degree, self.coef0, self.kernel_params)

    def _store_map(self, kernel: Kernel, landmarks: Array) -> KernelMap:
        """Store the kernel under the names that pydml's base reads."""
        self.kernel_, self.kernel_params_ = kernel.name, kernel.params
        self.gamma_, self.degree_, self.coef0_ = (
            kernel.gamma,
            kernel.degree,
            kernel.coef0,
        )
        self.landmark_indices_ = landmarks
        return self._map

    @cached_property
    def _map(self) -> KernelMap:
        settings = self.gamma_, self.degree_, self.coef0_, self.kernel_params_
        kernel = Kernel(self.X_, self.kernel_, *settings)
        return KernelMap(kernel, self.landmark_indices_)

    def _output_dims(self) -> int:
        """Resolve ``num_dims``, which with a kernel may exceed the columns of X."""
        n_rows, n_columns = self.X_.shape
        if self.num_dims is None:
            precomputed = self.kernel == "precomputed"
            return max(
                min(n_columns, _PRECOMPUTED_DIMS) if precomputed else n_columns, 2
            )
        if self.num_dims >= 1:
            return min(int(self.num_dims), max(n_rows, n_columns))
        return super()._output_dims()

    @property
    def _pairwise(self) -> bool:
        """Pydml's own reads the fitted kernel, and so fails before a fit."""
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._pairwise
        tags.input_tags.positive_only = self.kernel in ("chi2", "additive_chi2")
        return tags
