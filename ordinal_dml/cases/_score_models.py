"""The score models, which give a sample one score on the scale of the class scores."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from sklearn.utils import column_or_1d
from sklearn.utils.validation import assert_all_finite

from .._regression.laplace import KernelScore
from .._stats.curves import Curves
from .._storage.packing import stored_as
from .._utils.typing import Array
from ..neighbors._cases import CaseBase
from ..neighbors._votes import Queries


@stored_as("surface")
@dataclass(frozen=True)
class Interaction:
    """A height for each cell of an even grid between two corners."""

    features: Array
    corners: Array
    heights: Array

    def predict(self, X: Array) -> Array:
        """Return the heights; beyond the grid, those of its edge."""
        bins = grid_cells(X[:, self.features], self.corners, len(self.heights))
        return self.heights[bins[0], bins[1]]


def grid_cells(X: Array, corners: Array, count: int) -> Array:
    places = (X - corners[0]) * (count / (corners[1] - corners[0]))
    return np.ascontiguousarray(places.clip(0, count - 1).astype(np.intp).T)


@stored_as("products")
@dataclass(frozen=True)
class Products:
    """An additive score of the features, followed by products of pairs of them.

    Each factor runs from 0 to 1 as its feature goes from ``zeros`` to ``ones``.
    """

    pairs: Array
    zeros: Array
    ones: Array
    curves: Curves

    def extended(self, X: Array) -> Array:
        """Append the products to the features."""
        factors = ((X[:, self.pairs] - self.zeros) / (self.ones - self.zeros)).clip(
            0, 1
        )
        return np.hstack([X, factors.prod(axis=2)])

    def predict(self, X: Array) -> Array:
        """Return the score."""
        return self.curves.predict(self.extended(X))


@stored_as("smooth guide")
@dataclass(frozen=True)
class MeanKernelScore:
    """A weighted mean of kernel scores."""

    parts: list[KernelScore]
    shares: Array

    @property
    def features(self) -> Array:
        """Marks the features that it reads."""
        maps = [part.kernel.projection for part in self.parts]
        return np.abs(np.column_stack(maps)).sum(axis=1) > 0

    def predict(self, X: Array) -> Array:
        """Return the score."""
        return self.shares @ np.array([part.predict(X) for part in self.parts])


def scores_of(regressor: Any, X: Array) -> Array:
    """Predict by a regressor, whose output must be one finite number a row."""
    scores = np.asarray(regressor.predict(X), dtype=np.float64)
    if scores.ndim != 1 or not np.isfinite(scores).all():  # those checks are slow
        scores = column_or_1d(scores)
        assert_all_finite(scores, input_name="the guide's output")
    return scores


class ScoreModel(Protocol):
    """The one interface before every kind of score."""

    @property
    def curves(self) -> Curves | None:
        """The part of the score that is a sum of one curve a number, if it has one."""

    def joint_features(self, n_features: int) -> Array:
        """Mark the numbers that the score reads beside those curves."""

    def scores(self, queries: Queries, base: CaseBase) -> Array:
        """Return the scores; a training row's comes from a fit without its group."""


@stored_as("vote guide")
@dataclass(frozen=True)
class VoteScore:
    """Stands in where ``guide`` is None: the mean class score of the cases."""

    curves = None

    def joint_features(self, n_features: int) -> Array:
        return np.ones(n_features, dtype=bool)

    def scores(self, queries: Queries, base: CaseBase) -> Array:
        scores = base.cases.tally(base.votes(queries)) @ base.cases.class_scores
        # Many rows tie in this score. Unrounded, the last bit would decide their order,
        # and so which of them a Shapley value starts from.
        return scores.round(12)


@stored_as("linked guide")
@dataclass(frozen=True)
class JointScore:
    """The curves, if any, plus shares of other scores, plus an intercept.

    Those are the kernel score, an interaction and products, or a user's regressor.
    """

    curves: Curves | None
    regressors: list[Any]
    shares: Array
    intercept: float
    left_out: Array

    def joint_features(self, n_features: int) -> Array:
        marks = np.zeros(n_features, dtype=bool)
        for part in self.regressors:
            is_known = isinstance(part, MeanKernelScore | Interaction)
            marks[part.features if is_known else slice(None)] = True
        return marks

    def scores(self, queries: Queries, base: CaseBase) -> Array:
        if queries.own_rows is not None:
            return self.left_out[queries.own_rows]
        return self.predict(queries.X)

    def predict(self, X: Array) -> Array:
        """Return the full fit's scores."""
        scores = np.full(len(X), self.intercept)
        if self.curves is not None:
            scores += self.curves.predict(X)
        for regressor, share in zip(self.regressors, self.shares, strict=True):
            scores += share * scores_of(regressor, X)
        return scores
