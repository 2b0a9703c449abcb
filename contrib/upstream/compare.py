"""Save the maps that ordinal_dml learns or, given "dml", compare a patched pydml's."""

import importlib.util
import sys

import numpy as np

package = importlib.import_module(sys.argv[1])
rng = np.random.default_rng(0)
X = rng.standard_normal((200, 4))
y = np.digitize(X[:, 0] - X[:, 1] + rng.normal(0, 0.3, 200), [-1, 0, 1])
settings = {"CMOML": {"random_state": 0}, "KCMOML": {"random_state": 0}}
maps = {}
for name in ("CMOML", "KCMOML", "MCVSVOR", "KMCVSVOR", "LODML", "KODML"):
    learner = getattr(package, name, None)
    if learner and "ordinal" in learner.__module__:  # and so not the tree's own
        maps[name] = learner(**settings.get(name, {})).fit(X, y).transformer()


if sys.argv[1] == "ordinal_dml":
    np.savez("maps.npz", **maps)
else:
    assert importlib.util.find_spec("ordinal_dml") is None
    assert "MCVSVOR" in maps
    for name, learned in maps.items():
        expected = np.load("maps.npz")[name]
        np.testing.assert_allclose(learned, expected, atol=1e-9 * abs(expected).max())
