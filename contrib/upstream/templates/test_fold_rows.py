from dml import LDA, cross_validate, metadata_cross_validate
from sklearn.datasets import load_iris
from sklearn.neighbors import KNeighborsClassifier

FRAME = load_iris(as_frame=True).frame.sample(frac=1, random_state=0)
X, y = FRAME.drop(columns="target"), FRAME.target


def scores(X, y):
    plain = cross_validate(KNeighborsClassifier(), X, y, seed=0)
    learned = metadata_cross_validate(LDA(), X, y, [3], seed=0)
    return plain["SCORE"].tolist(), learned["3-NN"].tolist()


def test_a_shuffled_series_scores_as_an_array_does():
    assert scores(X.to_numpy(), y) == scores(X.to_numpy(), y.to_numpy())


def test_a_frame_scores_as_an_array_does():
    assert scores(X, y) == scores(X.to_numpy(), y.to_numpy())
