"""Reduce wide, sparse features, such as word counts, to a few dense ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.utils.extmath import randomized_svd

from .._storage.packing import stored_as
from .._utils.blocks import check_cancelled
from .._utils.typing import Array
from ._target import Target

# Sparse features up to this many are simply made dense.
MOST_DENSE_COLUMNS = 300
# More components tell texts apart better, and slow all that follows.
_N_COMPONENTS = 50
# Relative to a row's mean squared length, which is 1 for TF-IDF.
_PENALTIES = (10.0, 3.0, 1.0, 0.3)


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


def leading_axes(X: Any, count: int, seed: int) -> Array:
    """Return right singular vectors, in columns."""
    return randomized_svd(X, min(count, *X.shape), random_state=seed)[2].T


def ridge_score(X: Any, target: Target, rows: Array) -> tuple[Array, float, Array]:
    """Fit to these rows; return the coefficients, the intercept and all rows' scores.

    The scores are out of fold, or they would seem far better than on new rows.
    """
    assert target.scores is not None
    truth, weights, folds = target.scores, target.weights, target.folds(rows)
    unit = X[rows].power(2).sum() / len(rows) or 1.0

    def ridge(penalty: float, rows: Array) -> Ridge:
        check_cancelled()
        model = Ridge(penalty * unit, solver="sparse_cg")
        return model.fit(X[rows], truth[rows], weights[rows])

    least, held_out = np.inf, np.zeros(len(truth))
    for penalty in _PENALTIES:
        scores = np.zeros(len(truth))
        for train, test in folds:
            scores[test] = ridge(penalty, train).predict(X[test])
        if (error := float(weights[rows] @ (scores - truth)[rows] ** 2)) >= least:
            break
        least, best, held_out = error, penalty, scores
    model = ridge(best, rows)
    scores = np.where(weights > 0, held_out, model.predict(X))
    return model.coef_, float(model.intercept_), scores


def fit_reduction(
    X: Any, target: Target, rng: np.random.Generator
) -> tuple[Reduction, Array]:
    """Return the reduction, and the training rows' features."""
    weighted = np.flatnonzero(target.weights)
    axes = leading_axes(X[weighted], _N_COMPONENTS, int(rng.integers(2**31)))
    components = X @ axes
    coefficients, intercept, scores = ridge_score(X, target, weighted)
    # The score spreads as far as all the components together.
    factor = np.sqrt(
        components[weighted].var(axis=0).sum() / (scores[weighted].var() or 1.0)
    )
    reduction = Reduction(
        np.column_stack([factor * coefficients, axes]),
        np.r_[factor * intercept, np.zeros(axes.shape[1])],
    )
    return reduction, np.column_stack([factor * scores, components])
