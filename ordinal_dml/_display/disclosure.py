"""What a page that is passed on may show of other people's cells."""

import numpy as np
import pandas as pd

from .._utils.typing import Array

# Text that fewer rows or groups have may point to a person.
LEAST_SHOWN_ROWS = 10
RARE = "a rare value"
# A range has about this many steps. With more, an account number would survive.
_N_STEPS = 100


def rounding_steps(X: Array) -> Array:
    """Return a round step for each column of finite numbers; 0 for a constant one."""
    # Without its tails, or a skewed column's usual values would all round to one.
    bulk = np.ptp(np.quantile(X, [0.01, 0.99], axis=0), axis=0)
    least = np.where(bulk > 0, bulk, np.ptp(X, axis=0)) / _N_STEPS
    power = 10 ** np.floor(np.log10(np.where(least > 0, least, 1.0)))
    multiples = np.array([1, 2, 5, 10])
    return (
        power
        * multiples[np.searchsorted(multiples, least / power - 1e-9)]
        * (least > 0)
    )


def rounded(values: Array, steps: Array) -> Array:
    """Round to multiples of the steps, so that they print with few digits."""
    units = np.where(steps > 0, steps, 1.0)
    counts = np.round(values / units)
    multiples = np.where(
        units < 1, counts / np.round(1 / units).clip(1), counts * units
    )
    return np.where(steps > 0, multiples + 0.0, values)


def is_shown(values: Array, groups: Array) -> Array:
    """Mark the cells whose value enough groups have. NaN is no value."""
    counts = pd.Series(groups).groupby(values).transform("nunique")
    return (counts >= LEAST_SHOWN_ROWS).to_numpy()
