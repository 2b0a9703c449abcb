"""Quantiles, the ranked probability score, and conformal intervals."""

import pickle

import numpy as np
import pandas as pd
import pytest
from mapie.classification import SplitConformalClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator
from support import CLASSIFIERS, WORDS, as_frame, each, quick

import ordinal_dml as od
from ordinal_dml import ConformalOrdinalClassifier
from ordinal_dml.metrics import get_scorer, ranked_probability_score

X, y = od.datasets.make_ordinal(6000, 3, 6, noise=0.6, random_state=0)
X_test, y_test = X[4000:], y[4000:]


def covered(model, X=X_test, y=y_test):
    low, high = model.predict_interval(X).T
    return (low <= y) & (y <= high)


@each(CLASSIFIERS)
def test_quantiles_follow_the_distribution(cls, data):
    model = quick(cls).fit(*as_frame(*data))
    samples = as_frame(*data)[0]
    below = 1 - model.predict_cumulative_proba(samples)
    expected = [WORDS[(below < q).sum(axis=1)] for q in (0.11, 0.52, 0.93)]
    assert_array_equal(model.predict_quantile(samples, [0.11, 0.52, 0.93]).T, expected)
    assert_array_equal(model.predict_quantile(samples, 0.93), expected[2])
    for q in (1.2, -0.1, "0.5", [[0.5]], np.nan):
        with pytest.raises(ValueError, match=r"^q must"):
            model.predict_quantile(samples, q)


def test_quantiles_at_the_ends_and_on_a_step():
    model = od.OrdinalKNN(10).fit(
        np.arange(12)[:, None], [1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 0, 4]
    )
    assert model.predict_quantile([[0]], [0, 0.3, 0.31, 0.8, 1]).tolist() == [
        [1, 1, 2, 2, 3]
    ]


def test_the_ranked_probability_score():
    assert (
        ranked_probability_score([0, 3], [[1, 1, 0], [1, 0, 0]], label_order=range(4))
        == 2
    )
    above = [[0.8, 0.1], [0.6, 0.5]]
    found = ranked_probability_score(
        ["low", "high"], above, label_order=WORDS, sample_weight=[3, 1]
    )
    assert found == pytest.approx((3 * (0.64 + 0.01) + 0.16 + 0.25) / 4)
    with pytest.raises(ValueError, match="label_order_"):
        ranked_probability_score([0, 2], above)
    with pytest.raises(ValueError, match="falls"):
        ranked_probability_score([0, 2], [[0.1, 0.9]] * 2, label_order=range(3))


@pytest.mark.parametrize("model", [od.MCVSVOR(), LogisticRegression()], ids=repr)
def test_its_scorer_on_words_and_a_class_that_the_fit_lacked(model, data):
    frame, words = as_frame(*data)
    high = model.fit(frame[words != "medium"], words[words != "medium"]).predict_proba(
        frame
    )[:, :1]
    expected = ((high - (data[1][:, None] > [0, 1])) ** 2).sum(axis=1).mean()
    assert get_scorer("ranked_probability_score")(model, frame, words) == pytest.approx(
        -expected
    )


FROZEN = {
    "smooth": od.MCVSVOR().fit(X[:300], y[:300]),
    "ties": DecisionTreeClassifier(max_depth=2, random_state=0).fit(X[:300], y[:300]),
    "lacks a class": LogisticRegression().fit(
        X[:300][y[:300] != 5], y[:300][y[:300] != 5]
    ),
}


@pytest.mark.parametrize("name", FROZEN)
@pytest.mark.parametrize(("n_rows", "coverage"), [(9, 0.9), (14, 0.8), (60, 0.9)])
def test_the_split_guarantee_by_simulation(name, n_rows, coverage):
    rng, rates = np.random.default_rng(0), []
    model = ConformalOrdinalClassifier(
        FrozenEstimator(FROZEN[name]), coverage, label_order=range(6)
    )
    for _ in range(200):
        rows = rng.integers(300, 6000, n_rows + 100)
        model.fit(X[rows[:n_rows]], y[rows[:n_rows]])
        rates.append(covered(model, X[rows[n_rows:]], y[rows[n_rows:]]).mean())
    exact = np.ceil((n_rows + 1) * coverage) / (n_rows + 1)
    error = 3 * np.std(rates) / np.sqrt(len(rates))
    assert np.mean(rates) > exact - error
    if name == "smooth":
        assert np.mean(rates) < exact + error


def test_too_few_rows_give_the_whole_scale():
    model = ConformalOrdinalClassifier(FrozenEstimator(FROZEN["smooth"])).fit(
        X[300:308], y[300:308]
    )
    assert (model.predict_interval(X_test) == [0, 5]).all()


