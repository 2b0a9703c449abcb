import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import WORDS, quick

import ordinal_dml as od
from ordinal_dml import OrdinalKNN

LINE, VOTES = np.arange(7.0)[:, None], [0, 0, 0, 1, 2, 3, 3]


@pytest.mark.parametrize(
    ("penalty", "expected"),
    [("l1", 1), ("zero_one", 0), (10 * np.tri(4, k=-1) + np.tri(4, k=-1).T, 3)],
)
def test_the_cheapest_class_wins(penalty, expected):
    assert OrdinalKNN(7, penalty=penalty).fit(LINE, VOTES).predict([[3]]) == expected


def test_a_tied_median_goes_to_the_class_nearest_the_mean():
    assert (
        OrdinalKNN(4)
        .fit(
            LINE[:4],
            [0, 1, 2, 9],
        )
        .predict([[0]])
        == 1
    )
    model = OrdinalKNN(4, label_order=range(10)).fit(LINE[:4], [0, 1, 2, 9])
    assert model.predict([[0]]) == 2


@pytest.mark.parametrize("n_features", [4, 30])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_votes_equal_scikit_learns(weights, n_features):
    X, y = od.datasets.make_ordinal(200, n_features, random_state=0)
    ours = OrdinalKNN(9, weights=weights).fit(X[50:], y[50:])
    theirs = KNeighborsClassifier(9, weights=weights).fit(X[50:], y[50:])
    assert_allclose(ours.predict_proba(X[:50]), theirs.predict_proba(X[:50]))
    assert_allclose(ours.kneighbors(X[:50], 4), theirs.kneighbors(X[:50], 4))
    assert_array_equal(ours.kneighbors(return_distance=False), theirs.kneighbors()[1])


def test_kernel_weights():
    found = OrdinalKNN(2, weights="kernel").fit([[1], [2]], [0, 1]).predict_proba([[0]])
    weights = 1 - (np.array([1, 2]) / 2.1) ** 2
    assert_allclose(found[0], weights / weights.sum())


def test_no_argument_means_leave_one_out(data):
    X, y = data
    expected = cross_val_predict(OrdinalKNN(), X, y, cv=LeaveOneOut())
    model = OrdinalKNN().fit(X, y)
    assert_array_equal(model.predict(), expected)
    assert model.score() == np.mean(expected == y) < 1


def test_a_large_tie_is_sampled_evenly():
    model = OrdinalKNN(10).fit(np.zeros((100, 1)), np.repeat([0, 1, 2], [20, 30, 50]))
    assert_allclose(model.predict_proba([[0]])[0], [0.2, 0.3, 0.5], atol=0.11)


def test_auto_takes_more_neighbors_under_more_noise():
    clean, noisy = (
        OrdinalKNN("auto").fit(
            *od.datasets.make_ordinal(400, 1, noise=noise, random_state=0)
        )
        for noise in (0, 2)
    )
    assert clean.n_neighbors_ <= 5 and noisy.n_neighbors_ >= 30


def test_a_copy_of_the_learner_is_fitted_with_the_order(data):
    X, y = data
    learner = quick(od.CMOML)
    model = OrdinalKNN(7, learner, label_order=WORDS).fit(X, WORDS[y])
    assert not hasattr(learner, "L_")
    assert_array_equal(model.dml_algorithm_.L_, learner.fit(X, y).L_)


def test_the_learners_order_is_adopted_but_never_contradicted(data):
    X, y = data
    learner = od.MCVSVOR(label_order=WORDS)
    assert_array_equal(OrdinalKNN(7, learner).fit(X, WORDS[y]).label_order_, WORDS)
    with pytest.raises(ValueError, match="contradicts"):
        OrdinalKNN(7, learner, label_order=sorted(WORDS)).fit(X, WORDS[y])


def test_a_frozen_learner_is_not_refitted(data):
    X, y = data
    learner = od.MCVSVOR().fit(X[:40], y[:40])
    expected = learner.transform(X)
    model = OrdinalKNN(7, FrozenEstimator(learner)).fit(X, y)
    assert_array_equal(model._embedding, expected)


def test_nested_parameters_can_be_searched(data):
    search = GridSearchCV(OrdinalKNN(7, od.MCVSVOR()), {"dml_algorithm__num_dims": [1]})
    assert search.fit(*data).best_estimator_._embedding.shape == (90, 1)


def test_a_penalty_of_the_wrong_shape_is_refused(data):
    with pytest.raises(ValueError, match="3 x 3"):
        OrdinalKNN(penalty=np.eye(2)).fit(*data)


@pytest.mark.parametrize("own_order", [None, WORDS])
def test_a_pipeline_as_the_learner_gets_the_order(own_order, data):
    X, y = data
    learner = make_pipeline(StandardScaler(), od.MCVSVOR(label_order=own_order))
    model = OrdinalKNN(7, learner, label_order=WORDS).fit(X, WORDS[y])
    expected = od.MCVSVOR().fit_transform(StandardScaler().fit_transform(X), y)
    assert_allclose(model._embedding, expected)
