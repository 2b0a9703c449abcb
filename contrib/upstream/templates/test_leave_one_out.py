import pytest
from dml import PCA, MultiDML_kNN, kNN
from sklearn.datasets import load_iris

FRAME = load_iris(as_frame=True).frame.sample(frac=1, random_state=0)
X, y = FRAME.drop(columns="target").to_numpy(), FRAME.target


@pytest.mark.parametrize("labels", [y, y.tolist(), y.to_numpy(str)])
def test_the_form_of_the_labels_does_not_change_the_score(labels):
    knn = kNN(3, PCA().fit(X, y)).fit(X, labels)
    assert knn.score() == MultiDML_kNN(3).fit(X, labels).score_all()[0] == 0.96
    assert (knn.predict_proba().argmax(axis=1) == y).mean() == 0.96
