"""Whatever is held out is held out by whole groups."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from support import VOTERS, each, quick

import ordinal_dml as od


def make_visits(n_people, n_visits, seed):
    """Each person has features that barely change, and an effect that none shows."""
    rng = np.random.default_rng(seed)
    people = np.arange(n_people).repeat(n_visits)
    X = rng.normal(size=(n_people, 5))[people] + rng.normal(0, 0.1, (len(people), 5))
    score = X[:, 0] + X[:, 1] + rng.normal(size=n_people)[people]
    return X, np.digitize(score + rng.normal(0, 0.2, len(X)), [-1.5, 0, 1.5]), people


X, y, PEOPLE = make_visits(200, 6, 0)
X_new, y_new, _ = make_visits(2000, 1, 1)


def error(predicted, truth):
    return np.abs(predicted - truth).mean()


@each(VOTERS)
def test_a_models_own_error_is_that_on_new_people(cls):
    model = quick(cls).fit(X, y, groups=PEOPLE)
    new = error(model.predict(X_new), y_new)
    assert error(model.predict(), y) == pytest.approx(new, rel=0.15)
    by_row = quick(cls).fit(X, y, groups=np.arange(len(y)))
    assert error(by_row.predict(), y) < 0.6 * new


def test_a_users_guide_is_held_out_by_group():
    model = quick(od.OrdinalCaseClassifier, guide=DecisionTreeRegressor())
    model.fit(X, y, groups=PEOPLE)
    own, new = (
        np.corrcoef(model.predict_latent(rows), truth)[0, 1]
        for rows, truth in ((None, y), (X_new, y_new))
    )
    assert own == pytest.approx(new, abs=0.12)


@pytest.mark.parametrize("sizes", [[1, 2, 3] * 40, [40] * 6, [700, 30, 5]], ids=len)
@pytest.mark.parametrize("weighted", [False, True])
def test_neighbors_are_the_nearest_rows_of_other_groups(sizes, weighted):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    points = 5 * rng.normal(size=(len(sizes), 3))[groups] + rng.random((len(groups), 3))
    weights = rng.integers(0, 4, len(groups)) if weighted else np.ones(len(groups))
    model = od.OrdinalKNN(9).fit(
        points, rng.integers(0, 3, len(groups)), weights, groups=groups
    )
    apart = cdist(points, points)
    apart[(groups[:, None] == groups) | (weights == 0)] = np.inf
    distances, rows = pickle.loads(pickle.dumps(model)).kneighbors()
    assert_array_equal(rows, np.argsort(apart)[:, :9])
    assert_allclose(distances, np.sort(apart)[:, :9])


@each(VOTERS)
def test_no_explanation_holds_its_own_group_or_any_group_twice(cls):
    model = quick(cls).fit(X[:120], y[:120], groups=PEOPLE[:120])
    for row, case in enumerate(model.explain(n_comparables=3)):
        contrasts = [each.index for each in (case.contrasts or {}).values()]
        assert PEOPLE[row] not in PEOPLE[[*case.neighbors.indices, *contrasts]]
        people = PEOPLE[[each.index for each in case.comparables]]
        assert len(set(people) - {PEOPLE[row]}) == len(people) > 0
        # An ensemble has no single distance, so it can only show its voters.
        listed = (
            case.neighbors.indices if cls is od.OrdinalMetricEnsemble else range(120)
        )
        assert len(people) == min(3, len(set(PEOPLE[listed])))


def test_novelty_is_even_for_new_people():
    model = quick(od.OrdinalCaseClassifier).fit(X, y, groups=PEOPLE)
    assert np.median(model.novelty(X_new)) == pytest.approx(0.5, abs=0.12)


def test_auto_sizes_are_not_fooled_by_a_persons_own_rows():
    model = od.OrdinalKNN("auto")
    assert model.fit(X, y, groups=range(len(X))).n_neighbors_ <= 7
    assert model.fit(X, y, groups=PEOPLE).n_neighbors_ >= 30
    with pytest.warns(UserWarning, match="near-copies"):
        assert model.fit(X, y).n_neighbors_ >= 30


def test_intervals_cover_new_people():
    model, rates = od.ConformalOrdinalClassifier(), []
    for seed in (3, 2, 0):  # 200 people calibrate only to within about two points
        X, y, _ = make_visits(200, 6, seed)
        low, high = model.fit(X, y, groups=PEOPLE).predict_interval(X_new).T
        rates.append(((low <= y_new) & (y_new <= high)).mean())
    assert np.mean(rates) > 0.87
    assert (PEOPLE[model.estimator_.kneighbors()[1]] != PEOPLE[:, None]).all()


@pytest.mark.parametrize(
    "labels",
    [
        [f"p{each}" for each in PEOPLE],
        [("site", each) for each in PEOPLE],
        [each if each % 2 else str(each) for each in PEOPLE.tolist()],
        pd.MultiIndex.from_arrays([PEOPLE // 7, PEOPLE % 7]),
        pd.DataFrame({"person": PEOPLE * 1.5}),
        pd.Series(pd.to_datetime(PEOPLE, unit="D"), index=PEOPLE[::-1]),
    ],
    ids=["text", "tuples", "mixed", "MultiIndex", "one column", "dates"],
)
def test_any_hashable_labels(labels):
    expected = od.OrdinalKNN().fit(X, y, groups=PEOPLE).predict()
    assert_array_equal(od.OrdinalKNN().fit(X, y, groups=labels).predict(), expected)


@each([*VOTERS, od.ConformalOrdinalClassifier])
@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (PEOPLE[1:], "one label for each of the 1200 rows"),
        ([*PEOPLE[1:], None], "missing label at position 1199"),
        (np.where(PEOPLE == 1, np.nan, PEOPLE), "missing label at position 6"),
        (0 * PEOPLE, "Two groups or more"),
        ([[each] * 2 for each in PEOPLE], "hashable"),
    ],
    ids=["short", "None", "NaN", "one", "lists"],
)
def test_bad_groups_are_named(cls, groups, message):
    with pytest.raises(ValueError, match=message):
        cls().fit(X, y, groups=groups)


def test_two_groups_serve_a_classifier_but_not_its_folds():
    halves = PEOPLE % 2
    model = quick(od.OrdinalCaseClassifier).fit(X, y, groups=halves)
    assert error(model.predict(), y) < 0.7
    with pytest.raises(ValueError, match="too few groups"):
        od.ConformalOrdinalClassifier().fit(X, y, groups=halves)


@each(VOTERS)
def test_copies_are_one_group_unless_groups_say_otherwise(cls):
    copies = np.arange(300).repeat(3)
    with pytest.warns(UserWarning, match=r"600 of the 900 rows are copies.*groups="):
        found = quick(cls).fit(X_new[copies], y_new[copies]).predict_proba()
    given = quick(cls).fit(X_new[copies], y_new[copies], groups=copies)
    assert_array_equal(found, given.predict_proba())
    apart = quick(cls).fit(X_new[copies], y_new[copies], groups=range(900))
    assert apart.score() > given.score() + 0.1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("noise", [0, 1], ids=["by a rule", "noisy"])
def test_the_repeats_of_a_coarse_table_are_no_copies(noise):
    rng = np.random.default_rng(0)
    coarse = rng.integers(0, 4, (600, 4))
    if noise:  # few profiles, each judged many times, as in a survey
        coarse = rng.integers(0, 9, (40, 4))[rng.integers(0, 40, 600)]
    grades = (coarse.sum(axis=1) + noise * rng.integers(0, 5, 600)) // 4
    distances = od.OrdinalKNN().fit(coarse, grades).kneighbors()[0]
    assert np.mean(distances[:, 0] == 0) > 0.8


@pytest.mark.filterwarnings("ignore:.*are copies")
@pytest.mark.parametrize("doubt", ["two labels differ", "the table is coarse"])
def test_row_order_does_not_decide_whether_rows_are_copies(doubt):
    rng = np.random.default_rng(0)
    if doubt == "two labels differ":
        table, grades = rng.normal(size=(24, 3)).repeat(3, 0), np.arange(72) // 3 % 3
        grades[[0, 3]] += 1
    else:
        table = rng.integers(0, 6, (30, 3)).repeat(2, 0)
        grades = table[:, 0] % 3
    expected = od.OrdinalKNN(1).fit(table, grades).predict()
    for _ in range(20):
        order = rng.permutation(len(table))
        found = od.OrdinalKNN(1).fit(table[order], grades[order]).predict()
        assert_array_equal(found, expected[order])


def test_routing_takes_groups_to_our_steps_unasked():
    model = make_pipeline(od.TableEncoder(), od.OrdinalKNN("auto"))
    with sklearn.config_context(enable_metadata_routing=True):
        fitted = cross_validate(
            model,
            X,
            y,
            cv=GroupKFold(2),
            params={"groups": PEOPLE},
            return_estimator=True,
        )["estimator"]
    assert min(each[-1].n_neighbors_ for each in fitted) >= 30


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_a_nested_search_and_its_steps(routing):
    knn = make_pipeline(od.OrdinalKNN())
    search = GridSearchCV(knn, {"ordinalknn__n_neighbors": [1, 40]}, cv=GroupKFold(3))
    with sklearn.config_context(enable_metadata_routing=routing):
        model = od.ConformalOrdinalClassifier(search, cv=2).fit(X, y, groups=PEOPLE)
    best = model.estimator_.best_estimator_[-1]
    assert best.n_neighbors == 40
    assert (PEOPLE[best.kneighbors()[1]] != PEOPLE[:, None]).all()


def test_a_step_may_decline_the_groups():
    with sklearn.config_context(enable_metadata_routing=True):
        knn = od.OrdinalKNN().set_fit_request(groups=False)
        model = od.ConformalOrdinalClassifier(knn).fit(X, y, groups=PEOPLE)
    plain, grouped = (od.OrdinalKNN().fit(X, y, groups=g) for g in (None, PEOPLE))
    nearest = [
        each.kneighbors()[1][:, 0] for each in (model.estimator_, plain, grouped)
    ]
    assert (nearest[0] == nearest[1]).all() and (nearest[0] != nearest[2]).any()


def test_a_few_groups_calibrate_as_a_few_rows_would():
    frozen = FrozenEstimator(LogisticRegression().fit(X_new, y_new))
    model = od.ConformalOrdinalClassifier(frozen)
    assert np.isfinite(model.fit(X[:48], y[:48]).thresholds_).all()
    assert np.isinf(model.fit(X[:48], y[:48], groups=PEOPLE[:48]).thresholds_).all()
