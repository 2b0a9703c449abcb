"""The time of each thing that a user can call, on a small and a large raw table."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from journal import run_tasks
from timing import best_times

import ordinal_dml as od
from ordinal_dml import plotting

SIZES = (500, 20_000)
LEARNERS = (od.CMOML, od.KCMOML, od.MCVSVOR, od.KMCVSVOR, od.LODML, od.KODML)
SIGNS = {"age": 1, "glucose": 1, "smoking": 1, "exercise": -1}
Calls = dict[str, Callable[[], Any]]


def _drawn(plot: Callable[..., Any], *arguments: Any) -> None:
    plot(*arguments)
    plt.gcf().canvas.draw()
    plt.close("all")


def _calls_on_numbers(X: np.ndarray, y: Any, new: np.ndarray) -> Calls:
    calls: Calls = {}
    voters = od.OrdinalKNN, od.OrdinalMetricEnsemble
    for cls in (*LEARNERS, *voters):
        model, use = cls().fit(X, y), "predict" if cls in voters else "transform"
        calls[f"{cls.__name__}: fit"] = partial(cls().fit, X, y)
        calls[f"{cls.__name__}: {use}"] = partial(getattr(model, use), new)
    linear, svor = od.CMOML().fit(X, y), od.MCVSVOR().fit(X, y)
    return calls | {
        "count_chains": partial(od.count_chains, X, y),
        "chain_gradient": partial(od.chain_gradient, X, y),
        "plot_metric": partial(_drawn, plotting.plot_metric, linear),
        "plot_history": partial(_drawn, plotting.plot_history, linear),
        "plot_projection": partial(_drawn, plotting.plot_projection, linear),
        "plot_thresholds": partial(_drawn, plotting.plot_thresholds, svor),
    }


def calls_on(n_rows: int) -> Calls:
    """Return the calls for so many training rows, and as many new ones."""
    table, labels = od.datasets.make_clinic(2 * n_rows, random_state=1)
    X, y, new, y_new = table[:n_rows], labels[:n_rows], table[n_rows:], labels[n_rows:]
    cases, rows = partial(od.OrdinalCaseClassifier, random_state=0), np.arange(n_rows)
    model, encoder = cases().fit(X, y), od.TableEncoder().fit(X, y)
    conformal = od.ConformalOrdinalClassifier().fit(X, y)
    found, one = od.report(model, new, y_new, by=["smoking"]), new[:1]
    plots = {
        plotting.plot_effects: (model,),
        plotting.plot_importances: (model,),
        plotting.plot_explanation: (model, one),
        plotting.plot_neighbors: (model, one),
        plotting.plot_calibration: (model, new, y_new),
        plotting.plot_classifier: (X, y, model),
    }
    return {
        "Case classifier: fit": partial(cases().fit, X, y),
        "Case classifier: fit with weights": partial(cases().fit, X, y, 1 + rows % 3),
        "Case classifier: fit with groups": partial(
            cases().fit, X, y, groups=rows // 4
        ),
        "Case classifier: monotone fit": partial(cases(monotonic_cst=SIGNS).fit, X, y),
        "Case classifier: predict": partial(model.predict, new),
        "Case classifier: one explanation's page": lambda: model.explain(one).to_html(),
        "Case classifier: one counterfactual": partial(
            model.counterfactuals, one, SIGNS
        ),
        "Case classifier: effects": model.effects,
        "Case classifier: novelty": partial(model.novelty, new),
        "Conformal: fit": partial(od.ConformalOrdinalClassifier().fit, X, y),
        "Conformal: predict_interval": partial(conformal.predict_interval, new),
        "report": partial(od.report, model, new, y_new, by=["smoking"]),
        "report: its page": found.to_html,
        "TableEncoder: fit": partial(od.TableEncoder().fit, X, y),
        "TableEncoder: transform": partial(encoder.transform, new),
        **_calls_on_numbers(encoder.transform(X), y, encoder.transform(new)),
        **{plot.__name__: partial(_drawn, plot, *a) for plot, a in plots.items()},
    }


def time_calls(rows: int) -> dict[str, float]:
    """Time every call."""
    warnings.simplefilter("ignore")
    return best_times(calls_on(rows), 2)


def run(work: Path) -> None:
    """Fill ``speed_interfaces.csv`` in the work folder."""
    tasks, names = [{"rows": rows} for rows in SIZES], list(calls_on(100))
    run_tasks(time_calls, tasks, names, work / "speed_interfaces.csv")
