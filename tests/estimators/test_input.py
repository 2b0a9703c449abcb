"""Every kind of label and feature input, through every estimator."""

import functools

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import (
    CLASSIFIERS,
    ESTIMATORS,
    ON_NUMBERS,
    WORDS,
    as_frame,
    each,
    output,
    quick,
)

import ordinal_dml as od
from ordinal_dml.metrics import c_index, get_scorer

X, y = od.datasets.make_ordinal(60, 3, 3, random_state=0)
X = np.round(4 * X)  # exact in every type
CATEGORICAL = pd.Categorical.from_codes(y, WORDS, ordered=True)
ARROW_ORDERED = pa.DictionaryArray.from_arrays(y, WORDS.tolist(), ordered=True)

# The target, the label_order argument, and the classes from lowest to highest.
TARGETS = {
    "gaps": (np.take([3, 5, 7], y), None, [3, 5, 7]),
    "uneven and negative": (np.take([-40, 0, 1], y), None, [-40, 0, 1]),
    "whole floats": (y + 1.0, None, [1.0, 2.0, 3.0]),
    "list": (y.tolist(), None, [0, 1, 2]),
    "unsigned": (y.astype(np.uint8), None, [0, 1, 2]),
    "numerals": (np.take(["1", "2", "10"], y), None, ["1", "2", "10"]),
    "half steps": (1.5 + y / 2, [1.5, 2.0, 2.5], [1.5, 2.0, 2.5]),
    "descending": (5 - y, [5, 4, 3], [5, 4, 3]),
    "words": (WORDS[y], WORDS.tolist(), WORDS),
    "categorical": (CATEGORICAL, None, WORDS),
    "shuffled series": (as_frame(X, y)[1], None, WORDS),
    "unused category": (CATEGORICAL.add_categories("extreme"), None, WORDS),
    "nullable": (pd.Series(y, dtype="Int64"), None, [0, 1, 2]),
    "nullable text": (pd.Series(WORDS[y], dtype="string"), WORDS, WORDS),
    "arrow": (pd.Series(y, dtype="int16[pyarrow]"), None, [0, 1, 2]),
    "arrow dictionary": (
        pd.Series(pd.arrays.ArrowExtensionArray(ARROW_ORDERED)),
        None,
        WORDS,
    ),
}


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


FEATURES = {
    "list": X.tolist(),
    "float32": X.astype(np.float32),
    "integers": X.astype(np.int8),
    "objects": X.astype(object),
    "fortran": np.asfortranarray(X),
    "strided": X.repeat(2, axis=1)[:, ::2],
    "read-only": read_only(X),
    "shuffled index": as_frame(X, y)[0],
    "index from 100": as_frame(X, y, range(100, 160))[0],
    "repeated index": as_frame(X, y, ["same"] * 60)[0],
    "nullable": as_frame(X, y)[0].astype({"f0": "Int64", "f1": "Float32"}),
    "arrow": as_frame(X, y)[0].astype("double[pyarrow]"),
}


def with_cell(value, dtype=float):
    frame = as_frame(X, y)[0].astype({"f1": dtype})
    frame.iloc[5, 1] = value
    return frame


BAD_FEATURES = {
    "nan": (with_cell(np.nan), "NaN in column 'f1'"),
    "nan in an array": (with_cell(np.nan).to_numpy(), "NaN in column 1"),
    "pandas NA": (with_cell(pd.NA, "Int64"), "NaN in column 'f1'"),
    "arrow null": (with_cell(None, "double[pyarrow]"), "NaN in column 'f1'"),
    "infinity": (with_cell(-np.inf), "infinity in column 'f1'"),
    "huge": (with_cell(1e200), "too large.*column 'f1'"),
    "text": (with_cell("tall", object), "'f1'.*text.*tall"),
    "dates": (as_frame(X, y)[0].assign(f1=pd.Timestamp(0)), "'f1'.*datetime"),
}
BAD_TARGETS = {
    "undeclared": (WORDS[y], ["low", "high"], "medium"),
    "recoded": (y, WORDS, "to_ranks"),
    "nan": (np.where(y == 1, np.nan, y), None, "missing"),
    "none": ([None, *WORDS[y[1:]]], WORDS, "missing"),
    "nan among words": ([np.nan, *WORDS[y[1:]]], None, "missing"),
    "pandas NA": (pd.Series([None, *y[1:]], dtype="Int64"), None, "missing"),
    "continuous": (y + 0.37 * X[:, 0], None, "equal_frequency_labels"),
    "one class": (0 * y, None, "one class"),
    "too short": (y[1:], None, "60 rows.*59"),
    "mixed types": ([1, *WORDS[y[1:]]], None, "mix"),
    "repeated in order": (y, [0, 1, 1, 2], "repeats"),
    "order as a set": (y, {0, 1, 2}, "lowest to highest"),
}
AWKWARD = {
    "constant column": (np.c_[X, np.full(60, 0.1)], y),
    "duplicate columns": (np.c_[X, X], y),
    "duplicate rows": (X.repeat(3, axis=0), y.repeat(3)),
    "more columns than rows": (
        np.tile(X, 30) + np.random.default_rng(0).random((60, 90)),
        y,
    ),
    "a class of one row": (
        np.r_[X, 1.5 * X[y == 2].mean(axis=0, keepdims=True)],
        np.r_[y, 3],
    ),
    "tiny": (X * 1e-6, y),
    "vast": (X * 1e6, y),
    "shifted": (X + 1e6, y),
    "far apart": (X + 1e4 * y[:, None], y),
    "one column": (X[:, :2] @ np.linalg.lstsq(X[:, :2], y - 1.0)[0][:, None], y),
}


