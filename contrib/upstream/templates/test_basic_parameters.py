import numpy as np
from dml import Euclidean, NCMC_Classifier, Transformer
from sklearn.base import clone
from sklearn.datasets import load_iris

X, y = load_iris(return_X_y=True)


def test_the_classifier_keeps_its_arguments_through_a_fit():
    model = NCMC_Classifier(2, random_state=0).fit(X, y)
    assert clone(model).get_params() == {"centroids_num": 2, "random_state": 0}
    assert "centroids_num=2" in repr(model)


def test_the_transformers_fit_and_map_in_one_call():
    np.testing.assert_allclose(Euclidean().fit(X).transform(X), X)
    np.testing.assert_allclose(
        clone(Transformer(2 * np.eye(4))).fit(X, y).transform(X), 2 * X
    )
