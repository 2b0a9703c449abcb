"""Proportional odds:  P(y <= c) = expit(cutpoints[c] - slope * (f - centre))."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from .._utils.typing import Array
from .solver.scatter import NO_DIRECTION, Classes

# Finer bins would cost time, and change no probability visibly.
_BINS_PER_UNIT = 8
# A weak prior on the slope per standard deviation keeps separable classes finite.
_PRIOR_PRECISION = 0.01
_MAX_STEPS = 100


@dataclass(frozen=True)
class Link:
    """A fitted link, on scores measured from ``centre``."""

    centre: float
    slope: float
    cutpoints: Array

    def distribution(self, scores: Array) -> Array:
        """Return class probabilities in rank order.

        As a product, a probability stays positive where a difference would cancel.
        """
        edges = np.concatenate([[-np.inf], self.cutpoints, [np.inf]])
        logits = edges - self.slope * (scores - self.centre)[:, np.newaxis]
        shares = (
            expit(logits[:, 1:]) * expit(-logits[:, :-1]) * -np.expm1(-np.diff(edges))
        )
        return shares / shares.sum(axis=1, keepdims=True)


def fit_link(scores: Array, classes: Classes) -> Link:
    """Maximise the likelihood of the scores, pooled in narrow bins by class."""
    centre = float(classes.weights @ scores / classes.total)
    centred = scores - centre
    spread = float(np.sqrt(classes.weights @ centred**2 / classes.total))
    shares = np.cumsum(classes.totals)[:-1] / classes.total
    priors = logit(shares.clip(None, 1 - 1e-15))
    if spread < NO_DIRECTION:
        return Link(centre, 0.0, priors)

    n_classes = len(classes.sizes)
    # The odd offset keeps symmetric data off the edges of the bins.
    bins = np.floor(centred * (_BINS_PER_UNIT / min(spread, 1.0)) + 0.377).astype(
        np.int64
    )
    cell, keys = pd.factorize(
        bins * n_classes + np.repeat(np.arange(n_classes), classes.sizes)
    )
    weights = np.bincount(cell, classes.weights)
    values = np.bincount(cell, classes.weights * centred) / (weights * spread)
    parameters = _newton(values, keys % n_classes, weights, classes.totals, priors)
    if parameters[0] <= 0:
        return Link(centre, 0.0, priors)
    return Link(centre, parameters[0] / spread, parameters[1:])


def _newton(
    values: Array, codes: Array, weights: Array, totals: Array, priors: Array
) -> Array:
    """Return the slope, then the cutpoints.

    The loss is a logistic one against each class's two cutpoints, plus a barrier on
    the width of each inner class.
    """
    n_cuts = len(priors)
    below, above = codes < n_cuts, codes > 0
    cuts = np.concatenate([codes[below], codes[above] - 1])
    values = np.concatenate([values[below], values[above]])
    weights = np.concatenate([weights[below], weights[above]])
    is_below = np.arange(len(cuts)) < below.sum()
    widths_of = np.diff(np.eye(n_cuts + 1)[1:], axis=0)
    inner = totals[1:-1]

    def loss(parameters: Array) -> float:
        widths = widths_of @ parameters
        if (widths <= 0).any():
            return np.inf
        logits = parameters[1:][cuts] - parameters[0] * values
        return (
            weights @ (np.logaddexp(0, logits) - is_below * logits)
            - inner @ np.log(-np.expm1(-widths))
            + _PRIOR_PRECISION * parameters[0] ** 2 / 2
        )

    parameters = np.concatenate([[2.0], 1.5 * priors])
    current = loss(parameters)
    for _ in range(_MAX_STEPS if np.isfinite(current) else 0):
        fitted = expit(parameters[1:][cuts] - parameters[0] * values)
        pulls, curvatures = (
            weights * (fitted - is_below),
            weights * fitted * (1 - fitted),
        )
        odds = 1 / np.expm1(np.minimum(widths_of @ parameters, 300.0))
        gradient = -(inner * odds) @ widths_of
        gradient[0] = _PRIOR_PRECISION * parameters[0] - pulls @ values
        gradient[1:] += np.bincount(cuts, pulls)
        hessian = widths_of.T * (inner * odds * (1 + odds)) @ widths_of
        hessian[0, 0] = _PRIOR_PRECISION + curvatures @ values**2
        hessian[0, 1:] = hessian[1:, 0] = -np.bincount(cuts, curvatures * values)
        hessian.flat[n_cuts + 2 :: n_cuts + 2] += np.bincount(cuts, curvatures) + 1e-12
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < 1e-9 * current:
            return min(parameters - step, parameters, key=loss)
        while not (trial := loss(parameters - step)) <= current:
            step /= 2
        parameters, current = parameters - step, trial
    return parameters
