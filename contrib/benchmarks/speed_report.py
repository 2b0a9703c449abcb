"""A report's time, beside that of the fit that it reports on."""

from pathlib import Path

from journal import run_tasks
from timing import best_times, uniform_problem

import ordinal_dml as od

N_FITTED, N_COLUMNS = 5000, 30


def time_report(rows: int) -> dict[str, float]:
    """Time a fit, a report on new rows, one with a rival, and the page."""
    X, y = uniform_problem(N_FITTED + rows, N_COLUMNS)
    model, found = od.OrdinalCaseClassifier(random_state=0), []
    rival = od.MCVSVOR().fit(X[:N_FITTED], y[:N_FITTED])
    calls = {
        "fit": lambda: model.fit(X[:N_FITTED], y[:N_FITTED]),
        "report": lambda: found.append(
            od.report(model, X[N_FITTED:], y[N_FITTED:], by=[0, 1])
        ),
        "against": lambda: od.report(
            model, X[N_FITTED:], y[N_FITTED:], by=[0, 1], against=rival
        ),
        "page": lambda: found[-1].to_html(),
    }
    return best_times(calls, 2)


def run(work: Path) -> None:
    """Fill ``speed_report.csv`` in the work folder."""
    tasks = [{"rows": rows} for rows in (5000, 50_000)]
    run_tasks(
        time_report,
        tasks,
        ["fit", "report", "against", "page"],
        work / "speed_report.csv",
    )