def test_a_class_that_calibration_lacks_is_never_ruled_out_per_class():
    rows = 300 + np.flatnonzero(y[300:2000] != 5)
    frozen = FrozenEstimator(FROZEN["smooth"])
    model = ConformalOrdinalClassifier(frozen, per_class=True).fit(X[rows], y[rows])
    assert (model.predict_interval(X_test)[:, 1] == 5).all()
    assert model.predict_proba(X_test).shape == (2000, 6)


def test_per_class_covers_the_rare_classes():
    X, y = od.datasets.make_ordinal(16_000, 3, 20, noise=1, random_state=0)
    rare = np.digitize(y, [1, 19])
    worst = [
        pd.Series(covered(model.fit(X[:8000], rare[:8000]), X[8000:], rare[8000:]))
        .groupby(rare[8000:])
        .mean()
        .min()
        for model in (
            ConformalOrdinalClassifier(LogisticRegression(), per_class=p)
            for p in (False, True)
        )
    ]
    assert worst[0] < 0.6 and worst[1] > 0.83


@pytest.mark.parametrize(
    "estimator",
    [
        od.MCVSVOR(),
        LogisticRegression(),
        make_pipeline(StandardScaler(), od.OrdinalKNN(15)),
        make_pipeline(StandardScaler(), od.MCVSVOR(label_order=[*"fedcba"])),
    ],
    ids=["ours", "theirs", "pipeline", "pipeline with an order"],
)
def test_words_keep_their_order_around_any_classifier(estimator):
    order = np.array([*"fedcba"], dtype=object)
    words = pd.Categorical.from_codes(y[:1000], order, ordered=True)
    model = ConformalOrdinalClassifier(estimator, n_jobs=2).fit(X[:1000], words)
    low, high = (od.to_ranks(ends, order) for ends in model.predict_interval(X_test).T)
    assert 0.88 < np.mean((low <= y_test) & (y_test <= high)) < 0.96
    assert np.mean(high - low) < 3
    assert od.metrics.c_index(y_test, od.to_ranks(model.predict(X_test), order)) > 0.8
    assert model.classes_.tolist() == sorted(order)
    assert model.predict_proba(X_test)[y_test == 0, -1].mean() > 0.4


def test_a_raw_table_and_what_is_passed_on():
    table, stages = od.datasets.make_clinic(200, random_state=0)
    model = pickle.loads(
        pickle.dumps(ConformalOrdinalClassifier(cv=2).fit(table, stages))
    )
    assert_array_equal(model.predict(table), model.estimator_.predict(table))
    assert_allclose(model.predict_proba(table), model.estimator_.predict_proba(table))
    assert model.explain(table[:1])[0].label == "P0001"
    assert set(model.predict_interval(table).ravel()) <= set(stages)
    assert not hasattr(ConformalOrdinalClassifier(LogisticRegression()), "explain")


def test_weights_enter_the_fit_and_the_calibration():
    is_clean = np.arange(2000) % 2 == 0
    model = ConformalOrdinalClassifier(od.MCVSVOR())
    model.fit(
        X[:2000],
        np.where(is_clean, y[:2000], 5 - y[:2000]),
        np.where(is_clean, 1, 1e-3),
    )
    assert 0.87 < covered(model).mean() < 0.93
    assert np.diff(model.predict_interval(X_test)).mean() < 2.5


def test_groups_stay_together():
    copies = np.arange(1500) // 5
    model = ConformalOrdinalClassifier(od.OrdinalKNN(4), cv=GroupKFold(3))
    assert covered(model.fit(X[copies], y[copies], groups=copies)).mean() > 0.88
    model.set_params(cv=3).fit(X[copies], y[copies], groups=copies)
    assert covered(model).mean() > 0.88


@pytest.mark.filterwarnings("ignore::ordinal_dml.LabelOrderWarning")
def test_scikit_learns_checks():
    excused = {
        "check_sample_weight_equivalence_on_dense_data": "repeats change the folds"
    }
    excused["check_sample_weight_equivalence_on_sparse_data"] = "likewise"
    excused["check_classifiers_classes"] = "three words do not show their order"
    model = ConformalOrdinalClassifier(LogisticRegression(tol=1e-2), cv=2)
    assert (
        len(check_estimator(model, expected_failed_checks=excused, on_skip=None)) > 40
    )


# MAPIE tries a fitted model on a row of zeros before it trusts it.
@pytest.mark.filterwarnings("ignore:Column", "ignore:X does not have valid")
def test_mapie_takes_a_model_of_a_table_with_dates_as_text():
    table = pd.DataFrame(X[:1500]).add_prefix("x")
    table["month"] = ["Jan-2018", "Feb-2018", "Mar-2018"] * 500
    model = od.OrdinalCaseClassifier(guide="additive").fit(table[:300], y[:300])
    peer = SplitConformalClassifier(model, 0.9).conformalize(table[300:900], y[300:900])
    sets = peer.predict_set(table[900:])[1][:, :, 0]
    assert sets[np.arange(600), y[900:1500]].mean() == pytest.approx(0.9, abs=0.04)
