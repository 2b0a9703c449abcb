import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from support import quick

import ordinal_dml as od
from ordinal_dml import OrdinalMetricEnsemble


def test_it_beats_one_metric_on_curved_classes():
    X = np.random.default_rng(0).standard_normal((700, 5))
    y = od.datasets.equal_frequency_labels(X[:, 0] ** 2 + np.sin(2 * X[:, 1]))
    single, several = (
        od.metrics.rank_mae(y[400:], model.fit(X[:400], y[:400]).predict(X[400:]))
        for model in (
            od.OrdinalKNN(7, od.CMOML(random_state=0)),
            OrdinalMetricEnsemble(random_state=0),
        )
    )
    assert several < single


def test_threads_do_not_change_the_model(data):
    one, two = (quick(OrdinalMetricEnsemble, n_jobs=n).fit(*data) for n in (1, 2))
    assert_array_equal(one.predict_proba(data[0]), two.predict_proba(data[0]))


def test_the_units_of_a_feature_do_not_matter(data):
    X, y = data
    scaled = X * [1, 1024, 1 / 64, 2]
    first, second = (
        quick(OrdinalMetricEnsemble).fit(A, y).predict_proba(A) for A in (X, scaled)
    )
    assert_allclose(first, second)


@pytest.mark.parametrize(("max_samples", "max_features"), [(0.5, 0.5), (60, 5)])
def test_members_see_their_share(max_samples, max_features):
    X, y = od.datasets.make_ordinal(120, 10, 3, random_state=0)
    model = OrdinalMetricEnsemble(
        3, quick(od.CMOML), max_samples=max_samples, max_features=max_features
    )
    members = model.fit(X, y).estimators_
    assert [member.X_.shape for member in members] == [(60, 10), (60, 5), (60, 5)]
    assert np.bincount(members[0].y_).tolist() == [20] * 3
    assert len({member.random_state for member in members}) == 3


def test_members_that_miss_the_signal_weigh_less():
    X, y = od.datasets.make_ordinal(400, 8, n_informative=1, random_state=0)
    model = OrdinalMetricEnsemble(8, od.MCVSVOR(), max_features=3, random_state=0).fit(
        X, y
    )
    informed = np.array([0 in columns for columns in model.estimators_features_])
    assert (
        model.estimator_weights_[informed].min()
        > 5 * model.estimator_weights_[~informed].max()
    )


def test_a_frozen_learner_sees_the_features_as_they_are(data):
    X, y = data
    learner = od.MCVSVOR().fit(X, y)
    model = OrdinalMetricEnsemble(2, FrozenEstimator(learner)).fit(X, y)
    single = od.OrdinalKNN("auto", od.MCVSVOR(), weights="kernel").fit(X, y)
    assert_allclose(model.predict_proba(X), single.predict_proba(X))
    assert_allclose(model.predict_proba(), single.predict_proba())


def test_a_precomputed_kernel(data):
    model = OrdinalMetricEnsemble(2, od.KMCVSVOR(kernel="precomputed"), random_state=0)
    assert (
        cross_val_score(model, rbf_kernel(data[0], gamma=0.1), data[1], cv=3).mean()
        > 0.7
    )


@pytest.mark.parametrize("verbose", [False, True])
def test_only_verbose_prints(verbose, data, capsys):
    quick(OrdinalMetricEnsemble, verbose=verbose).fit(*data)
    out, err = capsys.readouterr()
    assert not out and ("4/4" in err if verbose else not err)


@pytest.mark.parametrize("learner", [None, od.MCVSVOR()])
def test_a_pickle_holds_the_rows_once_and_gives_them_back(learner):
    X, y = od.datasets.make_ordinal(3000, 20, random_state=0)
    model = OrdinalMetricEnsemble(10, learner, random_state=0).fit(X, y)
    stored = pickle.dumps(model)
    assert len(stored) < 7 * X.nbytes
    loaded = pickle.loads(stored)
    assert_array_equal(loaded.predict_proba(X[:50]), model.predict_proba(X[:50]))
    for ours, theirs in zip(loaded.estimators_, model.estimators_, strict=True):
        assert_array_equal(ours.X_, theirs.X_)
