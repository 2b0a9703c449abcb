import functools
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.metrics import cohen_kappa_score, make_scorer, mean_absolute_error
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import WORDS

import ordinal_dml as od
from ordinal_dml import metrics

NAMES = ["c_index", "rank_mae", "macro_rank_mae", "quadratic_kappa"]
each_metric = pytest.mark.parametrize("metric", [getattr(metrics, n) for n in NAMES])
rng = np.random.default_rng(0)
TRUE = rng.integers(0, 3, 60)
PREDICTED = (TRUE + rng.integers(-1, 2, 60)).clip(0, 2)


@pytest.mark.parametrize("predicted", [PREDICTED, TRUE + rng.normal(size=60), 0 * TRUE])
def test_c_index_equals_a_walk_over_all_pairs(predicted):
    credits = [
        (1 + np.sign(predicted[j] - predicted[i])) / 2
        for i, j in itertools.permutations(range(60), 2)
        if TRUE[i] < TRUE[j]
    ]
    assert metrics.c_index(TRUE, predicted) == pytest.approx(np.mean(credits))


def test_c_index_takes_scores_against_words():
    scores = TRUE + rng.normal(size=60)
    found = metrics.c_index(WORDS[TRUE], scores, label_order=WORDS)
    assert found == metrics.c_index(TRUE, scores)


def test_kappa_equals_scikit_learns():
    expected = cohen_kappa_score(TRUE, PREDICTED, weights="quadratic")
    assert metrics.quadratic_kappa(TRUE, PREDICTED) == pytest.approx(expected)


def test_errors_are_in_ranks():
    assert metrics.rank_mae([3, 3, 3, 50], [3, 3, 5, 3]) == 0.75
    assert metrics.macro_rank_mae([3, 3, 3, 50], [3, 3, 5, 3]) == pytest.approx(7 / 6)


def test_a_declared_class_without_rows_keeps_its_place():
    assert metrics.rank_mae(["low"], ["high"], label_order=WORDS) == 2


@each_metric
@pytest.mark.parametrize(
    ("labels", "declared"),
    [
        ([3, 5, 7], False),
        ([-1.0, 0.0, 4.0], False),
        (["1", "2", "10"], False),
        ([1.5, 2.0, 2.5], True),
        ([2, 0, 1], True),
        (WORDS, True),
    ],
)
def test_only_the_order_matters(metric, labels, declared):
    true, predicted = np.take(labels, TRUE), np.take(labels, PREDICTED)
    found = metric(true, predicted, label_order=labels if declared else None)
    assert found == metric(TRUE, PREDICTED)


@each_metric
def test_series_pair_by_position_and_carry_their_order(metric):
    true = pd.Series(
        pd.Categorical.from_codes(TRUE, WORDS, True), index=range(60, 0, -1)
    )
    assert metric(true, pd.Series(WORDS[PREDICTED])) == metric(TRUE, PREDICTED)


@each_metric
def test_unordered_words_are_refused(metric):
    with pytest.raises(ValueError, match="label_order"):
        metric(WORDS[TRUE], WORDS[PREDICTED])


@each_metric
@pytest.mark.parametrize(
    ("true", "predicted", "order", "message"),
    [
        ([0, 1, None], [0, 1, 1], None, "missing"),
        ([0, 1, 1], [0, 1, np.nan], None, "missing"),
        ([0.1, 0.7], [0, 1], None, "equal_frequency_labels"),
        (["low", "top"], ["low", "low"], WORDS, "top"),
        ([0, 1], [0, 1, 1], None, "2 labels"),
        ([], [], None, "empty"),
    ],
)
def test_bad_labels_are_refused(metric, true, predicted, order, message):
    with pytest.raises(ValueError, match=message):
        metric(true, predicted, label_order=order)


@pytest.mark.parametrize("name", NAMES)
def test_scorers_find_the_order_inside_a_search(name, data):
    X, y = data
    model = make_pipeline(StandardScaler(), od.OrdinalKNN(label_order=WORDS))
    search = GridSearchCV(model, {"ordinalknn__n_neighbors": [5]}).fit(X, WORDS[y])
    expected = getattr(metrics, name)(y, od.to_ranks(search.predict(X), WORDS))
    sign = -1 if name.endswith("mae") else 1
    assert metrics.get_scorer(name)(search, X, WORDS[y]) == sign * expected


def test_an_unknown_scorer_is_refused():
    with pytest.raises(ValueError, match="c_index"):
        metrics.get_scorer("auc")


@pytest.mark.parametrize(
    "name", ["c_index", "rank_mae", "macro_rank_mae", "quadratic_kappa"]
)
def test_weights_are_repeats(name):
    rng = np.random.default_rng(0)
    true, predicted, repeats = rng.integers(0, [[11], [11], [4]], (3, 200))
    repeats[true == 5] = 0
    metric = functools.partial(getattr(od.metrics, name), label_order=range(11))
    expected = metric(true.repeat(repeats), predicted.repeat(repeats))
    assert metric(true, predicted, sample_weight=repeats) == pytest.approx(expected)
    with pytest.raises(ValueError, match="sample_weight"):
        metric(true, predicted, sample_weight=-repeats)


@pytest.mark.parametrize("routing", [False, True])
def test_scorers_get_the_weights_of_a_search_with_several(routing, data):
    weights = np.random.default_rng(0).integers(1, 5, 90)
    with sklearn.config_context(enable_metadata_routing=routing):
        model, theirs = (
            od.MCVSVOR(),
            make_scorer(mean_absolute_error, greater_is_better=False),
        )
        if routing:
            model.set_fit_request(sample_weight=True)
            theirs.set_score_request(sample_weight=True)
        scoring = {"ours": od.metrics.get_scorer("rank_mae"), "theirs": theirs}
        search = GridSearchCV(model, {"C": [0.1, 1]}, scoring=scoring, refit="ours")
        results = search.fit(*data, sample_weight=weights).cv_results_
    assert results["mean_test_ours"] == pytest.approx(results["mean_test_theirs"])


def test_a_scorer_can_decline_the_weights_also_once_stored():
    scorer = od.metrics.get_scorer("rank_mae").set_score_request(sample_weight=False)
    routing = pickle.loads(pickle.dumps(scorer)).get_metadata_routing()
    assert routing.score.requests == {"sample_weight": False}
