"""A column is used as it was meant, and one that names people is not kept."""

import datetime
import json
import pickle
import unicodedata
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from support import quick

import ordinal_dml as od

pytestmark = pytest.mark.filterwarnings("ignore:Column")
RNG = np.random.default_rng(7)
SIZE, IDLE = RNG.integers(0, 99, 400), RNG.normal(size=400)
GRADE = SIZE // 33
DAYS = pd.Timestamp("2020-02-03") + pd.to_timedelta(SIZE * 9, "D")


def table(cells, name="a"):
    return pd.DataFrame({name: cells, "idle": IDLE})


def fitted(X, y=GRADE, **params):
    return quick(od.OrdinalCaseClassifier, **params).fit(X[:300], y[:300])


def prose(words, joint=" "):
    others = RNG.integers(0, 60, (400, 8))
    spelled = (lambda n: f"w{n}") if joint else (lambda n: chr(0x5000 + n % 20))
    return [
        joint.join([*map(spelled, rest), words[grade]])
        for rest, grade in zip(others, GRADE, strict=True)
    ]


MEANT = {
    "day first": DAYS.strftime("%d-%m-%Y"),
    "month first": DAYS.strftime("%m/%d/%y"),
    "brackets": [f"({50 - n}.00)" if n < 50 else f"{n - 50}.00" for n in SIZE],
    "minus last": [f"{50 - n}-" if n < 50 else str(n - 50) for n in SIZE],
    "limits": ["<30" if n < 30 else ">70" if n > 70 else str(n) for n in SIZE],
    "digits": prose("135"),
    "emoji": prose("👎🤷👍"),
    "marks": prose(["कम", "काम", "कीम"]),
    "no spaces": prose(["很差", "还行", "极好"], ""),
    "long levels": [f"The school of the town of number {n}" for n in SIZE // 3],
    "clock": [datetime.time(n // 5, tzinfo=datetime.UTC) for n in SIZE],
    "hours": DAYS[::-1] + pd.to_timedelta(SIZE // 5, "h"),
    "weekdays": pd.Timestamp("2024-01-01")
    + pd.to_timedelta(7 * SIZE[::-1] + 2 * GRADE + RNG.random(400), "D"),
}


@pytest.mark.parametrize("kind", MEANT)
def test_the_deciding_column_decides(kind):
    X = table(MEANT[kind])
    assert fitted(X).score(X[300:], GRADE[300:]) > 0.88


def test_new_dates_are_read_in_the_order_of_the_fit():
    X = table(MEANT["day first"])
    model, unclear = fitted(X), DAYS.day <= 12
    assert_allclose(model.predict_proba(X[unclear]), model.predict_proba(X)[unclear])


def test_two_encodings_of_an_accent_are_one_level():
    X = table(np.array(["é", "è", "ê"])[GRADE])
    other = X.assign(a=[unicodedata.normalize("NFD", cell) for cell in X.a])
    assert_array_equal(fitted(X).predict_proba(other), fitted(X).predict_proba(X))


IDENTIFIERS = {
    "row_number": RNG.permutation(400) + 1,
    "customerId": RNG.permutation(400) * 977 + 7_310_001,
    "mail": [f"zq{i}@example.org" for i in range(400)],
    "name": [f"Zq{chr(97 + i % 20)} Van Zq{chr(97 + i // 20)}" for i in range(400)],
}


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_an_identifier_is_neither_used_nor_kept(name):
    X = table(IDENTIFIERS[name], name).assign(size=SIZE)
    with pytest.warns(UserWarning, match=f"'{name}' .*ignored") as caught:
        model = od.ConformalOrdinalClassifier(cv=2).fit(X, GRADE)
    assert len(caught) == 1 and model.estimator_.ignored_columns_ == [name]
    told = model.explain(X[:1].assign(**{name: None}), euclidean=True)
    assert set(told[0].neighbors.values[:, 0]) == {None}
    forms = told.to_html(), json.dumps(told.to_dict()), told.to_frame().to_csv()
    stored = pickle.dumps((model, told)).replace(b"\0", b"").decode("latin-1")
    assert not any("zqa" in f.lower() or "@example" in f for f in (*forms, stored))


@pytest.mark.parametrize(
    ("name", "cells", "params"),
    [
        ("a", np.arange(1600, 2000), {}),
        ("year", np.arange(400), {}),
        ("price", RNG.choice(100_000, 400, replace=False), {}),
        ("a", np.arange(400), {"monotonic_cst": {"a": 1}}),
    ],
)
def test_measured_whole_numbers_stay(name, cells, params):
    assert not fitted(table(cells, name), **params).ignored_columns_


def test_a_bare_number_for_a_percentage_is_refused():
    model = fitted(table([f"{n} %" for n in SIZE]))
    for cells in (SIZE / 100, SIZE.astype(str)):
        with pytest.raises(ValueError, match="'a' held percentages"):
            model.predict(table(cells))


def test_one_unreadable_cell_is_shown():
    model = fitted(table([f"${n}" for n in SIZE]))
    with pytest.warns(UserWarning, match="'a' cannot be read in 1 of.*'a few'"):
        model.predict(table([*(f"${n}" for n in SIZE[1:]), "a few"]))


@pytest.mark.parametrize("cls", [od.OrdinalCaseClassifier, od.MCVSVOR, od.OrdinalKNN])
def test_a_batch_in_other_units_is_named(cls):
    model = quick(cls).fit(table(SIZE + 100), GRADE)
    with pytest.warns(UserWarning, match="'a' lies beyond"):
        model.predict(table(SIZE / 10)[:10])
    with warnings.catch_warnings(action="error"):
        model.predict(table(SIZE + 110))


def test_a_spelling_of_a_gap_is_a_level_only_if_the_fit_met_it():
    X = table(np.array(["NA", "some", "much"])[GRADE])
    with_gaps = X.assign(a=X.a.mask(GRADE == 0))
    model = fitted(with_gaps)
    assert_array_equal(model.predict_proba(X), model.predict_proba(with_gaps))
    assert "NA" in fitted(X).effects().value.tolist()


def test_a_constant_that_changes_is_novel():
    X = table(SIZE).assign(site="north")
    assert fitted(X).novelty(X[:3].assign(site="south")).min() == 1


@pytest.mark.parametrize("cells", [["1", "2+", "2", "2-", "3"], ["01", "04", "19"]])
def test_signed_grades_and_padded_codes_are_levels(cells):
    encoder = od.TableEncoder().fit(pd.DataFrame({"a": cells * 12}))
    assert len(encoder.get_feature_names_out()) == len(cells)


@pytest.mark.filterwarnings("ignore:Column")
def test_the_batch_does_not_decide_a_decimal_mark():
    encoder = od.TableEncoder().fit(pd.DataFrame({"a": ["1,100", "4,300", "9,900"]}))
    batch = pd.DataFrame({"a": ["4,300", "0,75"]})
    assert encoder.transform(batch)[0] == encoder.transform(batch[:1])[0]


def test_fractions_under_a_blank_header_are_kept():
    table = pd.DataFrame({"Unnamed: 0": np.linspace(0, 1, 60), "a": np.arange(60) % 3})
    assert od.TableEncoder().fit(table).ignored_columns_ == []


def test_string_views_are_text():
    pa = pytest.importorskip("pyarrow")
    words, y = ["x", "y", None, "z"] * 10, np.arange(40) % 4 // 2
    table = pa.table({"a": pa.array(words, pa.string_view())})
    model = make_pipeline(od.TableEncoder(), od.OrdinalKNN(3))
    for given in (table, table.to_pandas(types_mapper=pd.ArrowDtype)):
        fitted = od.ConformalOrdinalClassifier(model, cv=2).fit(given, y)
        assert (fitted.predict(given) == y).all()


def test_an_order_from_categories_is_stored_without_pandas():
    order = pd.Index(["low", "high"], dtype="string")
    stored = pickle.dumps(od.OrdinalKNN(1, label_order=order).fit([[0], [1]], order))
    assert b"pandas" not in stored
    assert list(pickle.loads(stored).label_order) == ["low", "high"]
