import dml
import numpy as np
import pytest

X, y = np.random.default_rng(0).random((18, 3)), np.arange(18) % 2


@pytest.mark.parametrize("name", ["LMNN", "NCA", "NCMML", "MCML", "LDML", "ITML"])
def test_the_identity_is_the_euclidean_start(name):
    argument = "initial_transform" if name.startswith("NC") else "initial_metric"
    start, found = np.eye(3), []
    for given in (start, "euclidean"):
        np.random.seed(0)
        learner = getattr(dml, name)(max_iter=2, **{argument: given})
        found.append(learner.fit(X, y).metric())
    assert np.allclose(*found) and (start == np.eye(3)).all()
