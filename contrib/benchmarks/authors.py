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
_MOST_STEPS = 1000
# The paper's settings, on one thread.
_THEIR_FIT = """
import sys, time, dml, numpy as np
data = np.load(sys.argv[1])
np.random.seed(0)
start = time.process_time()
L = dml.CMOML(chain_size=7, neighborhood_size=20, n_jobs=1).fit(data["X"], data["y"]).L_
np.savez(sys.argv[1], L=L, seconds=time.process_time() - start)
"""


def evaluate(sets: Collection, tree: Path, dataset: str) -> dict[str, float]:
    """Time their fit, ours by their method, and chain ascent up to their count."""
    X, y, _, _ = split(sets, "ordinal", dataset, 0, 0, scaled=True)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "exchange.npz"
        np.savez(path, X=X, y=y)
        command = [sys.executable, "-c", _THEIR_FIT, path]
        subprocess.run(command, cwd=tree, check=True, capture_output=True)
        L, seconds = np.load(path).values()
    goal = od.count_chains(X @ L.T, y)
    learners = {
        "de": od.CMOML(solver="de", random_state=0),
        "gradient": od.CMOML(
            residual_weight=0, max_iter=_MOST_STEPS, callback=lambda r: r.count >= goal
        ),
    }
    found = {"authors_seconds": round(float(seconds), 2), "authors_chains": goal}
    for name, learner in learners.items():
        start = time.process_time()
        learner.fit(X, y)
        found[f"{name}_seconds"] = round(time.process_time() - start, 4)
        found[f"{name}_chains"] = learner.history_.max()
    return found


def run(sets: Collection, work: Path, tree: Path) -> None:
    """Fill ``speed_authors.csv`` in the work folder."""
    codes = "authors", "de", "gradient"
    columns = [f"{code}_{figure}" for code in codes for figure in ("seconds", "chains")]
    function = functools.partial(evaluate, sets, tree.resolve())
    tasks = [{"dataset": name} for name in SETS]
    run_tasks(function, tasks, columns, work / "speed_authors.csv")
