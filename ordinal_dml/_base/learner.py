"""Joins pydml's learner interface to scikit-learn's, once for all learners."""

from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils import TransformerTags
from sklearn.utils.validation import check_is_fitted

from .._data.features import with_names
from .._kernels.kernel import Kernel, choose_landmarks, default_gamma
from .._pydml.host import DML_Algorithm, KernelDML_Algorithm
from .._utils.linalg import output_dims
from .._utils.memory import require_memory
from .._utils.threads import single_threaded_blas
from .._utils.typing import Array, Data
from .estimator import OrdinalEstimator

_PRECOMPUTED_DIMS = 16


class _WrappedTransform(
    OrdinalEstimator, ClassNamePrefixFeaturesOutMixin, DML_Algorithm
):
    """Holds the ``transform`` that scikit-learn wraps for ``set_output``."""

    def transform(self, X: Data) -> Array:
        X = self._take_new_data(X)
        with single_threaded_blas():
            return self._embed(X, self.L_)


class _OptionalArgument:
    """Sits outside that wrapper, which would make ``X`` compulsory."""

    X_: Array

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
            X = with_names(self.X_, getattr(self, "feature_names_in_", None))
        return super().transform(X)  # type: ignore[misc]


class Learner(_OptionalArgument, _WrappedTransform):
    """Base of the learners. A fit stores ``L_``, ``n_iter_`` and ``metadata_``."""

    L_: Array
    metadata_: dict[str, float]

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
        return {"num_dims": len(self.L_), "num_iters": self.n_iter_, **self.metadata_}

    def _embed(self, X: Array, L: Array) -> Array:
        return X @ L.T

    def _output_dims(self) -> int:
        return output_dims(self.num_dims, self.X_)

    def _map_width(self) -> int:
        return self.X_.shape[1]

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

    landmark_indices_: Array

    def _fit_kernel(self, weights: Array | None = None) -> Kernel:
        """Store the kernel under the names that pydml's base reads."""
        n_rows, n_columns = self.X_.shape
        if self.kernel == "precomputed" and n_rows != n_columns:
            raise ValueError(
                f"A precomputed kernel must be square; got {n_rows} x {n_columns}."
            )
        self.kernel_, self.degree_, self.coef0_ = self.kernel, self.degree, self.coef0
        self.kernel_params_ = self.kernel_params
        self.gamma_ = self.gamma or default_gamma(self.kernel, self.X_, weights)
        return self._kernel()

    def _kernel(self) -> Kernel:
        return Kernel(
            self.X_,
            self.kernel_,
            self.gamma_,
            self.degree_,
            self.coef0_,
            self.kernel_params_,
        )

    def _choose_landmarks(
        self, candidates: Array, rng: np.random.Generator, exact_up_to: int, n_auto: int
    ) -> Array:
        self.landmark_indices_ = choose_landmarks(
            candidates, self.n_landmarks, rng, exact_up_to, n_auto
        )
        return self.landmark_indices_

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
        return output_dims(self.num_dims, self.X_)

    def _map_width(self) -> int:
        return len(self.X_)

    def _spread_over_rows(self, on_landmarks: Array) -> Array:
        """Widen a map on the landmarks' kernel columns to all training rows."""
        L = np.zeros((len(on_landmarks), len(self.X_)))
        L[:, self.landmark_indices_] = on_landmarks
        return L

    def _embed(self, X: Array, L: Array) -> Array:
        return self._kernel().apply(
            X, self.landmark_indices_, L[:, self.landmark_indices_].T
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.positive_only = self.kernel in ("chi2", "additive_chi2")
        return tags
