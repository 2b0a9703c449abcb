"""A constrained column never moves any P(y > c) the wrong way."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

import ordinal_dml as od
from ordinal_dml import OrdinalCaseClassifier

pytestmark = pytest.mark.filterwarnings("ignore:Column")
START, LEVELS = pd.Timestamp("2020-01-01"), ["low", "middle", "high", "top"]
LABELLED = [*range(9), "9 or more"]
SWEEPS = {
    "number": np.r_[-1e9, np.linspace(-4, 4, 30), 500, 999, 1e9],
    "date": START + pd.to_timedelta(np.arange(-200, 600, 25), "D"),
    "level": LEVELS,
    "flag": [False, True],
    "labelled": LABELLED,
}


def make_table(seed, n_rows):
    """Every column bends both ways, and acts together with the others."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(6, n_rows))
    table = pd.DataFrame(
        {
            "number": np.where(rng.random(n_rows) < 0.02, 999, z[0]),
            "date": START + pd.to_timedelta((200 + 60 * z[1]).round(), "D"),
            "level": pd.cut(z[2], [-9, -1, 0, 1, 9], labels=LEVELS),
            "flag": z[3] > 0,
            "labelled": pd.Categorical.from_codes(
                (4.5 + 3 * z[4]).clip(0, 9).astype(int), LABELLED, True
            ),
            "free": np.where(rng.random(n_rows) < 0.2, np.nan, z[5]),
            "place": rng.choice(list("abc"), n_rows),
        }
    )
    table["number"] = table.number.mask(rng.random(n_rows) < 0.1)
    score = rng.normal(size=6) @ (z + np.sin(3 * z)) + z[0] * z[5] + z[1] * z[2]
    return table, od.datasets.equal_frequency_labels(score, 4)


@settings(max_examples=20)
@given(
    seed=st.integers(0, 1000),
    n_rows=st.sampled_from([30, 250]),
    signs=st.dictionaries(
        st.sampled_from(list(SWEEPS)), st.sampled_from([1, -1]), min_size=1
    ),
    guide=st.sampled_from(["auto", "additive"]),
    is_weighted=st.booleans(),
)
def test_the_promise_holds_on_generated_tables(seed, n_rows, signs, guide, is_weighted):
    X, y = make_table(seed, n_rows)
    weights = np.arange(n_rows) % 4 if is_weighted else None
    model = OrdinalCaseClassifier(guide=guide, monotonic_cst=signs, random_state=0)
    model = pickle.loads(pickle.dumps(model.fit(X, y, weights)))
    rows = make_table(seed + 1, 12)[0]
    rows.loc[:3, "place"], rows.loc[2:5, "date"] = "unseen", pd.NaT
    for column, sign in signs.items():
        values = list(SWEEPS[column])
        swept = rows.loc[rows.index.repeat(len(values))].assign(**{column: values * 12})
        above = model.predict_cumulative_proba(swept).reshape(12, len(values), -1)
        assert (sign * np.diff(above, axis=1) >= -1e-12).all()
        assert (sign * np.diff(model.predict(swept).reshape(12, -1)) >= 0).all()


def test_a_free_model_breaks_it_and_a_true_constraint_costs_little():
    X, y = od.datasets.make_clinic(1600, random_state=0)
    signs = {"age": 1, "glucose": 1, "smoking": 1, "exercise": -1}
    free, held = (
        OrdinalCaseClassifier(monotonic_cst=each, random_state=0).fit(X[:600], y[:600])
        for each in (None, signs)
    )
    swept = X.iloc[np.repeat(range(700, 740), 200)]
    swept = swept.assign(age=np.tile(np.linspace(20, 90, 200), 40))
    curves = free.predict_cumulative_proba(swept).reshape(40, 200, -1)
    assert np.diff(curves, axis=1).min() < -1e-3
    assert held.score(X[600:], y[600:]) > free.score(X[600:], y[600:]) - 0.02
    case = held.explain(X[:1])[0]
    assert held.case_share_ == 0 and not case.neighbors.weights.any()
    assert "did not vote" in str(case) and len(case.comparables) == 5


@pytest.mark.parametrize("encoder", ["auto", None])
def test_a_list_and_a_dict_of_positions_are_the_same(encoder, data):
    first, second, third = (
        OrdinalCaseClassifier(encoder=encoder, monotonic_cst=each, random_state=0).fit(
            *data
        )
        for each in ([-1, 0, 0, 1], {0: -1, 3: 1}, {"x0": -1, "x3": 1})
    )
    assert_array_equal(first.predict_proba(), second.predict_proba())
    assert_array_equal(first.predict_proba(), third.predict_proba())
    swept = data[0][[0] * 50] + np.linspace(-9, 9, 50)[:, None] * [1, 0, 0, 0]
    assert np.diff(first.predict_latent(swept)).max() <= 1e-12


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"monotonic_cst": {"size": 1}}, "'size', which is not a column"),
        ({"monotonic_cst": {"place": 1}}, "'place', whose cells have no order"),
        ({"monotonic_cst": {"name": 1}}, "'name', whose cells have no order"),
        ({"monotonic_cst": {"flag": 2}}, "1, 0 or -1 for column 'flag'"),
        ({"monotonic_cst": [1, 0]}, "each of the 8 columns"),
        ({"case_share": 0.3}, "'date'.*case_share=0.3"),
        ({"guide": None}, "'date'.*guide=None"),
        ({"guide": LinearRegression()}, "'date'.*LinearRegression"),
        ({"encoder": StandardScaler()}, "'date'.*encoder"),
        ({"guide": None, "case_share": 0.5, "monotonic_cst": None}, "case_share=0.5"),
    ],
)
def test_what_cannot_be_honoured_is_named(params, message):
    X, y = make_table(0, 40)
    model = OrdinalCaseClassifier(**{"monotonic_cst": {"date": 1}} | params)
    with pytest.raises(ValueError, match=message):
        model.fit(X.assign(name=[f"n{row}" for row in range(40)]), y)
