"""
The proportional-odds link, P(y <= c) = logistic(cuts[c] - slope * score).

"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

# A weak prior on the slope per standard deviation keeps separable classes finite.
PRIOR_PRECISION = 0.01


def fit_link(scores, ranks):
    """Obtains the cuts and the slope of highest likelihood."""
    center, spread = scores.mean(), scores.std() or 1.0
    standard = (scores - center) / spread

    def cuts_of(point):  # Logarithms of the gaps keep the cuts in order
        return np.cumsum(np.r_[point[1], np.exp(point[2:])])

    def loss(point):
        edges = np.r_[-np.inf, cuts_of(point), np.inf]
        upper, lower = (edges[ranks + i] - point[0] * standard for i in (1, 0))
        tails = np.logaddexp(0, -upper) + np.logaddexp(0, lower)
        widths = np.log(-np.expm1(lower - upper))
        return (tails - widths).sum() + PRIOR_PRECISION / 2 * point[0] ** 2

    cuts = logit(np.cumsum(np.bincount(ranks))[:-1] / len(ranks))
    point = minimize(loss, np.r_[0, cuts[0], np.log(np.diff(cuts))]).x
    slope = point[0] / spread
    return cuts_of(point) + slope * center, slope


def link_probabilities(link, scores):
    """Obtains the probabilities of the classes, lowest first."""
    cuts, slope = link
    return np.diff(expit(cuts - slope * scores[:, np.newaxis]), prepend=0, append=1)
