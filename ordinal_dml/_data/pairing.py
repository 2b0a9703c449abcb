"""See that labels and weights meet their own rows, and that X does not hold y."""

from typing import Any

import numpy as np
import pandas as pd

from .._utils.typing import Data
from .frames import as_pandas, column_names


def check_same_order(**arguments: Data) -> None:
    """Refuse pandas objects that list the same index labels in different orders."""
    indexed = [
        (name, value.index)
        for name, value in arguments.items()
        if isinstance(value, pd.DataFrame | pd.Series)
    ]
    for name, index in indexed[1:]:
        first, leading = indexed[0]
        if len(index) != len(leading) or index.equals(leading):
            continue
        if index.isin(leading).all() and leading.isin(index).all():
            raise ValueError(
                f"{first} and {name} have the same index labels in another order. To "
                f"pair the rows by label, pass {name}.loc[{first}.index]; to pair them "
                f"by position, pass {name}.to_numpy()."
            )


def target_name(y: Data) -> Any:
    """Return the name of a column of labels, if it has one."""
    y = as_pandas(y)
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        return y.columns[0]
    return y.name if isinstance(y, pd.Series) else None


def check_training_pairs(X: Data, y: Data, **metadata: Data) -> None:
    """Check the order of the rows, and that no column of X is y itself."""
    check_same_order(X=X, y=y, **metadata)
    name = target_name(y)
    if name is None or name not in column_names(X):
        return
    column, labels = (
        pd.Series(np.asarray(each, dtype=object).ravel())
        for each in (as_pandas(X)[name], as_pandas(y))
    )
    if len(column) != len(labels):
        return
    if (column.astype(str) == labels.astype(str)).all() or column.equals(labels):
        raise ValueError(
            f"Column {name!r} of X is y itself, so the model would simply copy "
            f"it. Pass X.drop(columns={name!r})."
        )
