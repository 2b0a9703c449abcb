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

found = {}
for name, settings in {
    "MCVSVOR": {},
    "KMCVSVOR": {"gamma": 0.2, "tol": 1e-10},
    "CMOML": {"random_state": 0},
    "KCMOML": {"random_state": 0},
    "LODML": {},
    "KODML": {},
}.items():
    learner = getattr(package, name, None)
    # The tree's own CMOML and LODML, where it has them, are other learners than ours.
    if "SVOR" in name or "ordinal" in getattr(learner, "__module__", ""):
        model = learner(**settings).fit(X, y)
        found[name] = model.transform(X)
        if "SVOR" in name:
            found[f"{name} thresholds"] = model.thresholds_
            found[f"{name} predictions"] = model.predict(X[::-1] + 0.1)

if sys.argv[1] == "ordinal_dml":
    np.savez("found.npz", counts=counts, **found)
else:
    assert importlib.util.find_spec("ordinal_dml") is None
    expected = np.load("found.npz")
    np.testing.assert_array_equal(counts, expected["counts"])
    for name, values in found.items():
        tolerance = (1e-6 if "SVOR" in name else 1e-9) * abs(expected[name]).max()
        np.testing.assert_allclose(values, expected[name], atol=tolerance, err_msg=name)
