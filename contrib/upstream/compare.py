"""Save the maps that ordinal_dml learns or, given "dml", compare a patched pydml's."""

import importlib.util
import sys

import numpy as np

package = importlib.import_module(sys.argv[1])
rng = np.random.default_rng(0)
X = rng.standard_normal((200, 4))
y = np.digitize(X[:, 0] - X[:, 1] + rng.normal(0, 0.3, 200), [-1, 0, 1])
learners = [
    package.CMOML(random_state=0),
    package.KCMOML(random_state=0),
    package.MCVSVOR(),
    package.KMCVSVOR(),
]
maps = {type(learner).__name__: learner.fit(X, y).transformer() for learner in learners}

if sys.argv[1] == "ordinal_dml":
    np.savez("maps.npz", **maps)
else:
    assert importlib.util.find_spec("ordinal_dml") is None
    for name, expected in np.load("maps.npz").items():
        np.testing.assert_allclose(
            maps[name], expected, atol=1e-9 * np.abs(expected).max()
        )
