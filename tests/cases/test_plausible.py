"""Counterfactuals could be real, and contributions are steady."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from support import quick

import ordinal_dml as od
from ordinal_dml.datasets import equal_frequency_labels

RNG = np.random.default_rng(0)
LOWER = RNG.integers(40, 160, 700)
UPPER = np.where(RNG.random(700) < 0.5, 0, LOWER * RNG.uniform(0.5, 1, 700)).round()
HOUSES = pd.DataFrame({"lower": LOWER, "upper": UPPER, "total": LOWER + UPPER})
HOUSES["garage"] = RNG.choice(["none", "built in", "apart"], 700)
HOUSES["garage_area"] = RNG.uniform(15, 50, 700) * (HOUSES.garage != "none")
NOISE = RNG.normal(size=700)


def changed_rows(X, signal, vary):
    y = equal_frequency_labels(signal + 0.2 * np.std(signal) * NOISE, 3)
    model = quick(od.OrdinalCaseClassifier).fit(X, y)
    rows = X[model.predict(X) == 0][:15]
    found = model.counterfactuals(rows, vary)
    assert all(found)
    changes = [{name: new for name, (_, new) in f.changes.items()} for f in found]
    pairs = zip(rows.to_dict("records"), changes, strict=True)
    return model, pd.DataFrame([row | change for row, change in pairs]), found


def test_a_total_stays_the_sum_of_its_parts():
    rows = changed_rows(HOUSES, LOWER, ["lower", "upper", "total"])[1]
    assert (rows.lower + rows.upper == rows.total).all()


def test_a_product_stays_that_of_its_factors():
    X = pd.DataFrame(
        {"price": RNG.integers(1, 9, 700), "count": RNG.integers(1, 9, 700)}
    )
    X["bill"] = X.price * X["count"]
    rows = changed_rows(X, X.bill, list(X))[1]
    assert (rows.price * rows["count"] == rows.bill).all()


def test_a_part_stays_within_its_whole():
    X = pd.DataFrame({"whole": LOWER, "part": LOWER * RNG.uniform(0.2, 1, 700)})
    rows = changed_rows(X, X.part, list(X))[1]
    assert (rows.part <= rows.whole).all()


def test_a_level_changes_with_the_number_that_is_bound_to_it():
    rows = changed_rows(HOUSES, HOUSES.garage_area, ["garage", "garage_area"])[1]
    assert ((rows.garage == "none") == (rows.garage_area == 0)).all()


def test_one_dummy_stays_set():
    levels = RNG.integers(0, 9, 700)
    X = pd.get_dummies(levels, prefix="is")
    assert (changed_rows(X, levels, list(X))[1].sum(axis=1) == 1).all()


def test_the_prediction_holds_at_the_next_values():
    X = pd.DataFrame(RNG.normal(size=(700, 2)), columns=["a", "b"])
    model, rows, found = changed_rows(X, X.a + 0.3 * X.b, ["a"])
    values = np.sort(X.a)
    for step in (1, 2, 3):
        later = rows.assign(a=values[np.searchsorted(values, rows.a) + step])
        assert (model.predict(later) > 0).all()
    assert all(new > old for each in found for old, new in each.changes.values())


@pytest.mark.parametrize(("n_columns", "limit"), [(3, 0.04), (7, 0.1)])
def test_contributions_are_near_those_from_every_set_and_row(n_columns, limit):
    X, samples = np.split(np.random.default_rng(1).normal(size=(306, n_columns)), [300])
    y = equal_frequency_labels(X[:, 0] * X[:, 1] + X[:, 2] + 0.2 * NOISE[:300], 4)
    model, errors = quick(od.OrdinalCaseClassifier).fit(X, y), []
    sets = list(itertools.product([0, 1], repeat=n_columns))
    for x, case in zip(samples, model.explain(samples), strict=True):
        worth = {S: model.predict_latent(np.where(S, x, X)).mean() for S in sets}
        exact = np.zeros(n_columns)
        for S, j in itertools.product(sets, range(n_columns)):
            if not S[j]:
                gain = worth[(*S[:j], 1, *S[j + 1 :])] - worth[S]
                exact[j] += gain / n_columns / math.comb(n_columns - 1, sum(S))
        gaps = list(case.contributions.values()) - exact
        errors.append(np.abs(gaps).max() / np.abs(exact).max())
    assert np.median(errors) < limit