def spread(classes, table):
    """Give the first estimator and the case classifier every case, others every third.

    The others call the same checks, so more would only repeat them.
    """
    pairs = [
        pytest.param(cls, case, id=f"{cls.__name__}-{name}")
        for i, cls in enumerate(classes)
        for j, (name, case) in enumerate(table.items())
        if not i or cls is od.OrdinalCaseClassifier or (i + j) % 3 == 0
    ]
    return pytest.mark.parametrize(("cls", "case"), pairs)


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table.keys())


@functools.cache
def plain_fit(cls):
    return quick(cls).fit(X, y)


def classifier(cls, **params):
    model = quick(cls, **params)
    return model if is_classifier(model) else od.OrdinalKNN(7, model)


@spread(ESTIMATORS, TARGETS)
def test_only_the_order_of_labels_matters(cls, case):
    target, label_order, order = case
    model = quick(cls, label_order=label_order).fit(X, target)
    assert_array_equal(output(model, X), output(plain_fit(cls), X))
    assert model.label_order_.tolist() == list(order)
    assert model.classes_.tolist() == sorted(order)
    if is_classifier(model):
        ranks = plain_fit(cls).predict(X)
        assert [repr(label) for label in model.predict(X).tolist()] == [
            repr(order[r]) for r in ranks
        ]
        assert_array_equal(
            model.predict_proba(X),
            plain_fit(cls).predict_proba(X)[:, np.argsort(order)],
        )
        assert model.score(X, target) == np.mean(ranks == y)


@cases(TARGETS)
def test_the_functions_read_the_same_order(case):
    target, label_order, _ = case
    assert_array_equal(od.to_ranks(target, label_order), y)
    assert od.count_chains(X, target, label_order=label_order) == od.count_chains(X, y)
    assert c_index(target, X[:, 0] + 0.1, label_order=label_order) == c_index(
        y, X[:, 0]
    )


