"""Repairs to pydml's cross-validation and tuning, and our scores in them."""

import functools
import itertools
import time
from collections.abc import Callable
from numbers import Integral
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from .._input.frames import check_same_order
from .._input.labels import carried_order, encode_labels
from .._input.nested import (
    declared_order,
    nested_order,
    takes_kernel_matrix,
    target_for,
)
from .._utils.typing import Data
from ..metrics import _SCORERS
from ..neighbors import OrdinalKNN
from .wrapping import Arguments, Function, with_arguments


@with_arguments
def index_rows_by_position(host: Function, arguments: Arguments) -> Any:
    """Fix ``X[rows, :]`` on a DataFrame, and ``y[rows]`` going by a Series's index."""
    check_same_order(X=arguments["X"], y=arguments["y"])
    order, y = carried_order(arguments["y"]), np.asarray(arguments["y"])
    arguments["X"] = np.asarray(arguments["X"])
    arguments["y"] = (
        y if order is None else pd.Categorical(y.ravel(), order, ordered=True)
    )
    return host(arguments)


@with_arguments
def add_ordinal_scores(host: Function, arguments: Arguments) -> Any:
    """Let ``metrics`` name our scores, each taken on the median of 7 neighbours."""
    names = [int(m) if isinstance(m, Integral) else m for m in arguments["metrics"]]
    arguments["metrics"], X, y = names, arguments["X"], arguments["y"]
    if not _SCORERS.keys() & set(names):
        return host(arguments)
    learner = arguments["dml"]
    labels = encode_labels(
        y, nested_order(y, None, declared_order(learner)), symmetric=True
    )
    y, target = labels.categorical(), target_for(learner, labels)
    folds = RepeatedStratifiedKFold(
        n_splits=arguments["n_folds"],
        n_repeats=arguments["n_reps"],
        random_state=arguments["seed"],
    )
    table = {}
    for number, (train, test) in enumerate(folds.split(X, labels.codes), 1):
        if arguments["verbose"]:
            print(f"Fold {number}")
        columns = train if takes_kernel_matrix(learner) else slice(None)
        X_train, X_test = X[train][:, columns], X[test][:, columns]
        start = time.perf_counter()
        learner.fit(X_train, target[train])
        figures = {"time": time.perf_counter() - start}
        Z, Z_test = learner.transform(X_train), learner.transform(X_test)
        median = OrdinalKNN(7).fit(Z, y[train], groups=range(len(train)))
        for name in names:
            if isinstance(name, int):
                vote = KNeighborsClassifier(name, **arguments["knn_args"])
                vote.fit(Z, labels.codes[train])
                figures[_column(name)] = vote.score(Z_test, labels.codes[test])
            elif name in _SCORERS:
                figures[name] = _SCORERS[name].sign * _SCORERS[name](
                    median, Z_test, y[test]
                )
            else:
                figures[name] = figures.get(name.lower()) or learner.metadata()[name]
        table[f"SPLIT {number}"] = [figures[_column(name)] for name in names]
    splits = np.array(list(table.values()), dtype=float)
    table |= {"MEAN": splits.mean(axis=0), "STD": splits.std(axis=0)}
    return pd.DataFrame.from_dict(table, "index", float, list(map(_column, names)))


def _column(metric: int | str) -> str:
    return f"{metric}-NN" if isinstance(metric, int) else metric


def _is_loss(column: str) -> bool:
    if column in _SCORERS:
        return _SCORERS[column].sign < 0
    return column.lower() == "time" or column.endswith("_error")


def finish_tune(host: Function, module: ModuleType) -> Function:
    """Fix ``tune``, which takes the position of the best row for its parameters."""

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
    """Fix the same fault in ``tune_knn``."""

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
    if not isinstance(
        arguments["seed"], Integral
    ):  # or each case would get other folds
        arguments["seed"] = check_random_state(arguments["seed"]).randint(2**31 - 1)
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
    first = means.iloc[:, 0]
    best = first.argmin() if _is_loss(first.name) else first.argmax()
    details = dict(zip(map(str, cases), tables, strict=True))
    return means, (cases[best], means.iloc[best, 0]), build(**cases[best]), details
