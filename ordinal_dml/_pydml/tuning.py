"""Repairs to pydml's cross-validation and tuning functions."""

import functools
import itertools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from .._data.labels import carried_order
from .._utils.typing import Data
from .wrapping import Arguments, Function, with_arguments


@with_arguments
def index_rows_by_position(host: Function, arguments: Arguments) -> Any:
    """Mend ``X[rows, :]`` on a DataFrame, and ``y[rows]`` going by a Series's index."""
    order, y = carried_order(arguments["y"]), np.asarray(arguments["y"])
    arguments["X"] = np.asarray(arguments["X"])
    arguments["y"] = (
        y if order is None else pd.Categorical(y.ravel(), order, ordered=True)
    )
    return host(arguments)


def finish_tune(host: Function, module: ModuleType) -> Function:
    """Mend ``tune``, which takes the position of the best row for its parameters."""

    def validate(learner: Any, X: Data, y: Data, arguments: Arguments) -> pd.DataFrame:
        return module.metadata_cross_validate(
            learner,
            X,
            y,
            arguments["metrics"],
            **_fold_options(arguments),
            **arguments["knn_args"],
        )

    return with_arguments(functools.partial(_search_grid, validate, None))(host)


def finish_tune_knn(host: Function, module: ModuleType) -> Function:
    """Mend the same fault in ``tune_knn``."""

    def validate(learner: Any, X: Data, y: Data, arguments: Arguments) -> pd.DataFrame:
        knn = KNeighborsClassifier(arguments["n_neighbors"], **arguments["knn_args"])
        steps = [("DML", learner), ("KNN", knn)]
        return module.cross_validate(Pipeline(steps), X, y, **_fold_options(arguments))

    return with_arguments(functools.partial(_search_grid, validate, ["SCORE"]))(host)


def _fold_options(arguments: Arguments) -> Arguments:
    return {name: arguments[name] for name in ("n_folds", "n_reps", "verbose", "seed")}


def _search_grid(
    validate: Callable[..., pd.DataFrame],
    columns: list[str] | None,
    host: Function,
    arguments: Arguments,
) -> tuple[pd.DataFrame, tuple[Arguments, float], Any, dict[str, pd.DataFrame]]:
    """Return what the host documents. Its own search fails before it returns."""
    grid = arguments["tune_args"]
    cases = [
        dict(zip(grid, values, strict=True))
        for values in itertools.product(*grid.values())
    ]
    build = functools.partial(arguments["dml"], **arguments["dml_params"])
    tables = []
    for case in cases:
        if arguments["verbose"]:
            print(f"Tuning {case}")
        tables.append(
            validate(build(**case), arguments["X"], arguments["y"], arguments)
        )
    means = pd.DataFrame(
        [table.loc["MEAN", columns or table.columns] for table in tables]
    )
    means.index = pd.Index(cases, dtype=object)
    best = means.iloc[:, 0].argmax()
    details = dict(zip(map(str, cases), tables, strict=True))
    return means, (cases[best], means.iloc[best, 0]), build(**cases[best]), details
