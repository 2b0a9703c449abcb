"""Save what ordinal_dml counts and learns or, given "dml", compare a pydml's."""

import importlib.util
import sys

import numpy as np

package = importlib.import_module(sys.argv[1])
rng = np.random.default_rng(0)
X = rng.standard_normal((120, 4))
y = np.digitize(X[:, 0] - X[:, 1] + rng.normal(0, 0.3, 120), [-1, 0, 1])

# Rows without ties, since pydml's CMOML has a rule of its own for those.
samples = [X, X @ rng.random((4, 3)), rng.random((120, 30))]
sizes = [(7, 20), (3, 50), (1, 1), (5, 200)]
counts = [package.count_chains(Z, y, *pair) for Z in samples for pair in sizes]

found, units = {}, 10.0 ** np.array([-3, 0, 2, 5])
rare = np.digitize(X[:, 0] + rng.normal(0, 1.2, 120), [1.7])
for name, (learner, rows, labels) in {
    "linear": (package.MCVSVOR(0.3, shrinkage=0.5), X * units, y),
    "imbalanced": (package.MCVSVOR(0.3, shrinkage=0.5), X * units, rare),
    "the paper's": (package.MCVSVOR(C=30, rho=5), X, y),
    "kernel": (package.KMCVSVOR(0.3, gamma=0.2, tol=1e-10), X, y),
}.items():
    model = learner.fit(rows, labels)
    found[name] = model.transform(rows)
    found[f"{name} thresholds"] = model.thresholds_
    found[f"{name} predictions"] = model.predict(1.1 * rows)
    found[f"{name} decisions"] = model.decision_function(1.1 * rows)
    if name == "linear":
        found["probabilities"] = model.predict_proba(1.1 * rows)

if sys.argv[1] == "ordinal_dml":
    np.savez("found.npz", counts=counts, **found)
else:
    assert importlib.util.find_spec("ordinal_dml") is None
    expected = np.load("found.npz")
    np.testing.assert_array_equal(counts, expected["counts"])
    for name, values in found.items():
        # The plugin fits its probabilities on scores pooled in bins.
        share = 0.01 if name == "probabilities" else 1e-6
        tolerance = share * abs(expected[name]).max()
        np.testing.assert_allclose(values, expected[name], atol=tolerance, err_msg=name)
