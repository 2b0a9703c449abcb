import pandas as pd
from dml import classifier_pairplots
from sklearn.datasets import load_iris
from sklearn.neighbors import KNeighborsClassifier


class Recording(KNeighborsClassifier):
    def fit(self, X, y):
        self.given_ = y
        return super().fit(X, y)


def test_the_classifier_sees_the_order():
    X, codes = load_iris(return_X_y=True)
    y = pd.Categorical.from_codes(codes, ["low", "middle", "high"], ordered=True)
    clf = Recording()
    classifier_pairplots(X[:, :2], y, clf, grid_split=[9, 9], label_colors=list("rgb"))
    assert list(clf.given_.categories) == ["low", "middle", "high"]
