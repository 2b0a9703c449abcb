"""The untuned contenders of the CMOML paper's protocol, by the names in the results."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from kelmor import KELMOR
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from skordinal.classifiers import REDSVM, SVOR

import ordinal_dml as od

NCA_ROWS = 3000


class Rounded(BaseEstimator):
    """A regressor on the ranks, whose output is rounded to one."""

    def __init__(self, regressor: Any):
        self.regressor = regressor

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Fit a copy of the regressor."""
        self.regressor_, self.range_ = (
            clone(self.regressor).fit(X, y),
            (y.min(), y.max()),
        )
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the nearest rank."""
        return self.regressor_.predict(X).round().clip(*self.range_).astype(int)


class SampledNCA(NeighborhoodComponentsAnalysis):
    """scikit-learn's NCA on at most 3,000 rows, since it holds N x N matrices."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Fit on a random sample of the rows."""
        rows = np.random.default_rng(0).permutation(len(X))[:NCA_ROWS]
        return super().fit(X[rows], y[rows])


def _knn(learner: type, **settings: Any) -> Callable[[int], Any]:
    return lambda seed: od.OrdinalKNN(7, learner(random_state=seed, **settings))


def _ensemble_of(learner: Any) -> Callable[[int], Any]:
    return lambda seed: od.OrdinalMetricEnsemble(6, learner, random_state=seed)


_SQUARE = {"kernel": "poly", "degree": 2, "coef0": 0}
_SVM = {"C": 10, "kernel": "rbf", "gamma": "scale"}

METHODS: dict[str, Callable[[int], Any]] = {
    "euclidean": lambda seed: od.OrdinalKNN(7),
    "random_forest": lambda seed: Rounded(
        RandomForestRegressor(min_samples_leaf=2, max_features=0.5, random_state=seed)
    ),
    "boosting_regressor": lambda seed: Rounded(
        HistGradientBoostingRegressor(random_state=seed)
    ),
    "boosting_classifier": lambda seed: HistGradientBoostingClassifier(
        random_state=seed
    ),
    "svorex": lambda seed: SVOR(constraints="explicit", **_SVM),
    "redsvm": lambda seed: REDSVM(**_SVM),
    "kelmor": lambda seed: KELMOR(),
    "nca": _knn(SampledNCA),
    "cmoml_de": _knn(od.CMOML, solver="de"),
    "cmoml": _knn(od.CMOML),
    "cmoml_3d": _knn(od.CMOML, num_dims=3),
    "cmoml_2d": _knn(od.CMOML, num_dims=2),
    "kcmoml": _knn(od.KCMOML),
    "kcmoml_poly2": _knn(od.KCMOML, **_SQUARE),
    "ensemble": lambda seed: od.OrdinalMetricEnsemble(random_state=seed),
    "ensemble_linear": _ensemble_of(od.CMOML(max_iter=0)),
    "ensemble_linear_climbed": _ensemble_of(od.CMOML()),
    "mcvsvor": lambda seed: od.MCVSVOR(),
    "kmcvsvor": lambda seed: od.KMCVSVOR(random_state=seed),
    "lodml": lambda seed: od.OrdinalKNN(7, od.LODML()),
    "kodml": _knn(od.KODML),
    "kodml_poly2": _knn(od.KODML, **_SQUARE),
}
