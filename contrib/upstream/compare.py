"""Save what ordinal_dml counts and learns or, given "dml", compare a pydml's."""

import importlib.util
import sys

import numpy as np

package = importlib.import_module(sys.argv[1])
rng = np.random.default_rng(0)
X = rng.standard_normal((120, 4))
y = np.digitize(X[:, 0] - X[:, 1] + rng.normal(0, 0.3, 120), [-1, 0, 1])

# Plain rows; ties, also under a map and far from the origin; copies; a brute search.
grid, wide = X.round(), rng.integers(0, 2, (120, 30))
samples = [X, grid, grid @ rng.random((4, 3)), grid / 8 + 1024, X[y] > 0, wide]
sizes = [(7, 20), (3, 50), (1, 1), (5, 200)]
counts = [package.count_chains(Z, y, *pair) for Z in samples for pair in sizes]

found, units = {}, 10.0 ** np.array([-3, 0, 2, 5])
rare = np.digitize(X[:, 0] + rng.normal(0, 1.2, 120), [1.7])
for name, (learner, rows, labels) in {
    "linear": (package.MCVSVOR(), X * units, y),
    "imbalanced": (package.MCVSVOR(), X * units, rare),
    "the paper's": (package.MCVSVOR(C=30, rho=5), X, y),
    "kernel": (package.KMCVSVOR(gamma=0.2, tol=1e-10), X, y),
}.items():
    model = learner.fit(rows, labels)
    found[name] = model.transform(rows)
    found[f"{name} thresholds"] = model.thresholds_
    found[f"{name} predictions"] = model.predict(1.1 * rows)

if sys.argv[1] == "ordinal_dml":
    np.savez("found.npz", counts=counts, **found)
else:
    assert importlib.util.find_spec("ordinal_dml") is None
    expected = np.load("found.npz")
    np.testing.assert_array_equal(counts, expected["counts"])
    for name, values in found.items():
        tolerance = 1e-6 * abs(expected[name]).max()
        np.testing.assert_allclose(values, expected[name], atol=tolerance, err_msg=name)
