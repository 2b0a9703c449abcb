"""Add a little of the plain distance to a learned one.

A search settles only the strongest directions, and leaves the weak ones to chance. The
plain distance makes neighbours look alike, and stay the same from seed to seed.
"""

from dataclasses import replace

import numpy as np

from .._kernels.mapping import KernelMap
from .._stats.axes import with_rows
from .._stats.outliers import clip_outliers
from .._stats.ridge import principal_components
from .._utils.typing import Array
from .features import Features
from .plain import PlainDistance
from .problem import ChainProblem


def with_residual(
    problem: ChainProblem,
    features: Features,
    maps: list[Array],
    plain: PlainDistance,
    weight: float,
    n_dims: int,
) -> tuple[Features, list[Array]]:
    """Return maps whose squared distance is learned / s + weight² * plain / s.

    Each s is the standard deviation of that squared distance over pairs of rows.
    Dividing by it, and not by the mean, lets one weight serve few columns and many.
    """
    if not weight:
        return features, maps
    features, residual = _plain_map(problem, features, plain, n_dims)
    width = features.values.shape[1]

    def normalised(A: Array) -> Array:
        A = with_rows(A.T, width).T
        return A / np.sqrt(_pair_spread(features.values @ A.T, problem.weights) or 1.0)

    residual = weight * normalised(residual)
    return features, [np.vstack([normalised(A), residual]) for A in maps]


def _plain_map(
    problem: ChainProblem, features: Features, plain: PlainDistance, n_dims: int
) -> tuple[Features, Array]:
    """Return features that can express the plain distance, and its map on them."""
    values, mapping = features.values, features.mapping
    if not isinstance(mapping, KernelMap):
        if values.shape[1] <= n_dims:
            return features, np.eye(values.shape[1])
        return features, principal_components(values - values.mean(axis=0))[1].T[
            :n_dims
        ]
    # A kernel can only approximate the columns, by interpolating between the landmarks.
    points = clip_outliers(plain.points(mapping.landmark_rows))
    axes = mapping.interpolated_axes(points, n_dims)
    has_basis = np.ndim(features.basis) == 2
    basis = features.basis if has_basis else np.eye(len(mapping.landmarks))
    features = replace(
        features,
        values=np.hstack([values, mapping.values(problem.X, axes.T)]),
        basis=np.vstack([basis, axes]),
    )
    return features, np.eye(len(axes), len(basis) + len(axes), len(basis))  # type: ignore[arg-type]


def _pair_spread(Z: Array, weights: Array) -> float:
    """Return the standard deviation of the squared distance between two random rows."""
    shares = weights / weights.sum()
    Z = Z - shares @ Z
    squares = np.einsum("ij,ij->i", Z, Z)
    covariance = (Z.T * shares) @ Z
    variance = shares @ (squares - shares @ squares) ** 2
    return float(np.sqrt(2 * variance + 4 * np.vdot(covariance, covariance)))
