"""MCVSVOR and KMCVSVOR beside skordinal, and hard inputs beside version 0.1.0."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import hard_inputs
import numpy as np
from data import Collection
from journal import run_tasks
from sklearn.preprocessing import StandardScaler
from skordinal.classifiers import SVOR
from timing import best_times

import ordinal_dml as od

ROOT = Path(__file__).resolve().parents[2]
FIRST_RELEASE = "1fb1cc0"


def time_svor(sets: Collection, kernel: str, rows: int) -> dict[str, float]:
    """Time both at their defaults, with explicit constraints, on calhousing."""
    X, y = sets.arrays("ordinal", "calhousing")
    chosen = np.random.default_rng(0).permutation(len(X))[:rows]
    X, y = StandardScaler().fit_transform(X[chosen]), y[chosen]
    ours = od.MCVSVOR() if kernel == "linear" else od.KMCVSVOR(n_landmarks=None)
    peer = SVOR(kernel=kernel, constraints="explicit")
    return best_times(
        {"ours": lambda: ours.fit(X, y)}, 30 if kernel == "linear" else 3
    ) | best_times({"skordinal": lambda: peer.fit(X, y)}, 3 if rows < 5000 else 1)


def install_first_release(folder: Path) -> None:
    """Build the first release from the repository's history into a folder."""
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps"]
        source = f"git+{ROOT.as_uri()}@{FIRST_RELEASE}"
        subprocess.run([*pip, "--target", folder, source], check=True)


def time_both_versions(release: Path, case: str) -> dict[str, float]:
    """Run a hard input under each version, in a process of its own."""
    row = {}
    for name, path in (("now", ROOT), ("first_release", release)):
        printed = subprocess.check_output(
            [sys.executable, hard_inputs.__file__, case],
            env=os.environ | {"PYTHONPATH": str(path)},
            text=True,
        )
        row[name], row[f"{name}_c_index"] = map(float, printed.split())
    return row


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
    release = work.resolve() / "first_release"
    install_first_release(release)
    run_tasks(
        functools.partial(time_both_versions, release),
        [{"case": case} for case in hard_inputs.CASES],
        ["now", "now_c_index", "first_release", "first_release_c_index"],
        work / "speed_hard.csv",
    )
