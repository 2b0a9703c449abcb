"""MCVSVOR and KMCVSVOR beside skordinal, and their hard inputs."""

import functools
from pathlib import Path

import hard_inputs
import numpy as np
from data import Collection
from journal import run_tasks
from sklearn.preprocessing import StandardScaler
from skordinal.classifiers import SVOR
from timing import best_times

import ordinal_dml as od


def time_svor(sets: Collection, kernel: str, rows: int) -> dict[str, float]:
    """Time both with explicit constraints on calhousing."""
    X, y = sets.arrays("ordinal", "calhousing")
    chosen = np.random.default_rng(0).permutation(len(X))[:rows]
    X, y = StandardScaler().fit_transform(X[chosen]), y[chosen]
    ours = od.MCVSVOR() if kernel == "linear" else od.KMCVSVOR(kernel="rbf")
    ours.set_params(constraints="explicit")
    peer = SVOR(kernel=kernel, constraints="explicit")
    return best_times(
        {"ours": lambda: ours.fit(X, y)}, 30 if kernel == "linear" else 3
    ) | best_times({"skordinal": lambda: peer.fit(X, y)}, 3 if rows < 5000 else 1)


def run(sets: Collection, work: Path) -> None:
    """Fill ``speed_svor.csv`` and ``speed_hard.csv`` in the work folder."""
    if "calhousing" in sets.names("ordinal"):
        run_tasks(
            functools.partial(time_svor, sets),
            [
                {"kernel": k, "rows": n}
                for k in ("linear", "rbf")
                for n in (4000, 16000)
            ],
            ["ours", "skordinal"],
            work / "speed_svor.csv",
        )
    tasks = [{"case": case} for case in hard_inputs.CASES]
    run_tasks(
        hard_inputs.measure, tasks, ["seconds", "c_index"], work / "speed_hard.csv"
    )
