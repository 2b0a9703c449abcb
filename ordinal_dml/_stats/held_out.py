"""How a penalised fit's scores would move if each row's group were left out."""

from dataclasses import dataclass

import numpy as np

from .._utils.blocks import row_blocks
from .._utils.typing import Array
from .ridge import RidgePath

_BLOCK_VALUES = 2**20
# Keeps a row that alone decides its own score from dividing by zero.
_LEAST_RESIDUAL_SHARE = 1e-9


def held_out_shifts(
    whitened: Array, gradients: Array, hessians: Array, groups: Array | None
) -> Array:
    """Take one Newton step from the full fit; for squared error it is exact.

    ``whitened`` are the features in a basis in which the objective's Hessian is the
    identity. ``gradients`` and ``hessians`` are each row's loss's derivatives in its
    score.
    """
    if groups is None:
        spreads = np.einsum("ij,ij->i", whitened, whitened)
        return (
            gradients
            * spreads
            / np.maximum(1 - hessians * spreads, _LEAST_RESIDUAL_SHARE)
        )
    shifts, width = np.empty(len(gradients)), whitened.shape[1]
    sizes = np.bincount(groups)[groups]
    by_size = np.lexsort((groups, sizes))
    for size in np.unique(sizes):
        members = by_size[sizes[by_size] == size].reshape(-1, size)
        for block in row_blocks(len(members), _BLOCK_VALUES / (size * width)):
            rows = members[block]
            A, g, h = whitened[rows], gradients[rows, None], hessians[rows, None]
            # The same system has two forms, of which this solves the smaller.
            if size <= width:
                V = A @ A.mT
                moved = np.linalg.solve(_identity(size) - V * h.mT, V @ g)
            else:
                moved = A @ np.linalg.solve(_identity(width) - A.mT @ (h * A), A.mT @ g)
            shifts[rows] = moved[..., 0]
    return shifts


def _identity(size: int) -> Array:
    return np.eye(size) * (1 + _LEAST_RESIDUAL_SHARE)


def spread_shifts(shifts: Array, groups: Array, rows: Array) -> Array:
    """Give every row the mean shift of those of its group that a fit had, if any."""
    counts = np.bincount(groups[rows], minlength=groups.max() + 1)
    return (np.bincount(groups[rows], shifts, len(counts)) / counts.clip(1))[groups]


def best_penalty_for_groups(path: RidgePath, groups: Array) -> tuple[int, Array]:
    """Return the ridge penalty of least held-out error, and its residuals."""
    lowest = path.best_for_rows()[0]  # rows of one group predict each other
    ones, scores = np.ones(len(path.X)), np.empty((len(path.X), len(path.inverse) + 1))
    scores[:, 0] = path.intercept
    for rows in row_blocks(len(scores), _BLOCK_VALUES / scores.shape[1]):
        scores[rows, 1:] = path.X[rows] @ path.axes
    best, least, whitened = (lowest, ones), np.inf, np.empty_like(scores)
    for place in range(lowest, path.inverse.shape[1]):
        np.multiply(scores, np.sqrt(np.r_[1, path.inverse[:, place]]), out=whitened)
        residuals = path.residuals(place)
        residuals += held_out_shifts(whitened, residuals, ones, groups)
        if (error := float(residuals @ residuals)) < least:
            best, least = (place, residuals), error
        elif place > best[0] + 1:
            break
    return best


@dataclass(frozen=True)
class HoldOut:
    """What is left out when a ridge regression predicts a row.

    Attributes
    ----------
    groups : ndarray or None
        The groups that are left out whole. None leaves out one row at a time.
    shares : ndarray or None
        Without groups, the share of a row's weight that is left out. It is below 1
        where the row counts several separate cases. None is all of it.
    """

    groups: Array | None = None
    shares: Array | None = None

    def of_rows(self, rows: Array | slice) -> "HoldOut":
        """Return the rule for some of the rows."""
        return HoldOut(
            *(v if v is None else v[rows] for v in (self.groups, self.shares))
        )

    def mean_shifts(self, values: Array, weights: Array) -> Array:
        """Return how far the weighted mean of the values moves without each row."""
        absent = weights if self.shares is None else weights * self.shares
        pulls = absent * (np.average(values, weights=weights) - values)
        if (groups := self.groups) is not None:
            absent, pulls = (np.bincount(groups, v)[groups] for v in (absent, pulls))
        rest = weights.sum() - absent
        return pulls / np.where(rest > _LEAST_RESIDUAL_SHARE * absent, rest, np.inf)

    def residuals(self, path: RidgePath, place: int) -> Array:
        """Return the held-out residuals under one penalty."""
        whitened = np.c_[
            path.intercept, path.X @ path.axes * np.sqrt(path.inverse[:, place])
        ]
        residuals, parts = path.residuals(place), np.ones(len(whitened))
        if self.shares is not None:
            parts = self.shares
        return residuals + held_out_shifts(
            whitened, parts * residuals, parts, self.groups
        )

    def best_penalty(self, path: RidgePath) -> tuple[int, Array]:
        """Return the ridge penalty of least held-out error, and its residuals."""
        if self.groups is None:
            return path.best_for_rows(self.shares)
        return best_penalty_for_groups(path, self.groups)


ONE_ROW = HoldOut()
