import numpy as np
import pytest
from dml import KODML, LODML, kNN
from dml.dml_algorithm import DML_Algorithm

X = np.random.default_rng(0).standard_normal((300, 6))
y = np.digitize(X[:, 0] - X[:, 1], [-1, 0, 1])


@pytest.mark.parametrize("cls", [LODML, KODML])
def test_it_improves_nearest_neighbors(cls):
    learner = cls().fit(X[:200], y[:200])
    assert isinstance(learner, DML_Algorithm)
    values = np.linalg.eigvalsh(learner.metric())
    assert values[0] > -1e-9 * values[-1]
    knn = kNN(7, learner).fit(X[:200], y[:200])
    assert knn.score(X[200:], y[200:]) > knn.score_orig(X[200:], y[200:])
