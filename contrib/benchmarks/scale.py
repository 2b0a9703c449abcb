"""Time, memory and responsiveness on large input, each in a fresh process on Linux."""

import functools
import json
import signal
import subprocess
import sys
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from journal import run_tasks

import ordinal_dml as od

LEARNERS = ["CMOML", "KCMOML", "MCVSVOR", "KMCVSVOR", "LODML", "KODML"]
ESTIMATORS = [*LEARNERS, "OrdinalCaseClassifier", "OrdinalMetricEnsemble"]
# Rows, columns and classes: the usual, ten times each, and a short, wide table.
SHAPES = [
    "2000 x 20 x 5",
    "20000 x 20 x 5",
    "2000 x 200 x 5",
    "2000 x 20 x 50",
    "500 x 3000 x 5",
]
# Rows, numeric columns, levels of one text column, and groups.
TABLES = {
    "table": (10_000, 10, 100, 500),
    "table, 10x the rows": (100_000, 10, 100, 500),
    "table, 10x the columns": (10_000, 100, 100, 500),
    "table, 10x the levels": (10_000, 10, 1000, 500),
    "table, 10x the groups": (10_000, 10, 100, 5000),
}
# A name in the package, and a table or the shape of a generated set.
JOBS = [
    *((name, shape) for name in ESTIMATORS for shape in SHAPES),
    *(
        (name, "1000000 x 20 x 5")
        for name in ("CMOML", "MCVSVOR", "OrdinalCaseClassifier")
    ),
    ("CMOML", "100000 x 20 x 5"),
    *((name, "200000 x 20 x 5") for name in ("KCMOML", "KMCVSVOR")),
    *(("OrdinalCaseClassifier", table) for table in TABLES),
]


def _megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return (
        next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024e-6
    )


def _table(n_rows: int, n_columns: int, n_levels: int, n_groups: int) -> tuple:
    """Return X, y and groups, where each level and each group shifts the label."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((n_rows, n_columns))).add_prefix("x")
    levels, groups = rng.integers([n_levels, n_groups], size=(n_rows, 2)).T
    score = X.x0 + X.x1 * X.x2 + np.sin(levels) + np.sin(groups)
    y = od.datasets.equal_frequency_labels(score + rng.normal(0, 0.5, n_rows))
    return X.assign(place=[f"p{level}" for level in levels]), y, groups


def measure(name: str, data: str) -> dict[str, float]:
    """Fit at the defaults, on two threads where there is an ``n_jobs``."""
    extra = {}
    if data in TABLES:
        X, y, extra["groups"] = _table(*TABLES[data])
    else:
        X, y = od.datasets.make_ordinal(*map(int, data.split(" x ")), random_state=0)
    model, settings = getattr(od, name)(), {"n_jobs": 2, "random_state": 0}
    job = model.set_params(
        **{k: settings[k] for k in settings.keys() & model.get_params()}
    ).fit
    job(*od.datasets.make_ordinal(50, 5, 2))  # loads what is loaded on first use
    job = functools.partial(job, **extra)

    # Python handles a signal when it would handle Ctrl-C, so the gaps are its delays.
    before, ticks = _megabytes("VmRSS"), [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: ticks.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    job(X, y)
    signal.setitimer(signal.ITIMER_REAL, 0)
    ticks.append(time.perf_counter())
    result = {
        "peak_mb": round(_megabytes("VmHWM")),
        "added_mb": round(_megabytes("VmHWM") - before),
        "longest_pause": round(np.diff(ticks).max(), 2),
    }
    # In a short fit, the first touch of fresh memory can outweigh the work.
    seconds = ticks[-1] - ticks[0]
    if seconds < 0.5:
        seconds = min(timeit.repeat(lambda: job(X, y), number=1, repeat=3))
    return result | {"seconds": round(seconds, 4)}


def measure_capped(name: str) -> dict[str, float | str]:
    """Run ``capped.py`` on one estimator."""
    script = Path(__file__).with_name("capped.py")
    return json.loads(subprocess.check_output([sys.executable, script, name]))


def run(work: Path) -> None:
    """Fill ``scale.csv`` and ``scale_capped.csv`` in the work folder."""
    tasks = [{"name": name, "data": data} for name, data in JOBS]
    columns = ["seconds", "peak_mb", "added_mb", "longest_pause"]
    run_tasks(measure, tasks, columns, work / "scale.csv", fresh=True)
    tasks = [{"name": name} for name in ESTIMATORS]
    columns = ["seconds", "peak_mb", "remedy"]
    run_tasks(measure_capped, tasks, columns, work / "scale_capped.csv")