@each(ESTIMATORS)
@pytest.mark.parametrize("pair", [[-1, 1], [False, True], ["no", "yes"]])
@pytest.mark.filterwarnings("ignore:Assuming the order no < yes")
def test_two_classes(cls, pair):
    model, plain = quick(cls).fit(X, np.take(pair, y // 2)), quick(cls).fit(X, y // 2)
    assert_array_equal(output(model, X), output(plain, X))
    if is_classifier(model):
        assert_array_equal(model.predict(X), np.take(pair, plain.predict(X)))
        assert plain.score(X, y // 2) > 0.8


@each(ESTIMATORS)
def test_words_without_an_order_are_refused(cls):
    with pytest.raises(ValueError, match=r"'high', 'low', 'medium'.*label_order"):
        quick(cls).fit(X, pd.Categorical(WORDS[y], WORDS, ordered=False))


@spread(ESTIMATORS, BAD_TARGETS)
def test_bad_labels_are_named(cls, case):
    target, label_order, message = case
    with pytest.raises(ValueError, match=message):
        quick(cls, label_order=label_order).fit(X, target)
    with pytest.raises(ValueError, match=message):
        od.count_chains(X, target, label_order=label_order)


@spread(ESTIMATORS, FEATURES)
def test_any_container_equals_a_float64_array(cls, case):
    before = np.array(case, dtype=float)
    assert_array_equal(output(quick(cls).fit(case, y), case), output(plain_fit(cls), X))
    assert od.count_chains(case, y) == od.count_chains(X, y)
    assert_array_equal(np.array(case, dtype=float), before)


@each(ESTIMATORS)
def test_booleans(cls):
    assert_array_equal(
        output(quick(cls).fit(X > 0, y), X > 0),
        output(quick(cls).fit(1.0 * (X > 0), y), X > 0),
    )


@spread(ON_NUMBERS, BAD_FEATURES)
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_bad_features_are_named(cls, case):
    features, message = case
    for call in (
        lambda: quick(cls).fit(features, y),
        lambda: output(plain_fit(cls), features),
        lambda: od.count_chains(features, y),
    ):
        with pytest.raises((ValueError, TypeError), match=message):
            call()


@each(ESTIMATORS)
def test_other_columns_are_refused(cls):
    with pytest.raises(ValueError, match=r"2 features.*3 features"):
        output(plain_fit(cls), X[:, :2])
    frame = as_frame(X, y)[0]
    model = quick(cls).fit(frame, y)
    with pytest.raises(ValueError, match="f0"):
        output(model, frame.iloc[:, 1:])
    if cls is od.OrdinalCaseClassifier:  # which takes them by name
        assert_array_equal(output(model, frame.iloc[:, ::-1]), output(model, frame))
        return
    with pytest.raises(ValueError, match="same order"):
        output(model, frame.iloc[:, ::-1])


@each(ESTIMATORS)
@cases(AWKWARD)
def test_awkward_data_gives_a_sensible_fit(cls, case):
    features, target = case
    model = classifier(cls).fit(features, target)
    assert np.isfinite(output(model, features)).all()
    assert c_index(target, model.predict(features)) > 0.85


@each(ESTIMATORS)
def test_a_thousand_rows_of_120_features(cls):
    features, target = od.datasets.make_ordinal(
        1200, 120, n_informative=3, random_state=0
    )
    features[:, :3] *= 5
    model = classifier(cls).fit(features[:1000], target[:1000])
    assert c_index(target[1000:], model.predict(features[1000:])) > 0.85


@each(ESTIMATORS)
@pytest.mark.parametrize("n_rows", [2, 3])
def test_sizes_shrink_to_very_few_rows(cls, n_rows):
    features, target = np.outer(range(n_rows), [1, 2]), np.arange(n_rows)
    model = quick(cls).fit(features, target)
    assert np.isfinite(output(model, features)).all()
    if hasattr(model, "transform"):
        assert (np.diff(model.transform()[:, 0]) > 0).all()
    else:
        assert_allclose(model.predict_proba(features).sum(axis=1), 1)
        assert len(model.explain(features)[0].neighbors) <= n_rows


@each(ESTIMATORS)
def test_one_row_can_be_predicted_but_not_fitted(cls):
    assert_allclose(output(plain_fit(cls), X[:1]), output(plain_fit(cls), X)[:1])
    with pytest.raises(ValueError, match="one class"):
        quick(cls).fit(X[:1], y[:1])


@each(ESTIMATORS)
def test_the_order_survives_pipelines_and_searches(cls):
    def scores(target, label_order):
        pipeline = make_pipeline(
            StandardScaler(), classifier(cls, label_order=label_order)
        )
        # Folds that do not depend on the labels' names.
        folds = [(np.arange(40), np.arange(40, 60)), (np.arange(20, 60), np.arange(20))]
        options = {
            "scoring": get_scorer("rank_mae"),
            "cv": folds,
            "error_score": "raise",
        }
        search = GridSearchCV(pipeline, {}, **options).fit(X, target)
        return [
            *cross_val_score(pipeline, X, target, **options),
            search.score(X, target),
        ]

    assert scores(WORDS[y], WORDS) == scores(as_frame(X, y)[1], None) == scores(y, None)


@each(CLASSIFIERS)
def test_a_fold_without_a_class_keeps_the_rank_distances(cls):
    model = quick(cls).fit(X[y != 1], CATEGORICAL[y != 1])
    assert model.label_order_.tolist() == ["low", "high"]
    assert model.predict_proba(X).shape == (60, 2)
    errors = np.abs(np.where(model.predict(X) == "low", 0, 2) - y)
    assert get_scorer("rank_mae")(model, X, WORDS[y]) == -errors.mean()
    on_numbers = quick(cls).fit(X[y != 1], y[y != 1])
    assert get_scorer("rank_mae")(on_numbers, X, y) == -errors.mean()


@each(CLASSIFIERS)
@pytest.mark.filterwarnings("ignore:Labels passed were")
def test_log_loss_with_words(cls):
    model = quick(cls, label_order=WORDS).fit(X, WORDS[y])
    expected = log_loss(y, plain_fit(cls).predict_proba(X))
    assert log_loss(WORDS[y], model.predict_proba(X)) == pytest.approx(expected)


RECODERS = {
    "voting": lambda m, t: VotingClassifier([("m", m)]).fit(X, t).predict(X),
    "stacking": lambda m, t: StackingClassifier([("m", m)], cv=2).fit(X, t).predict(X),
    "bagging": lambda m, t: (
        BaggingClassifier(m, 3, random_state=0).fit(X, t).predict(X)
    ),
    "calibration": lambda m, t: (
        CalibratedClassifierCV(m, ensemble=False, cv=2).fit(X, t).predict(X)
    ),
    "cross_val_predict": lambda m, t: cross_val_predict(
        m, X, t, cv=2, method="predict_proba"
    ).argmax(axis=1),
}


@each(CLASSIFIERS)
@cases(RECODERS)
def test_meta_estimators_that_recode_need_to_ranks(cls, case):
    assert c_index(y, case(quick(cls), od.to_ranks(WORDS[y], WORDS))) > 0.8
    with pytest.raises(ValueError, match="to_ranks"):
        case(quick(cls, label_order=WORDS), WORDS[y])
