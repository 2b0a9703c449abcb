"""Kernel ridge regression on landmarks, with its left-out predictions."""

from dataclasses import replace
from functools import partial

from .._stats.held_out import ONE_ROW, HoldOut
from .._stats.ridge import RidgeFit, fit_ridge
from .._utils.threads import both, spread
from .._utils.typing import Array
from .laplace import LearnedKernel
from .mapping import KernelMap


def fit_kernel_ridge(
    mapping: KernelMap,
    X: Array,
    target: Array,
    weights: Array,
    hold_out: HoldOut = ONE_ROW,
) -> RidgeFit:
    """Return the fit, whose coefficients and axes act on ``mapping.values``."""
    choose = hold_out.best_penalty
    if isinstance(mapping.kernel.name, LearnedKernel):
        # Its basis is well conditioned, so the features need never be formed.
        K, basis = both(partial(mapping.values, X), mapping.nystrom_basis)
        return fit_ridge(K, target, weights, basis, choose, spread)
    basis = mapping.nystrom_basis()
    fit = fit_ridge(mapping.values(X, basis), target, weights, choose=choose)
    return replace(fit, coefficients=basis @ fit.coefficients, axes=basis @ fit.axes)
