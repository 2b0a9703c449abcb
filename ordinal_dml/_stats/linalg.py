"""Small pieces of sampling and linear algebra that several learners share."""

import numpy as np

from .._utils.memory import require_memory
from .._utils.typing import Array
from .axes import covariance, principal_axes


def importance_rotation(Z: Array, ranks: Array) -> Array:
    """Return the rotation that sorts columns by variance, each rising with rank."""
    axes = principal_axes(covariance(Z))
    trend = axes @ ((ranks - ranks.mean()) @ (Z - Z[0]))
    return axes * np.where(trend < 0, -1.0, 1.0)[:, np.newaxis]


def require_square_matrices(width: int, how_many: int) -> None:
    """Refuse data so wide that matrices over its columns cannot fit."""
    require_memory(
        how_many * float(width) ** 2,
        f"A metric on {width:,} features",
        "Reduce the features first, for instance with PCA.",
    )


def require_map(n_dims: int, width: int) -> None:
    """Refuse a map that cannot fit, with the copies that a fit makes of it."""
    require_memory(
        3.0 * n_dims * width, f"A map of {n_dims:,} x {width:,}", "Lower num_dims."
    )
