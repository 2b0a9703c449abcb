import numpy as np
from dml import classifier_plot_3d
from sklearn.tree import DecisionTreeClassifier


def test_a_trees_boundary_is_drawn():
    X = np.random.default_rng(0).standard_normal((30, 3))
    y = X[:, 0] > 0
    figure = classifier_plot_3d(X, y, DecisionTreeClassifier(), grid_split=[8, 8, 8])
    assert len(figure.axes[0].collections) == 2  # the boundary, and the points
