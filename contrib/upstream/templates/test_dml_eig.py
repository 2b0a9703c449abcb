import numpy as np
import pytest
from dml import DML_eig
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier


@pytest.mark.filterwarnings("error::DeprecationWarning")  # as older libraries give
def test_it_learns_a_useful_distance():
    np.random.seed(0)
    X, y = load_iris(return_X_y=True)
    mapped = DML_eig().fit(X[::4], y[::4]).transform(X)
    assert cross_val_score(KNeighborsClassifier(3), mapped, y).mean() > 0.9
