import numpy as np
from dml import KCMOML


def test_it_is_exported_and_fits_in_one_call():
    X = np.random.default_rng(0).random((20, 2))
    learner = KCMOML(popsize=5, maxiter=2, kernel="rbf", n_jobs=1)
    assert learner.fit_transform(X, (3 * X[:, 0]).astype(int)).shape == (20, 2)
