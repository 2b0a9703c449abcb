"""Neighbourhood sizes: checked as given, or derived from one common radius."""

import numpy as np

from .._neighbors.index import NeighborIndex
from .._utils.typing import Array, Data
from .._utils.warn import warn_caller

MEDIAN_SIZE = 20
# Chains grow so fast with the size that denser rows would drown out all the others.
_LARGEST_SIZE = 60


def checked_sizes(sizes: Data, n_samples: int) -> Array:
    """Return one positive size per sample, none above the number of samples."""
    values = np.asarray(sizes)
    if values.ndim and values.shape != (n_samples,):
        raise ValueError(
            f"neighborhood_size must have one entry per sample, {n_samples}; "
            f"got shape {values.shape}."
        )
    if (
        values.dtype.kind not in "iuf"
        or not ((values >= 1) & (np.floor(values) == values)).all()
    ):
        raise ValueError(f"neighborhood_size must hold integers >= 1; got {sizes!r}.")
    return np.full(n_samples, np.minimum(values, float(n_samples)), dtype=np.int32)


def per_sample_sizes(sizes: Data, n_samples: int, chain_size: int) -> Array:
    """Check the third argument of ``fit``, where other estimators take weights."""
    hint = (
        "The third argument of fit is neighborhood_size; if these are weights, pass "
        "them as sample_weight=."
    )
    try:
        checked = checked_sizes(sizes, n_samples)
        check_room_for_chains(checked, chain_size)
    except ValueError as error:
        raise ValueError(f"{error} {hint}") from None
    if (
        np.median(checked) < min(chain_size, n_samples)
        or checked.min() == 1 < chain_size
    ):
        warn_caller(
            f"Some neighbourhoods are too small for a chain. {hint}", UserWarning
        )
    return checked


def check_room_for_chains(sizes: Array, chain_size: int) -> None:
    """Refuse neighbourhoods that are all too small to hold a chain."""
    if sizes.max() < min(chain_size, len(sizes)):
        raise ValueError(
            f"chain_size={chain_size} exceeds neighborhood_size={sizes.max()}, "
            "so no chain can exist."
        )


def radius_sizes(X: Array, chain_size: int, n_threads: int) -> Array:
    """Count the rows within the radius that holds 20 around the median row."""
    largest = max(_LARGEST_SIZE, chain_size)
    index = NeighborIndex(X, np.zeros(len(X), dtype=np.intp))
    distances = index.query(X, largest, n_threads)[0]
    radius = np.median(distances[:, min(MEDIAN_SIZE, len(X)) - 1])
    return (distances <= radius * (1 + 1e-9)).sum(axis=1).clip(chain_size, largest)
