"""Declared orders in every container, and labels that only look different."""

import enum
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_selection import RFE
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.multioutput import MultiOutputClassifier
from support import CLASSIFIERS, ESTIMATORS, WORDS, each, output, quick

import ordinal_dml as od
from ordinal_dml import metrics

X, y = od.datasets.make_ordinal(60, 3, 3, random_state=0)
ARROW = pa.DictionaryArray.from_arrays(y, WORDS.tolist(), ordered=True)
ENUM = pl.Series("y", WORDS[y].tolist(), pl.Enum(WORDS.tolist()))
CONTAINERS = {
    "arrow array": ARROW,
    "arrow chunks": pa.chunked_array([ARROW[:20], ARROW[20:]]),
    "polars": ENUM,
}
MIXED_ORDERS = [[1, 2, "3+"], ["none", 9, 5], list(enum.Enum("Grade", "C B A"))]


@each(ESTIMATORS)
@pytest.mark.parametrize("target", CONTAINERS.values(), ids=CONTAINERS)
def test_a_containers_own_order_is_kept(cls, target):
    model = quick(cls).fit(X, target)
    assert model.label_order_.tolist() == WORDS.tolist()
    assert_array_equal(output(model, X), output(quick(cls).fit(X, y), X))


@pytest.mark.parametrize("target", CONTAINERS.values(), ids=CONTAINERS)
def test_functions_and_splitters_keep_it_too(target):
    assert_array_equal(od.to_ranks(target), y)
    assert metrics.c_index(target, y + 0.5) == 1
    folds = [(np.arange(40), np.arange(40, 60))]
    options = {"scoring": metrics.get_scorer("rank_mae"), "cv": folds}
    found = cross_val_score(od.MCVSVOR(), X, target, **options)
    assert found == cross_val_score(od.MCVSVOR(), X, y, **options)


def test_a_class_called_none_that_pandas_read_as_a_gap():
    saved, order = "pain\nSome\nNone\nMuch\n", ["None", "Some", "Much"]
    with pytest.raises(ValueError, match=r"position 1.*keep_default_na=False"):
        od.to_ranks(pd.read_csv(io.StringIO(saved)).pain, order)
    kept = pd.read_csv(io.StringIO(saved), keep_default_na=False, na_values=[""])
    assert_array_equal(od.to_ranks(kept.pain, order), [1, 0, 2])


def test_a_list_of_arrow_scalars_keeps_it():
    assert_array_equal(od.to_ranks(list(CONTAINERS["arrow chunks"])), y)


@each(CLASSIFIERS)
@pytest.mark.parametrize("order", MIXED_ORDERS, ids=str)
def test_a_declared_order_may_mix_types(cls, order):
    target, plain = [order[rank] for rank in y], quick(cls).fit(X, y)
    model, ranks = quick(cls, label_order=order).fit(X, target), plain.predict(X)
    assert model.predict(X).tolist() == [order[rank] for rank in ranks]
    assert model.classes_.tolist() == order
    assert_array_equal(model.predict_proba(X), plain.predict_proba(X))
    assert model.score(X, target) == plain.score(X, y)
    for name in ("c_index", "rank_mae"):
        scorer = metrics.get_scorer(name)
        assert scorer(model, X, target) == scorer(plain, X, y)
        assert scorer(model, X[y > 0], [order[r] for r in y[y > 0]]) == scorer(
            plain, X[y > 0], y[y > 0]
        )


def test_a_stata_scale_with_one_named_end():
    file = io.BytesIO()
    frame = pd.DataFrame({"q": y.astype("int8")})
    frame.to_stata(file, value_labels={"q": {0: "never"}})
    answers = pd.read_stata(io.BytesIO(file.getvalue()))["q"]
    assert od.CMOML(max_iter=0).fit(X, answers).label_order_.tolist() == ["never", 1, 2]


@each(CLASSIFIERS)
def test_two_words_warn_only_where_their_order_matters(cls):
    words = np.where(y > 0, "high", "low")
    model = quick(cls).fit(X, words)
    assert model.score(X, words) > 0.8 and model.predict_proba(X).shape == (60, 2)
    assert metrics.c_index(words, words) == 1 and metrics.rank_mae(words, words) == 0
    for call in (
        lambda: model.predict_cumulative_proba(X),
        lambda: metrics.c_index(words, X[:, 0]),
        lambda: od.to_ranks(words),
        lambda: od.MCVSVOR().fit(X, words).predict_latent(X),
        lambda: od.OrdinalKNN(penalty=[[0, 1], [5, 0]]).fit(X, words),
    ):
        with pytest.warns(od.LabelOrderWarning, match="high < low"):
            call()


@pytest.mark.parametrize(
    "pair",
    [("1", "1.0"), ("1", "01"), ("low", "Low"), ("a b", "a\u00a0 b "), (b"1", b"1 ")],
)
def test_two_spellings_are_shown_unless_both_are_declared(pair):
    target = [*pair] * 30
    for call in (
        lambda: od.MCVSVOR().fit(X, target),
        lambda: metrics.rank_mae(target, target),
    ):
        with pytest.raises(ValueError, match="spelling") as error:
            call()
        assert all(repr(label) in str(error.value) for label in pair)
    assert len(od.MCVSVOR(label_order=pair).fit(X, target).classes_) == 2


def test_score_refuses_labels_that_could_never_match():
    model = od.MCVSVOR(label_order=WORDS).fit(X, WORDS[y])
    for target in (y, WORDS[y].astype(bytes), np.char.title(WORDS[y].astype(str))):
        with pytest.raises(ValueError, match=r"the model predicts|spelling"):
            model.score(X, target)


def test_measurements_read_as_text_are_refused_but_grades_are_not():
    with pytest.raises(ValueError, match="equal_frequency_labels"):
        od.to_ranks([f"{value:.2f}" for value in X[:, 0]])
    assert od.to_ranks(["3.7", "10.0", "2.3"]).tolist() == [1, 2, 0]


LOSERS = {
    "decision_function": lambda m, t: cross_val_predict(
        m, X, t, method="decision_function"
    ),
    "rfe": lambda m, t: RFE(m, n_features_to_select=2).fit(X, t).estimator_,
    "adaboost": lambda m, t: AdaBoostClassifier(m, n_estimators=2).fit(X, t),
    "multioutput": lambda m, t: MultiOutputClassifier(m).fit(X, pd.DataFrame({"y": t})),
}


@pytest.mark.parametrize("tool", ["rfe", "adaboost", "multioutput"])
def test_tools_that_strip_a_categorical_need_label_order(tool):
    ordered = pd.Categorical.from_codes(y, WORDS, ordered=True)
    with pytest.raises(ValueError, match="label_order"):
        LOSERS[tool](od.MCVSVOR(), ordered)
    LOSERS[tool](od.MCVSVOR(label_order=WORDS), ordered)


def test_cross_validated_decisions_need_to_ranks():
    with pytest.raises(ValueError, match="to_ranks"):
        LOSERS["decision_function"](od.MCVSVOR(label_order=WORDS), WORDS[y])
