from dml import LDA, PCA, dml_multiplot
from sklearn.datasets import load_iris


def test_each_learner_gets_its_panel():
    X, y = load_iris(return_X_y=True)
    figure = dml_multiplot(X, y, dmls=[LDA(), PCA()], grid_split=[9, 9])
    assert [len(ax.collections[-1].get_offsets()) for ax in figure.axes] == [150, 150]
