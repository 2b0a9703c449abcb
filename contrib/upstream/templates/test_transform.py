import pytest
from dml import ANMM, KDA, LDA, PCA, Euclidean
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris


@pytest.mark.parametrize("cls", [ANMM, KDA, LDA, PCA, Euclidean])
def test_without_an_argument_the_training_data_is_mapped(cls):
    X, y = load_iris(return_X_y=True)
    learner = cls()
    learner.fit(X, y)
    assert_allclose(learner.transform(), learner.transform(X))
