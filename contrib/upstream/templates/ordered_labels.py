"""
The order of labels, for the algorithms that need one.

"""

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d


def rank_labels(y):
    """
    Orders the labels as an ordered pandas Categorical declares, or else as numbers.

    Parameters
    ----------
    y : array-like, shape (N)

        The labels. Three or more words are refused, unless their type has an order.

    Returns
    -------
    order : array

        The distinct labels, lowest first.

    ranks : array, shape (N)

        Each label's position in `order`.
    """
    values = column_or_1d(np.asarray(y))
    if pd.isna(values).any():
        raise ValueError("y has missing labels.")
    labels, first, places = np.unique(values, return_index=True, return_inverse=True)
    if getattr(getattr(y, "dtype", None), "ordered", False):
        keys = pd.Categorical(y).codes[first]
    else:
        keys = pd.to_numeric(labels, errors="coerce").astype(float)
        if np.isnan(keys).any() and len(labels) > 2:
            raise ValueError(
                f"The order of the labels {labels.tolist()} is unknown. Pass "
                "pandas.Categorical(y, [lowest, ..., highest], ordered=True)."
            )
    by_rank = np.argsort(np.nan_to_num(keys), kind="stable")
    return labels[by_rank], np.argsort(by_rank)[places]
