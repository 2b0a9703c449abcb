import dml
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline


@pytest.mark.parametrize("name", ["NCA", "LMNN", "KLMNN", "NCMC", "ANMM", "PCA", "LDA"])
def test_an_algorithm_clones_and_prints(name):
    learner = clone(getattr(dml, name)().set_params(num_dims=2))
    assert repr(learner) == f"{name}(num_dims=2)"


def test_a_search_reaches_the_parameters():
    X, y = load_iris(return_X_y=True)
    model = make_pipeline(dml.PCA(), KNeighborsClassifier())
    search = GridSearchCV(model, {"pca__num_dims": [1, 3]}).fit(X, y)
    assert search.best_estimator_[0].transform(X).shape == (150, 3)
