"""A nested estimator gets what scikit-learn would give it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, RepeatedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder
from support import WORDS, quick

import ordinal_dml as od
from ordinal_dml import ConformalOrdinalClassifier

X, y = od.datasets.make_ordinal(300, 3, 3, noise=1, random_state=0)


@pytest.mark.parametrize(
    "order", [[1, 2, 3], [2, 0, 1], ["a", "b", "c"], list(WORDS)], ids=str
)
def test_class_weight_meets_its_own_class(order):
    labels, alone = np.array(order)[y], LogisticRegression(class_weight={order[0]: 30})
    model = ConformalOrdinalClassifier(alone, label_order=order).fit(X, labels)
    assert_allclose(
        model.predict_proba(X), alone.fit(X, labels).predict_proba(X), atol=1e-6
    )


def test_a_pipeline_that_ends_in_ours_gets_the_users_labels():
    words = pd.Categorical.from_codes(y, WORDS, ordered=True)
    inner = make_pipeline(StandardScaler(), od.OrdinalKNN())
    fitted = ConformalOrdinalClassifier(inner).fit(X, words).estimator_
    assert_array_equal(fitted[-1].label_order_, WORDS)


def test_a_classifier_that_only_takes_codes_still_gets_them():
    class FromZero(LogisticRegression):
        def fit(self, X, y):
            if y.min():
                raise ValueError("Classes must be 0, 1, 2, ...")
            return super().fit(X, y)

    predicted = ConformalOrdinalClassifier(FromZero()).fit(X, y + 5).predict(X)
    assert_array_equal(predicted, FromZero().fit(X, y).predict(X) + 5)


def test_a_step_may_decline_the_weights():
    weights = 1 + 50.0 * (y == 2)
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        model = ConformalOrdinalClassifier(make_pipeline(scaler, LogisticRegression()))
        scaler, last = model.fit(X, y, weights).estimator_
    assert_allclose(scaler.mean_, X.mean(axis=0))
    assert_allclose(
        last.coef_, LogisticRegression().fit(scaler.transform(X), y, weights).coef_
    )


def test_a_step_that_routes_may_decline_them_too():
    weights = 1 + 50.0 * (y == 2)
    with sklearn.config_context(enable_metadata_routing=True):
        last = CalibratedClassifierCV(LogisticRegression())
        steps = StandardScaler(), last.set_fit_request(sample_weight=False)
        model = ConformalOrdinalClassifier(make_pipeline(*steps)).fit(X, y, weights)
    scaled = StandardScaler().fit_transform(X, sample_weight=weights)
    assert_allclose(model.predict_proba(X), last.fit(scaled, y).predict_proba(scaled))


def test_splits_may_be_masks():
    test = np.arange(300) % 2 == 0
    first, second = (
        ConformalOrdinalClassifier(od.MCVSVOR(), cv=[split]).fit(X, y).thresholds_
        for split in ((~test, test), (np.flatnonzero(~test), np.flatnonzero(test)))
    )
    assert_array_equal(first, second)


def test_a_conformal_models_feature_names_can_be_set_aside():
    model = ConformalOrdinalClassifier(od.MCVSVOR()).fit(
        pd.DataFrame(X).add_prefix("f"), y
    )
    names, model.feature_names_in_ = model.feature_names_in_, None
    assert model.feature_names_in_ is None and list(names) == ["f0", "f1", "f2"]


TYPED = pd.DataFrame(
    {
        "count": pd.array([None, *y[1:]], "Int64"),
        "small": X[:, 0].astype("float32"),
        "word": pd.array(WORDS[y], "string"),
        "level": pd.Categorical(y, ordered=True),
        "flag": pd.array([None, *(X[1:, 1] > 0)], "boolean"),
        "time": pd.date_range("2024-01-01", periods=300, tz="Asia/Tokyo", unit="ns"),
        "day": pd.date_range("2024-01-01", periods=300, unit="ms"),
        "wait": pd.timedelta_range("1h", periods=300, unit="ms"),
    }
)


@pytest.mark.parametrize(
    "table",
    [TYPED, pl.from_pandas(TYPED.drop(columns="level"))],
    ids=["pandas", "polars"],
)
def test_an_encoder_meets_the_types_that_it_was_fitted_on(table):
    def encode(rows):
        assert list(map(str, rows.dtypes)) == list(map(str, table.dtypes))
        return np.asarray(rows["small"])[:, None]

    model = quick(od.OrdinalCaseClassifier, encoder=FunctionTransformer(encode))
    contributions = model.fit(table, y).explain(table[:1])[0].contributions
    assert [name for name, value in contributions.items() if value] == ["small"]


def test_an_absent_row_does_not_make_an_encoder_leak():
    names = pd.DataFrame({"name": [f"n{each}" for each in np.arange(300) // 2]})
    model = quick(
        od.OrdinalCaseClassifier, encoder=TargetEncoder(target_type="continuous")
    )
    model.fit(names, y, np.arange(300) > 0)
    assert np.corrcoef(model.X_[:, 0], y)[0, 1] < 0.2


def test_a_subclass_of_our_encoder_is_called_and_does_not_leak():
    class Mirrored(od.TableEncoder):
        def transform(self, X):
            return -super().transform(X)

    table = pd.DataFrame({"name": [f"n{row // 3}" for row in range(300)], "x": X[:, 0]})
    own, mirrored = (
        quick(od.OrdinalCaseClassifier, encoder=each).fit(table, y)
        for each in ("auto", Mirrored())
    )
    assert_allclose(mirrored.X_, -own.X_)


PEOPLE = np.arange(len(y)) // 5
HEAVY = 1 + 9.0 * (y == 2)


def test_groups_reach_a_model_inside_a_search():
    search = GridSearchCV(od.OrdinalKNN(), {"n_neighbors": [3]}, cv=GroupKFold(2))
    model = ConformalOrdinalClassifier(search, cv=2).fit(
        X[PEOPLE], y[PEOPLE], groups=PEOPLE
    )
    found = model.estimator_.best_estimator_.kneighbors()[1]
    assert (PEOPLE[found] != PEOPLE[:, None]).all()


@pytest.mark.parametrize("routes", [False, True])
def test_groups_reach_a_splitter_at_any_depth(routes):
    inner = CalibratedClassifierCV(LogisticRegression(), cv=GroupKFold(2))
    with sklearn.config_context(enable_metadata_routing=routes):
        model = ConformalOrdinalClassifier(make_pipeline(StandardScaler(), inner), cv=2)
        model.fit(X, y, groups=PEOPLE)
    scaled, folds = StandardScaler().fit_transform(X), GroupKFold(2).split(X, y, PEOPLE)
    inner.set_params(cv=list(folds)).fit(scaled, y)
    assert_allclose(model.predict_proba(X), inner.predict_proba(scaled))


@pytest.mark.parametrize("cls", [VotingClassifier, StackingClassifier])
def test_weights_reach_the_members_of_a_committee(cls):
    options = {"voting": "soft"} if cls is VotingClassifier else {"cv": 2}
    inner = cls([("a", LogisticRegression())], **options)
    model = ConformalOrdinalClassifier(inner, cv=2).fit(X, y, HEAVY)
    assert_allclose(
        model.predict_proba(X), inner.fit(X, y, sample_weight=HEAVY).predict_proba(X)
    )


def test_a_member_that_takes_no_weights_is_named():
    members = [("a", LogisticRegression()), ("b", KNeighborsClassifier())]
    model = ConformalOrdinalClassifier(VotingClassifier(members, voting="soft"), cv=2)
    with pytest.warns(UserWarning, match="KNeighborsClassifier takes no sample_weight"):
        model.fit(X, y, HEAVY)


def test_repeated_folds_count_each_row_once():
    folds = RepeatedKFold(n_splits=2, n_repeats=10, random_state=0)
    model = ConformalOrdinalClassifier(LogisticRegression(), 0.98, cv=folds)
    assert np.isinf(model.fit(X[:30], y[:30]).thresholds_).all()


@pytest.mark.filterwarnings("error")
def test_inner_folds_do_not_warn_of_the_levels_that_they_hold_out():
    table = pd.DataFrame(
        {"x": X[:, 0], "who": [f"who {chr(97 + p % 20)}" for p in PEOPLE]}
    )
    model = ConformalOrdinalClassifier(cv=2).fit(table, y, groups=PEOPLE % 10)
    assert model.effects().equals(model.estimator_.effects())
    assert (model.novelty(table) == model.estimator_.novelty(table)).all()
    assert len(od.plotting.plot_effects(model)) == 2
    assert len(od.plotting.plot_importances(model).patches) == 2
