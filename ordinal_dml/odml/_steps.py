"""The steps that the fits of LODML and KODML share."""

from dataclasses import replace

import numpy as np
from scipy.linalg import orth

from .._input.training import TrainingSet
from .._stats.axes import row_span
from .._stats.linalg import importance_rotation, require_map
from .._stats.ridge import class_quantiles, fit_ridge
from .._stats.sampling import lexical_order, subsample_rows
from .._utils.typing import Array
from ._descent import Descent, Triplets, descend, find_neighbors
from ._settings import TripletSettings

# With alpha="auto", the metric has at most this many axes. Every step decomposes it, so
# more cost their cube, and gain little.
_AUTO_AXES = 64


def fixed_order(points: Array, training: TrainingSet, rows: Array) -> Array:
    """Sort these rows, so that no tie or rounding depends on their given order."""
    return lexical_order(
        points, training.relative_weights[rows], training.labels.ranks[rows]
    )


def find_triplets(
    points: Array, training: TrainingSet, rows: Array, settings: TripletSettings
) -> Triplets:
    """Find the targets and impostors of these rows, which lie at these points."""
    ranks, weights = training.labels.ranks[rows], training.relative_weights[rows]
    neighbors = find_neighbors(points, ranks, settings.k, settings.v)
    return Triplets(neighbors, ranks, weights)


def minimise_triplet_loss(
    features: Array, triplets: Triplets, settings: TripletSettings
) -> Descent:
    """Descend on the features, or within a smaller span if there are many."""
    require_map(settings.dims.count, features.shape[1])
    if settings.alpha is None:
        span = _informative_span(features, triplets.ranks, triplets.weights)
    else:
        span = row_span(features - features.mean(axis=0))
    result = descend(
        features if span is None else features @ span.T,
        triplets,
        settings.alpha,
        settings.eta0,
        settings.tol,
        settings.max_iter,
    )
    return result if span is None else replace(result, L=result.L @ span)


def on_principal_axes(L: Array, features: Array, ranks: Array) -> Array:
    """Turn a map so that its widest output comes first."""
    some = subsample_rows(len(ranks))
    return importance_rotation(features[some] @ L.T, ranks[some]) @ L


def _informative_span(features: Array, ranks: Array, weights: Array) -> Array | None:
    """Return a regression's direction and the widest axes; None for few features."""
    if features.shape[1] <= _AUTO_AXES:
        return None
    fit = fit_ridge(features.copy(), class_quantiles(ranks, weights)[ranks], weights)
    axes = np.c_[fit.coefficients, fit.axes[:, : _AUTO_AXES - 1]]
    if not axes.any():
        return None
    return orth(axes / np.linalg.norm(axes, axis=0).clip(1e-300)).T
