"""How a penalised fit's scores would move if each row's group were left out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._utils.blocks import row_blocks
from .._utils.threads import spread
from .._utils.typing import Array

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


def left_out_everywhere(
    predict: Callable[[Array], Array],
    X: Array,
    groups: Array | None,
    rows: Array,
    left_out: Array,
) -> Array:
    """Extend the left-out scores of the rows that a model was fitted on to all of X.

    Any other row moves as far as those of its group did.
    """
    scores, is_asked = np.zeros(len(X)), np.ones(len(X), dtype=bool)
    is_asked[rows] = groups is not None and len(rows) < len(X)
    asked = np.flatnonzero(is_asked)
    blocks = [asked[b] for b in row_blocks(len(asked), _BLOCK_VALUES / X.shape[1])]
    scores[asked] = np.hstack([[], *spread(lambda block: predict(X[block]), blocks)])
    if groups is not None:
        counts = np.bincount(groups[rows], minlength=groups.max() + 1)
        shifts = np.bincount(groups[rows], left_out - scores[rows], len(counts))
        scores += (shifts / counts.clip(1))[groups]
    scores[rows] = left_out
    return scores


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

    def mean_shifts(self, values: Array, weights: Array) -> Array:
        """Return how far the weighted mean of the values moves without each row."""
        absent = weights if self.shares is None else weights * self.shares
        pulls = absent * (np.average(values, weights=weights) - values)
        if (groups := self.groups) is not None:
            absent, pulls = (np.bincount(groups, v)[groups] for v in (absent, pulls))
        rest = weights.sum() - absent
        return pulls / np.where(rest > _LEAST_RESIDUAL_SHARE * absent, rest, np.inf)


ONE_ROW = HoldOut()
