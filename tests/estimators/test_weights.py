"""Row weights, by their effect, and the balanced decision."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import ESTIMATORS, VOTERS, each, output, quick

import ordinal_dml as od
from ordinal_dml.metrics import c_index, macro_rank_mae

X, y = od.datasets.make_ordinal(1300, 6, 4, random_state=0)
X, X_test, y, y_test = X[:800], X[800:], y[:800], y[800:]
IS_CLEAN = np.arange(800) % 4 == 0
# The light rows follow another direction. Labels in reverse would share the clean one.
OTHER = od.datasets.equal_frequency_labels(X[:, -1], 4)
SPOILT, WEIGHTS = np.where(IS_CLEAN, y, OTHER), np.where(IS_CLEAN, 1, 0.001)


def quality(model):
    """Score a classifier's own predictions, or a learner's distance on clean rows."""
    if not is_classifier(model):
        knn = od.OrdinalKNN().fit(model.transform(X[IS_CLEAN]), y[IS_CLEAN])
        return c_index(y_test, knn.predict(model.transform(X_test)))
    return c_index(y_test, model.predict(X_test))


@each(ESTIMATORS)
def test_wrong_labels_of_little_weight_do_little_harm(cls):
    clean = quality(quick(cls).fit(X[IS_CLEAN], y[IS_CLEAN]))
    # Light rows take their places among the neighbours too.
    params = {"n_neighbors": 28} if cls is od.OrdinalKNN else {}
    weighted = quality(quick(cls, **params).fit(X, SPOILT, sample_weight=WEIGHTS))
    assert weighted > clean - 0.035
    assert weighted > quality(quick(cls).fit(X, SPOILT)) + 0.02


@each(ESTIMATORS)
def test_a_row_of_weight_zero_is_absent(cls):
    spoilt = np.where(IS_CLEAN[:, None], X, 50 * X)
    weighted = quick(cls).fit(spoilt, SPOILT, sample_weight=IS_CLEAN)
    without = quick(cls).fit(X[IS_CLEAN], y[IS_CLEAN])
    assert_allclose(output(weighted, X_test), output(without, X_test), atol=1e-6)


@each([cls for cls in ESTIMATORS if "SVOR" not in cls.__name__])
def test_only_ratios_matter(cls, data):
    weights = np.random.default_rng(0).integers(1, 4, 90)
    fits = [
        quick(cls).fit(*data, sample_weight=w)
        for w in (weights, 1024 * weights, 7.0, None)
    ]
    outputs = [output(model, data[0]) for model in fits]
    assert_array_equal(outputs[0], outputs[1])
    assert_allclose(outputs[2], outputs[3], atol=1e-9)


@each(ESTIMATORS)
@pytest.mark.parametrize(
    "weights", [-np.ones(90), np.ones(89), np.full(90, np.nan), np.zeros(90)]
)
def test_bad_weights_are_named(cls, weights, data):
    with pytest.raises(ValueError, match="sample_weight"):
        quick(cls).fit(*data, sample_weight=weights)


def test_a_weight_multiplies_a_vote_and_a_rows_chains(data):
    model = od.OrdinalKNN(3).fit(
        [[0], [1], [2], [3]], [0, 1, 1, 2], sample_weight=[6, 0, 1, 3]
    )
    assert_allclose(model.predict_proba([[1]]), [[0.6, 0.1, 0.3]])
    assert model.kneighbors([[1]])[1].tolist() == [[0, 2, 3]]
    weights = np.random.default_rng(0).uniform(1, 3, 90)
    learner = quick(od.CMOML).fit(*data, sample_weight=weights)
    counts = od.count_chains(learner.transform(), data[1], per_sample=True)
    assert learner.metadata()["final_objective"] == pytest.approx(
        counts @ weights / weights.mean()
    )


@each(VOTERS)
@pytest.mark.parametrize("penalty", ["l1", "balanced", "zero_one"])
def test_a_class_without_weight_keeps_its_column(cls, penalty):
    model = quick(cls, penalty=penalty).fit(X, y, sample_weight=y != 1)
    assert (
        model.predict_proba(X).shape == (800, 4)
        and not model.predict_proba()[:, 1].any()
    )
    assert set(model.predict(X)) == {0, 2, 3}


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_a_nested_learner_through_a_search_and_pipelines(routing):
    expected = od.MCVSVOR().fit(X, SPOILT, sample_weight=WEIGHTS / WEIGHTS.mean()).coef_
    with sklearn.config_context(enable_metadata_routing=routing):
        knn = od.OrdinalKNN(7, make_pipeline("passthrough", od.MCVSVOR()))
        scaler = StandardScaler(with_mean=False, with_std=False)
        if routing:
            knn.set_fit_request(sample_weight=True)
            scaler.set_fit_request(sample_weight=False)
        search = GridSearchCV(
            make_pipeline(scaler, knn), {}, scoring=od.metrics.get_scorer("c_index")
        )
        search.fit(
            X,
            SPOILT,
            **{"sample_weight" if routing else "ordinalknn__sample_weight": WEIGHTS},
        )
    assert_allclose(search.best_estimator_[-1].dml_algorithm_[-1].coef_, expected)


@each([od.MCVSVOR, od.KMCVSVOR, od.LODML, od.CMOML])
def test_negligible_rows_count_as_absent(cls):
    light, absent = (
        quick(cls).fit(X, SPOILT, sample_weight=IS_CLEAN + w) for w in (1e-6, 0)
    )
    assert_allclose(light.transform(X), absent.transform(X), atol=1e-4)


def test_a_learner_without_weights_still_never_sees_absent_rows(dml):
    model = od.OrdinalKNN(7, dml.LDA()).fit(X, SPOILT, sample_weight=IS_CLEAN)
    assert len(model.dml_algorithm_.X_) == 200


@each([od.CMOML, od.KCMOML])
def test_weights_in_the_place_of_sizes_are_pointed_out(cls):
    for weights in (WEIGHTS, 1 + IS_CLEAN):
        with pytest.raises(ValueError, match="sample_weight="):
            quick(cls).fit(X, y, weights)
    with pytest.warns(UserWarning, match="sample_weight="):
        quick(cls).fit(X, y, 1 + np.arange(800) % 9)


@each(VOTERS)
def test_the_balanced_penalty_finds_rare_ends_and_leaves_probabilities_alone(cls):
    features, fine = od.datasets.make_ordinal(2000, 4, 20, noise=1.0, random_state=0)
    ranks = np.digitize(fine, [1, 19])
    params = {"n_neighbors": 40} if cls is od.OrdinalKNN else {}
    plain, balanced = (
        quick(cls, penalty=penalty, **params).fit(features[:1000], ranks[:1000])
        for penalty in ("l1", "balanced")
    )
    test, truth = features[1000:], ranks[1000:]
    probabilities = plain.predict_proba(test)
    assert_array_equal(balanced.predict_proba(test), probabilities)
    assert (
        macro_rank_mae(truth, balanced.predict(test))
        < macro_rank_mae(truth, plain.predict(test)) - 0.15
    )
    costs = (
        np.abs(np.subtract.outer(range(3), range(3)))
        / np.bincount(ranks[:1000])[:, None]
    )
    expected = probabilities @ costs
    assert_allclose(
        expected[np.arange(1000), balanced.predict(test)], expected.min(axis=1)
    )
