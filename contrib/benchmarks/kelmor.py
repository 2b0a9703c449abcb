"""KELMOR (Shi et al., 2019), a baseline that no package offers."""

from typing import Self

import numpy as np
from scipy.linalg import solve
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import pairwise_distances_argmin
from sklearn.metrics.pairwise import rbf_kernel


class KELMOR(ClassifierMixin, BaseEstimator):
    """RBF kernel ridge regression onto the codes (q - j)², decoded in L1."""

    def __init__(self, C: float = 10.0, gamma: float | None = None):
        self.C = C
        self.gamma = gamma

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Solve (K + I / C) B = codes; by default gamma is scikit-learn's "scale"."""
        self.classes_, ranks = np.unique(y, return_inverse=True)
        places = np.arange(len(self.classes_), dtype=float)
        self.codes_ = (places[:, np.newaxis] - places) ** 2
        self.X_, self.gamma_ = X, self.gamma or 1 / (X.shape[1] * X.var())
        K = rbf_kernel(X, gamma=self.gamma_)
        K.flat[:: len(K) + 1] += 1 / self.C
        self.weights_ = solve(K.T, self.codes_[ranks], assume_a="pos", overwrite_a=True)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the class whose code is nearest to the regression's output."""
        outputs = rbf_kernel(X, self.X_, gamma=self.gamma_) @ self.weights_
        return self.classes_[
            pairwise_distances_argmin(outputs, self.codes_, metric="l1")
        ]
