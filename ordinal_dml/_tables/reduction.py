"""Reduce wide, sparse features, such as word counts, to a few dense ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.utils.extmath import randomized_svd

from .._utils.records import stored_as
from .._utils.threads import check_cancelled
from .._utils.typing import Array

# Sparse features up to this many are simply made dense.
MOST_DENSE_COLUMNS = 300
# More components tell texts apart better, and slow all that follows.
_N_COMPONENTS = 50
# Relative to a row's mean squared length, which is 1 for TF-IDF.
_PENALTIES = (0.3, 1.0, 3.0, 10.0)
_N_FOLDS = 8


@stored_as("reduction")
@dataclass(frozen=True)
class Reduction:
    """A ridge score of the target, followed by the leading singular vectors.

    Those alone would lose the rare words, which together say most about a label.
    """

    projection: Array
    offsets: Array

    def of(self, X: Any) -> Array:
        """Return the dense features of new rows."""
        return X @ self.projection + self.offsets


def fit_reduction(
    X: Any, target: Array, weights: Array, rng: np.random.Generator
) -> tuple[Reduction, Array]:
    """Return the reduction, and the training rows' features.

    Their score is out of fold, or it would seem far better than it is on new rows.
    """
    present = np.flatnonzero(weights)
    n_components = min(_N_COMPONENTS, len(present))
    seed = int(rng.integers(2**31))
    axes = randomized_svd(X[present], n_components, random_state=seed)[2].T
    components = X @ axes
    unit = X[present].power(2).sum() / len(present) or 1.0

    def ridge(penalty: float, rows: Array) -> Ridge:
        check_cancelled()
        model = Ridge(penalty * unit, solver="sparse_cg")
        return model.fit(X[rows], target[rows], weights[rows])

    def out_of_fold(penalty: float) -> Array:
        scores = np.zeros(len(target))
        for fold in np.unique(folds):
            model = ridge(penalty, present[folds != fold])
            scores[present[folds == fold]] = model.predict(X[present[folds == fold]])
        return scores

    folds = rng.permutation(len(present)) % _N_FOLDS
    trials = {penalty: out_of_fold(penalty) for penalty in _PENALTIES}
    penalty = min(trials, key=lambda each: weights @ (trials[each] - target) ** 2)
    model = ridge(penalty, present)
    scores = np.where(weights > 0, trials[penalty], model.predict(X))
    # The score spreads as far as all the components together.
    factor = np.sqrt(
        components[present].var(axis=0).sum() / (scores[present].var() or 1.0)
    )
    reduction = Reduction(
        np.column_stack([factor * model.coef_, axes]),
        np.r_[factor * model.intercept_, np.zeros(axes.shape[1])],
    )
    return reduction, np.column_stack([factor * scores, components])
