"""Inputs that are hard for the threshold and triplet solvers."""

import timeit
from functools import partial

import ordinal_dml as od
from ordinal_dml.datasets import make_ordinal

_linear_kernel = partial(od.KMCVSVOR, kernel="linear")


def _lodml() -> od.OrdinalKNN:
    return od.OrdinalKNN(7, od.LODML())


# A model, the rows, features and classes of its data, and what is done to X.
CASES = {
    "MCVSVOR, 50 classes": (od.MCVSVOR, (1000, 5, 50), lambda X: X),
    "MCVSVOR, 100 classes": (od.MCVSVOR, (1000, 5, 100), lambda X: X),
    "Linear kernel": (_linear_kernel, (300, 5, 5), lambda X: X),
    "Linear kernel, X + 1e7": (_linear_kernel, (300, 5, 5), lambda X: X + 1e7),
    "LODML": (_lodml, (1000, 5, 5), lambda X: X),
    "LODML, X times 1e-6": (_lodml, (1000, 5, 5), lambda X: X * 1e-6),
}


def measure(case: str) -> dict[str, float]:
    """Fit on the first half of the rows, and score on the second."""
    build, (n_rows, n_features, n_classes), change = CASES[case]
    noise = {"noise": 0.5} if n_features == 5 else {}
    X, y = make_ordinal(2 * n_rows, n_features, n_classes, random_state=0, **noise)
    X, model = change(X), build()
    fit = partial(model.fit, X[:n_rows], y[:n_rows])
    seconds = timeit.timeit(fit, number=1)
    if seconds < 30:
        seconds = min(seconds, *timeit.repeat(fit, number=1, repeat=2))
    c_index = od.metrics.c_index(y[n_rows:], model.predict(X[n_rows:]))
    return {"seconds": round(seconds, 5), "c_index": round(c_index, 5)}
