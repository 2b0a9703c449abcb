import numpy as np
import pandas as pd
import pytest
from dml import MCVSVOR, MultiDML_kNN
from sklearn.base import clone


@pytest.mark.parametrize("constraints", ["explicit", "implicit"])
def test_the_duality_gap_certifies_the_optimum(constraints):
    y = np.repeat(np.arange(5), 2000)
    X = np.random.default_rng(0).standard_normal((len(y), 3)) + y[:, np.newaxis]
    model = MCVSVOR(constraints=constraints).fit(X, y)
    assert model.metadata()["duality_gap"] <= 1e-8


def test_neither_units_nor_the_spelling_of_labels_matter():
    X = np.random.default_rng(0).standard_normal((100, 2))
    ranks = np.digitize(X.sum(axis=1), [-1, 1])
    words = pd.Categorical.from_codes(ranks, ["low", "medium", "high"], ordered=True)
    expected = words.categories[MCVSVOR().fit(X, ranks).predict(X)]
    X *= [1e-4, 1e5]
    assert (MCVSVOR().fit(X, words).predict(X) == expected).all()
    with pytest.raises(ValueError, match="order"):
        MCVSVOR().fit(X, list(words))


def test_reordered_columns_and_a_continuous_target_are_refused():
    X = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["a", "b"])
    model = MCVSVOR(10).fit(X, (3 * X["a"]).astype(int))
    assert model.C == 10
    assert (model.decision_function(X).argmax(axis=1) == model.predict(X)).all()
    for method in (model.predict, model.transform, model.decision_function):
        with pytest.raises(ValueError, match="columns"):
            method(X[["b", "a"]])
    with pytest.raises(ValueError, match="continuous"):
        MCVSVOR().fit(X, X["a"])


def test_it_predicts_half_steps_and_improves_on_the_euclidean_distance():
    X = np.random.default_rng(0).standard_normal((400, 8))
    ranks = np.digitize(X[:, 0] - X[:, 1], [-1, 0, 1])
    model = clone(MCVSVOR()).fit(X[:200], ranks[:200] / 2)
    assert np.mean(model.predict(X[200:]) == ranks[200:] / 2) > 0.9
    knn = MultiDML_kNN(5, MCVSVOR()).fit(X[:200], ranks[:200])
    euclidean, learned = knn.score_all(X[200:], ranks[200:])
    assert learned > euclidean + 0.15
