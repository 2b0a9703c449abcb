"""Counterfactuals, against predict itself and against trying every value."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from support import make_reviews

import ordinal_dml as od

TABLE, STAGES = od.datasets.make_clinic(530, random_state=0)
X, y, NEW = TABLE[:500], STAGES[:500], TABLE[500:]
ORDER = list(y.cat.categories)
VARY = ["glucose", "bmi", "smoking", "occupation", "first_visit"]


@pytest.fixture(scope="module")
def model():
    return od.OrdinalCaseClassifier(random_state=0).fit(X, y)


def ranks(model, rows):
    return od.to_ranks(model.predict(rows), ORDER)


def changed(row, found):
    return row.assign(**{name: new for name, (_, new) in found.changes.items()})


@pytest.fixture(
    scope="module",
    params=[
        lambda: od.OrdinalCaseClassifier(random_state=0),
        lambda: od.OrdinalCaseClassifier(penalty="balanced", random_state=0),
        lambda: od.OrdinalCaseClassifier(
            guide=None, penalty="zero_one", random_state=0
        ),
        lambda: od.OrdinalCaseClassifier(
            encoder=make_pipeline(od.TableEncoder()), random_state=0
        ),
        lambda: od.ConformalOrdinalClassifier(cv=2),
    ],
    ids=["default", "balanced", "no guide", "foreign encoder", "conformal"],
)
def any_model(request):
    return request.param().fit(X, y)


@pytest.mark.parametrize(("direction", "sign"), [("higher", 1), ("lower", -1)])
def test_predict_confirms_each_one(any_model, direction, sign):
    model, rows = any_model, NEW[:8].assign(bmi=NEW.bmi[:8].mask(np.arange(8) < 2))
    results = model.counterfactuals(rows, VARY, direction=direction)
    assert sum(each is not None for each in results) >= 4
    for i, found in enumerate(results):
        if found is not None:
            row = changed(rows[i : i + 1], found)
            assert sign * (ranks(model, row) - ranks(model, rows[i : i + 1])) > 0
            assert model.predict(row)[0] == found.prediction
            assert_allclose(
                model.predict_proba(row)[0], list(found.distribution.values())
            )
            assert 0 < len(found.changes) <= 3 and set(found.changes) <= set(VARY)
            for name, (old, new) in found.changes.items():
                assert (X[name] == new).any() or X[name].min() <= new <= X[name].max()
                assert old == rows[name].iloc[i] or (old is None and name == "bmi")


def test_one_change_is_as_small_as_trying_every_value_finds(model):
    values, n_found = np.unique(X.glucose), 0
    for i, found in enumerate(model.counterfactuals(NEW, ["glucose"])):
        row = NEW[i : i + 1]
        works = ranks(
            model, row.iloc[[0] * len(values)].assign(glucose=values)
        ) > ranks(model, row)
        assert (found is not None) == works.any()
        if found is not None:
            n_found += 1
            assert found.changes["glucose"][1] == values[works].min()
    assert n_found > 15


def test_two_columns_change_only_where_one_will_not_do():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 11, (900, 3)), columns=list("abc"))
    model = od.OrdinalCaseClassifier(random_state=0).fit(
        table, 1 * (table.a + table.b > 12)
    )
    rows = pd.DataFrame({"a": [8, 1], "b": [2, 1], "c": 5})
    one, two = model.counterfactuals(rows, list("abc"))
    assert one.changes == {"b": (2, 5)} and set(two.changes) == {"a", "b"}
    assert sum(new for _, new in two.changes.values()) == 13
    assert model.counterfactuals(rows[1:], list("abc"), max_changes=1) == [None]
    assert str(one).startswith(
        "If b were 5 instead of 2, the model would predict 1, with"
    )


def test_bounds_hold_for_numbers_levels_and_dates(model):
    bounds = {
        "glucose": (None, 110),
        "bmi": [20, 33.5],
        "smoking": ("never", "former"),
        "occupation": ["office", "retail"],
        "first_visit": ("2023-01-01", pd.Timestamp("2023-12-31")),
    }
    results = list(filter(None, model.counterfactuals(NEW, VARY, bounds=bounds)))
    new = pd.DataFrame(
        [{k: v[1] for k, v in each.changes.items()} for each in results], columns=VARY
    )
    assert len(results) > 10 and new.glucose.max() <= 110 and new.bmi.max() <= 33.5
    assert set(new.smoking.dropna()) <= {"never", "former"}
    assert set(new.occupation.dropna()) <= {"office", "retail"}
    assert all(date.year == 2023 for date in new.first_visit.dropna())


def test_a_label_is_reached_or_passed_from_either_side(model):
    before, results = (
        ranks(model, NEW),
        model.counterfactuals(NEW, [*VARY, "age"], to="mild"),
    )
    assert set(np.sign(before - 1)) == {-1, 0, 1}
    for rank, found in zip(before, results, strict=True):
        assert (rank - 1) * (ORDER.index(found.prediction) - 1) <= 0
        assert bool(found.changes) == (rank != 1)
    assert "Nothing has to change" in str(results[before.tolist().index(1)])


def test_none_above_the_highest_class(model):
    assert model.counterfactuals(X[model.predict(X) == "severe"][:1], VARY) == [None]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vary": ["weight"]}, "vary names 'weight'"),
        ({"vary": []}, "at least one column"),
        ({"bounds": {"weight": (1, 2)}}, "bounds names 'weight'"),
        ({"bounds": {"bmi": (30, 20)}}, "'bmi' are empty"),
        ({"bounds": {"occupation": []}}, "'occupation' are empty"),
        ({"bounds": {"bmi": 30}}, r"'bmi' must be \(low, high\)"),
        ({"bounds": {"smoking": ["pipe"]}}, "'pipe', which is not a value"),
        ({"to": "fatal"}, "to must be one of the labels.*'fatal'"),
        ({"direction": "up"}, "direction must be"),
        ({"max_changes": 0}, "max_changes must be"),
    ],
)
def test_bad_arguments_are_named(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.counterfactuals(NEW[:1], **{"vary": VARY} | arguments)


def test_other_peoples_prose_is_never_proposed():
    reviews, stars = make_reviews(100)
    with pytest.raises(ValueError, match="'review', which is free text"):
        od.OrdinalCaseClassifier().fit(reviews, stars).counterfactuals(
            reviews[:1], "review"
        )
