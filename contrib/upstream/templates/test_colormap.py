import pytest
from dml import knn_pairplots
from sklearn.datasets import load_iris


@pytest.mark.filterwarnings("error::matplotlib.MatplotlibDeprecationWarning")
def test_each_class_gets_a_colour():
    X, y = load_iris(return_X_y=True)
    figure = knn_pairplots(X[:, :2], y, grid_split=[9, 9])
    assert len({bar.get_facecolor() for bar in figure.axes[0].patches}) == 3
