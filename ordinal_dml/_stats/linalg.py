"""Small pieces of sampling and linear algebra that several learners share."""

import numpy as np
from sklearn.utils import check_random_state

from .._utils.memory import require_memory
from .._utils.typing import Array, Seed
from .axes import covariance, principal_axes


def seeded_generator(random_state: Seed) -> np.random.Generator:
    """Derive a Generator from scikit-learn's kind of seed."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        random_state = check_random_state(random_state).randint(2**31 - 1)
    return np.random.default_rng(random_state)


def stratified_rows(codes: Array, share: float, rng: np.random.Generator) -> Array:
    """Draw this share of each class, and at least one row of it."""
    shuffled = rng.permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    sizes = np.bincount(codes)
    places = np.arange(len(codes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    quotas = np.maximum(np.round(share * sizes), 1)
    return np.sort(by_class[places < np.repeat(quotas, sizes)])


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
