import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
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
def test_unordered_words_warn(metric):
    with pytest.warns(od.LabelOrderWarning, match="high < low < medium"):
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
