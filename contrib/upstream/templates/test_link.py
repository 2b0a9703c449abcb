import numpy as np
from dml import MCVSVOR
from scipy.special import expit


def test_the_probabilities_are_close_to_the_true_ones():
    rng = np.random.default_rng(0)
    X, cuts = rng.standard_normal((5000, 2)), np.array([-1, 1])
    y = np.digitize(2 * X[:, 0] + rng.logistic(size=len(X)), cuts)
    truth = np.diff(expit(cuts - 2 * X[:, :1]), prepend=0, append=1)
    assert abs(MCVSVOR().fit(X, y).predict_proba(X) - truth).mean() < 0.02
