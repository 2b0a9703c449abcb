"""A whole CMOML fit, beside its authors' own code in a built checkout of pydml."""

import functools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from data import Collection
from journal import run_tasks
from protocols import split

import ordinal_dml as od

# Their fit takes minutes even on these, of 36 to 74 rows.
SETS = ["pasture", "squash-stored", "pyrim"]
# The paper's settings, on one thread.
_THEIR_FIT = """
import sys, time, dml, numpy as np
data = np.load(sys.argv[1])
np.random.seed(0)
start = time.process_time()
L = dml.CMOML(chain_size=7, neighborhood_size=20, n_jobs=1).fit(data["X"], data["y"]).L_
np.savez(sys.argv[1], L=L, seconds=time.process_time() - start)
"""


def evaluate(sets: Collection, tree: Path, dataset: str, code: str) -> dict[str, float]:
    """Fit on a set's first fold, and score the median of 7 neighbours."""
    X, y, X_test, y_test = split(sets, "ordinal", dataset, 0, 0, scaled=True)
    if code == "authors":
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "exchange.npz"
            np.savez(path, X=X, y=y)
            command = [sys.executable, "-c", _THEIR_FIT, path]
            subprocess.run(command, cwd=tree, check=True, capture_output=True)
            L, seconds = np.load(path).values()
    else:
        start = time.process_time()
        L = od.CMOML(solver=code, random_state=0).fit(X, y).L_
        seconds = time.process_time() - start
    predicted = od.OrdinalKNN(7).fit(X @ L.T, y).predict(X_test @ L.T)
    c_index = od.metrics.c_index(y_test, predicted)
    return {"seconds": round(float(seconds), 4), "c_index": round(c_index, 5)}


def run(sets: Collection, work: Path, tree: Path) -> None:
    """Fill ``speed_authors.csv`` in the work folder."""
    tasks = [
        {"dataset": d, "code": c} for d in SETS for c in ("gradient", "de", "authors")
    ]
    function = functools.partial(evaluate, sets, tree.resolve())
    run_tasks(function, tasks, ["seconds", "c_index"], work / "speed_authors.csv")
