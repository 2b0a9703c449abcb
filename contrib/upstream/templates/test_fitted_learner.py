from functools import partial

import pytest
from dml import LDA, dml_plot, knn_plot
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris
from sklearn.neighbors import KNeighborsClassifier


@pytest.mark.parametrize(
    "plot", [knn_plot, partial(dml_plot, clf=KNeighborsClassifier())]
)
def test_the_learner_and_the_points_stay_as_they_are(plot):
    X, y = load_iris(return_X_y=True)
    learner = LDA().fit(X, y)
    before = learner.transformer().copy()
    figure = plot(
        X, y, dml=learner, dml_fitted=True, transform=False, grid_split=[9, 9]
    )
    assert_array_equal(learner.transformer(), before)
    assert_array_equal(figure.axes[0].collections[-1].get_offsets(), X[:, :2])
