import numpy as np
import pandas as pd
import pytest
from dml import CMOML, KCMOML, count_chains
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

X = np.random.default_rng(0).standard_normal((120, 5))
y = np.digitize(X[:, 0] - X[:, 1], [-1, 0, 1])


@pytest.mark.parametrize("cls", [CMOML, KCMOML])
def test_it_gains_chains_and_reports_them_exactly(cls):
    words = pd.Categorical.from_codes(y, ["low", "fair", "good", "best"], ordered=True)
    learner = cls(chain_size=5, neighborhood_size=20, solver="gradient").fit(X, words)
    assert learner.final_objective_ == count_chains(learner.transform(), y, 5, 20)
    assert learner.final_objective_ > 3 * learner.initial_objective_


def test_it_learns_from_a_precomputed_kernel():
    K = rbf_kernel(X, gamma=0.05)[:, :60]
    learner = KCMOML(n_dims=2, kernel="precomputed", solver="gradient")
    model = make_pipeline(learner, KNeighborsClassifier()).fit(K[:60], y[:60])
    assert model.score(K[60:], y[60:]) > 0.8


def test_an_unknown_solver_is_refused():
    with pytest.raises(ValueError, match="solver"):
        CMOML(solver="sgd").fit(X, y)
