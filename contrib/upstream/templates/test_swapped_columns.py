import numpy as np
import pytest
from dml import classifier_plot, classifier_plot_3d


class Recording:
    def predict(self, X):
        self.means = X.mean(axis=0)
        return np.zeros(len(X), dtype=int)


@pytest.mark.parametrize(
    ("plot", "attrs"), [(classifier_plot, [1, 0]), (classifier_plot_3d, [1, 2, 0])]
)
def test_the_classifier_gets_its_own_order_of_columns(plot, attrs):
    X = np.array([[0.0, 10, 20], [1, 11, 21]])[:, : len(attrs)]
    clf = Recording()
    plot(X, [0, 1], clf, attrs, fitted=True, grid_split=[5, 5, 5])
    np.testing.assert_allclose(clf.means, X.mean(axis=0))
