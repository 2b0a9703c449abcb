"""The rows among which chains are counted, and the sizes of their neighbourhoods."""

from dataclasses import dataclass

import numpy as np

from .._input.groups import rows_apart
from .._input.training import TrainingSet
from .._search.index import NeighborIndex
from .._stats.sampling import sample_rows
from .._utils.messages import warn_caller
from .._utils.typing import Array, Data

# More anchors steady each count, and cost time in proportion.
_AUTO_ANCHORS = 2000
# A search among more rows finds closer neighbours, and builds a larger tree per count.
_ROWS_PER_ANCHOR = 10
_LEAST_SEARCHED_ROWS = 20_000
# Of a typical weight. A higher share would discard rows that are still informative.
_LIGHT_SHARE = 0.05
_LEAST_KEPT_ROWS = 20
MEDIAN_SIZE = 20
# Chains grow so fast with the size that denser rows would drown out all the others.
_LARGEST_SIZE = 60


@dataclass(frozen=True)
class Sample:
    """Training rows, their weights, and the places of the anchors; None is all."""

    rows: Array
    weights: Array
    anchors: Array | None

    def fresh_anchors(self, rng: np.random.Generator) -> Array | None:
        """Draw as many anchors again, so that a search cannot fit one set of them."""
        if self.anchors is None:
            return None
        return sample_rows(len(self.rows), len(self.anchors), rng)


def draw_samples(
    training: TrainingSet, max_anchors: int | str | None, rng: np.random.Generator
) -> tuple[Sample, Sample]:
    """Return the sample to search on, and the one by which the result is judged.

    Of a group the first has few rows, so that a search gains nothing by finding the
    groups. Where all rows are anchors, neither the seed nor their order matters.
    """
    n_anchors = _AUTO_ANCHORS if isinstance(max_anchors, str) else max_anchors
    whole, weights = training.weighted_rows, training.relative_weights
    rows, codes, thinning = whole, training.labels.codes, rng
    if n_anchors is None or len(rows) <= n_anchors:
        rows, thinning = training.in_order(rows), np.random.default_rng(0)
    rows = rows[np.isin(rows, rows_apart(training.groups, codes, rows, thinning))]
    least = _LIGHT_SHARE * (weights[rows] @ weights[rows]) / weights[rows].sum()
    if weights[rows].min() < least:
        # A neighbour breaks chains whatever it weighs. So light rows are thinned out,
        # and those that stay weigh more.
        kept = thinning.random(len(rows)) * least < weights[rows]
        kept[np.argsort(-weights[rows], kind="stable")[:_LEAST_KEPT_ROWS]] = True
        rows = rows[kept]
    anchors = None
    if n_anchors is not None and len(rows) > n_anchors:
        n_searched = max(_ROWS_PER_ANCHOR * n_anchors, _LEAST_SEARCHED_ROWS)
        rows = rows[sample_rows(len(rows), n_searched, rng)]
        anchors = sample_rows(len(rows), n_anchors, rng)
    searched = Sample(rows, np.maximum(weights[rows], least), anchors)
    if len(rows) == len(whole) or weights[whole].min() < least:
        return searched, searched
    if anchors is not None:
        anchors = np.searchsorted(whole, rows[anchors])
    return searched, Sample(whole, weights[whole], anchors)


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


def radius_sizes(X: Array, chain_size: int) -> Array:
    """Count the rows within the radius that holds 20 around the median row."""
    largest = max(_LARGEST_SIZE, chain_size)
    index = NeighborIndex(X, np.zeros(len(X), dtype=np.intp))
    distances = index.query(X, largest)[0]
    radius = np.median(distances[:, min(MEDIAN_SIZE, len(X)) - 1])
    return (distances <= radius * (1 + 1e-9)).sum(axis=1).clip(chain_size, largest)
