from dml import knn_pairplots
from sklearn.datasets import load_iris


def bars(X, y):
    figure = knn_pairplots(X, y, grid_split=[9, 9], label_colors=["r", "g", "b"])
    return [bar.get_height() for bar in figure.axes[0].patches]


def test_the_index_does_not_change_the_bars():
    frame = load_iris(as_frame=True).frame.sample(frac=1, random_state=0)
    X, y = frame.iloc[:, :2], frame.target
    assert bars(X, y) == bars(X.to_numpy(), y)
