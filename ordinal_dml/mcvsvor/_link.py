"""Fit the link that turns a threshold model's score into probabilities."""

import numpy as np
import pandas as pd
from scipy.special import logit

from .._stats.link import Link
from .._stats.odds import OddsProblem
from .._utils.typing import Array
from ._solver.scatter import NO_DIRECTION, Classes

# Finer bins would cost time, and change no probability visibly.
_BINS_PER_UNIT = 8
# A weak prior on the slope per standard deviation keeps separable classes finite.
_PRIOR_PRECISION = 0.01


def fit_link(scores: Array, classes: Classes) -> Link:
    """Maximise the likelihood of the scores, pooled in narrow bins by class."""
    centre = float(classes.weights @ scores / classes.total)
    centred = scores - centre
    spread = float(np.sqrt(classes.weights @ centred**2 / classes.total))
    shares = np.cumsum(classes.totals)[:-1] / classes.total
    flat = Link(logit(shares.clip(None, 1 - 1e-15)), 0.0, centre)
    if spread < NO_DIRECTION or (np.diff(flat.cuts) <= 0).any():
        return flat

    n_classes = len(classes.sizes)
    # The odd offset keeps symmetric data off the edges of the bins.
    bins = np.floor(centred * (_BINS_PER_UNIT / min(spread, 1.0)) + 0.377)
    codes = np.repeat(np.arange(n_classes), classes.sizes)
    cell, keys = pd.factorize(bins.astype(np.int64) * n_classes + codes)
    weights = np.bincount(cell, classes.weights)
    values = np.bincount(cell, classes.weights * centred) / (weights * spread)
    problem = OddsProblem(values[:, np.newaxis], keys % n_classes, weights)
    fit = problem.solve(_PRIOR_PRECISION, tol=1e-12 * classes.total)
    slope = float(fit.coefficients[0])
    return Link(fit.cuts, slope / spread, centre) if slope > 0 else flat
