"""
Kernel Minimum Class Variance Support Vector Ordinal Regression (KMCVSVOR)

"""

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .dml_algorithm import KernelDML_Algorithm
from .mcvsvor import MCVSVOR
from .svor import Model, standardise
from .svor_kernel import Gram, kernel_map, solve_kernel

# The directions other than the score weigh little, so a few samples can span them.
LANDMARKS = 128


class KMCVSVOR(MCVSVOR, KernelDML_Algorithm, auto_wrap_output_keys=None):
    """
    The kernelized version of MCVSVOR.

    Parameters
    ----------
    C, shrinkage, rho, constraints, num_dims, max_iter

        As in :class:`~dml.mcvsvor.MCVSVOR`.

    residual_weight : float, default=0.1

        The weight of the directions other than the score in the learned distance.

    tol : float, default=1e-3

        The relative duality gap, and the violation of a margin, at which it stops.

    kernel : string or callable, default="auto"

        A positive semidefinite kernel of scikit-learn's, or "precomputed". "auto" is
        "rbf", on standardized features unless `gamma` or `rho` is given.

    gamma, degree, coef0, kernel_params

        The kernel's arguments, as in the other kernel algorithms.

    cache_size : float, default=2048

        The most memory that rows of the kernel matrix may take, in MB.
    """

    def __init__(
        self,
        C=0.3,
        *,
        shrinkage=0.5,
        rho=None,
        constraints="auto",
        num_dims=None,
        residual_weight=0.1,
        tol=1e-3,
        max_iter=None,
        kernel="auto",
        gamma=None,
        degree=3,
        coef0=1,
        kernel_params=None,
        cache_size=2048,
    ):
        super().__init__(
            C,
            shrinkage=shrinkage,
            rho=rho,
            constraints=constraints,
            num_dims=num_dims,
            residual_weight=residual_weight,
            tol=tol,
            max_iter=max_iter,
        )
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.cache_size = cache_size

    def transformer(self):
        """
        Obtains the learned projection.

        Returns
        -------
        A : (d' x N) matrix, which acts on the kernel against the N training samples.
        """
        check_is_fitted(self)
        return self.L_

    def fit(self, X, y):
        """
        Fit the model from the data in X and the labels in y.

        Parameters
        ----------
        X : array-like, shape (N x d)
            Training vector, with N samples and d features.

        y : array-like, shape (N)
            Labels vector: numbers, or an ordered Categorical.

        Returns
        -------
        self : object
            Returns the instance itself.
        """
        rows, classes = self._sort_by_class(X, y)
        n, back = len(rows), np.argsort(rows)
        self.kernel_ = "rbf" if self.kernel == "auto" else self.kernel
        self.gamma_, self.degree_ = self.gamma, self.degree
        self.coef0_, self.kernel_params_ = self.coef0, self.kernel_params
        is_scaled = self.kernel == "auto" and self.gamma is None and self.rho is None
        self.factors_ = standardise(self.X_).factors if is_scaled else 1.0

        def kernel(first, second=slice(None)):
            if self.kernel == "precomputed":
                return self.X_[np.ix_(rows[first], rows[second])]
            return self._get_kernel(self.X_[rows[first]], self.X_[rows[second]])

        def fit(classes, settings):
            size = self.cache_size * 2**20
            gram = Gram(kernel, lambda some: kernel(some, some), n, size)
            solution = solve_kernel(gram, classes, settings)

            count = min(max(LANDMARKS, 2 * settings.n_dims), n)
            landmarks = np.linspace(0, n - 1, count).round().astype(int)
            values = kernel(slice(None), landmarks)
            scales, axes = np.linalg.eigh(values[landmarks])
            kept = scales > 1e-10 * scales[-1]
            basis = axes[:, kept] / np.sqrt(scales[kept])
            L = kernel_map(solution, values, basis, landmarks, classes, settings)
            return Model(
                solution.coefficients[back], L[:, back], solution, solution.cost
            )

        self.dual_coef_, self.L_ = self._solve(fit, classes, self._settings(n))
        return self

    @property
    def _pairwise(self):
        return self.kernel == "precomputed"

    def _get_kernel(self, X, Y=None):
        Y = None if Y is None else Y * self.factors_
        return super()._get_kernel(X * self.factors_, Y)

    def _scores(self, X):
        return self._get_kernel(X, self.X_).dot(self.dual_coef_)
