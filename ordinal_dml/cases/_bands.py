"""The standard errors of the columns' effects, computed when they are asked for.

The score is taken as a sum of one curve a number, under a weak prior. The scatter of
the rows' own gradients gives the noise, so that weights and groups are allowed for.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from .._data.groups import sample_groups
from .._stats.link import Link
from .._utils.typing import Array
from ._model import CaseModel
from ._scores.joint import JointScore
from ._scores.ramps import Ramps, place_ramps

# The precision of the prior on the curves. More narrows the bands, and makes them miss
# sharp bends.
_PRIOR = 1.0
# More rows would change the errors little once those are scaled to the full number.
_MOST_ROWS = 10_000


@dataclass(frozen=True)
class Bands:
    """Knows the covariance of the curves of a model whose score has a link."""

    model: CaseModel
    score: JointScore
    link: Link

    def errors(self, X: Array, weights: Array) -> Array:
        """Return the error, in log odds, of an effect that is centred over these rows.

        The encoded rows X differ in one column only.
        """
        ramps, root = self._covariance_root
        design = _design(ramps, X)
        design -= np.average(design, axis=0, weights=weights)
        return np.linalg.norm(design @ root, axis=1)

    @cached_property
    def _covariance_root(self) -> tuple[list[Ramps], Array]:
        cases, rng = self.model.base.cases, np.random.default_rng(0)
        rows = sample_groups(cases.groups, cases.weighted_rows, _MOST_ROWS, rng)
        X, weights = cases.X[rows], cases.weights_of(rows)
        ramps = place_ramps(X, self.model.input.units(X))
        gradients, hessians = self.link.derivatives(
            self.score.left_out[rows], cases.codes[rows]
        )
        design, hessians = _design(ramps, X), weights * hessians
        design -= hessians @ design / (hessians.sum() or 1.0)
        pulls = design * (weights * gradients)[:, np.newaxis]
        if cases.groups is not None:
            places = cases.groups[rows], np.arange(len(rows))
            pulls = csr_array((np.ones(len(rows)), places)) @ pulls
        growth, prior = (
            len(cases.weighted_rows) / len(rows),
            _PRIOR * np.eye(design.shape[1]),
        )
        curvature = growth * (design.T * hessians) @ design + prior
        noise = np.linalg.cholesky(growth * pulls.T @ pulls + prior)
        return ramps, np.linalg.solve(curvature, noise)


def _design(ramps: list[Ramps], X: Array) -> Array:
    return np.hstack([each.design(x) for each, x in zip(ramps, X.T, strict=True)])


def bands_of(model: CaseModel) -> Bands | None:
    """Return None for a model without a linked score, and so without log odds."""
    link, score = getattr(model.mixture, "link", None), model.score_model
    return Bands(model, score, link) if link and isinstance(score, JointScore) else None
