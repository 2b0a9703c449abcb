"""Join left-out scores into one, and turn that into probabilities."""

import numpy as np
from scipy.special import logit

from ..._stats.link import Link
from ..._stats.odds import OddsProblem
from ..._stats.scaling import varies
from ..._utils.typing import Array

# On standardised scores. It only keeps separable classes finite; less makes their
# probabilities surer than a finite sample can show.
_PENALTY = 0.003
# Few rows make a fit surer than new rows bear out. With this many, the log odds are
# halved. That moves no threshold; more would blunt the probabilities of clear labels.
_HALFWAY_ROWS = 25


def fit_link(
    parts: Array, codes: Array, weights: Array, class_scores: Array
) -> tuple[Link, Array, float]:
    """Fit to rows of positive weight, with one column of ``parts`` for each score.

    Return the link, and the shares and the intercept of the joint score. That is the
    least-squares line from the link's own score to the rows' class scores.
    """
    held, ranks = np.unique(codes, return_inverse=True)
    target = class_scores[codes]
    level = np.average(target, weights=weights)
    # Measured from the first row, a constant score's mean is exact.
    means = parts[0] + np.average(parts - parts[0], axis=0, weights=weights)
    spreads = np.sqrt(np.average((parts - means) ** 2, axis=0, weights=weights))
    spreads[~varies(spreads, means)] = np.inf
    problem = OddsProblem((parts - means) / spreads, ranks, weights, parts.shape[1])
    fit = problem.solve(_PENALTY, tol=1e-9)
    rise = weights @ (fit.scores * (target - level))
    trust = len(codes) / (len(codes) + _HALFWAY_ROWS)
    if rise > 0:
        scale, cuts = rise / (weights @ fit.scores**2), trust * fit.cuts
    else:
        scale, cuts = 0.0, logit(np.cumsum(problem.totals)[:-1] / weights.sum())
    # A class without weight lies between equal cuts.
    n_below = np.searchsorted(held, np.arange(len(class_scores) - 1), "right")
    link = Link(
        np.r_[-np.inf, cuts, np.inf][n_below], scale and trust / scale, float(level)
    )
    shares = scale * fit.coefficients / spreads
    return link, shares, float(level - shares @ means)
