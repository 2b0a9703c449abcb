import pytest
from dml import LDA, MultiDML_kNN
from sklearn.datasets import load_iris

X, y = load_iris(return_X_y=True)


@pytest.mark.parametrize("samples", [X, None])
def test_the_likeliest_class_is_the_predicted_one(samples):
    knn = MultiDML_kNN(3, LDA()).fit(X, y)
    probabilities = knn.predict_proba_all(samples)[1]
    assert probabilities.shape == (150, 3)
    assert (probabilities.argmax(axis=1) == knn.predict_all(samples)[1]).all()
