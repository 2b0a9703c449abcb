"""The Euclidean distance, with which a learned distance is compared."""

from dataclasses import dataclass

import numpy as np

from .._data.training import TrainingSet
from .._kernels.mapping import KernelMap
from .._stats.sampling import subsample_rows
from .._stats.scaling import standardise
from .._utils.blocks import row_blocks
from .._utils.typing import Array
from .problem import Sample
from .run import Run
from .settings import ChainSettings
from .sizes import MEDIAN_SIZE, checked_sizes, radius_sizes

_BLOCK_VALUES = 2**20
# More landmarks follow a precomputed kernel more closely, and cost their cube.
_MOST_LANDMARKS = 1000


@dataclass(frozen=True)
class PlainDistance:
    """The distance between columns that are multiplied by ``factors``, if any.

    A precomputed kernel has no columns, so its own distance is taken.
    """

    factors: Array | None = None
    precomputed: KernelMap | None = None

    def points(self, X: Array) -> Array:
        """Return the rows as points between which this distance is the Euclidean."""
        if self.precomputed is not None:
            return self.precomputed.values(X, self.precomputed.nystrom_basis())
        if self.factors is None:
            return X
        points = np.empty_like(X)
        for rows in row_blocks(len(X), _BLOCK_VALUES / X.shape[1]):
            points[rows] = (X[rows] - X[0]) * self.factors
        return points


def plain_distance(
    training: TrainingSet,
    sample: Sample,
    scaled: bool,
    mapping: KernelMap | None = None,
) -> PlainDistance:
    """Return the distance between standardised columns, or between the given ones."""
    if scaled:
        return PlainDistance(
            standardise(training.X[sample.rows], sample.weights).factors
        )
    if mapping is None or mapping.kernel.name != "precomputed":
        return PlainDistance()
    some = subsample_rows(len(mapping.landmarks), _MOST_LANDMARKS)
    return PlainDistance(precomputed=KernelMap(mapping.kernel, mapping.landmarks[some]))


def neighborhood_sizes(
    training: TrainingSet,
    sample: Sample,
    plain: PlainDistance,
    settings: ChainSettings,
    run: Run,
) -> Array:
    """Return each row's neighbourhood size: as given, or within one plain radius."""
    sizes = settings.sizes
    if sizes is None:
        sizes = checked_sizes(MEDIAN_SIZE, len(training))
        points = plain.points(training.X[sample.rows])
        sizes[sample.rows] = radius_sizes(
            points, settings.chain_size, run.team.n_threads
        )
    return np.minimum(sizes, len(training.weighted_rows))
