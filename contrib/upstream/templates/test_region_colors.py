import numpy as np
from dml import classifier_plot
from sklearn.neighbors import KNeighborsClassifier


def test_a_plane_that_lacks_the_outer_classes():
    X = np.random.default_rng(0).uniform(-1, 1, (300, 3))
    y = np.digitize(X[:, 0] + 3 * X[:, 2], [-2, 0, 2])
    figure = classifier_plot(X, y, KNeighborsClassifier(), [0, 1], grid_split=[20, 20])
    regions, points = figure.axes[0].collections[0], figure.axes[0].collections[-1]
    painted = [
        color[:3]
        for path, color in zip(regions.get_paths(), regions.get_facecolor())
        if len(path.vertices)
    ]
    np.testing.assert_allclose(painted, points.to_rgba(np.array([1, 2]))[:, :3])
