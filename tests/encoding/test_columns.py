"""A column is used as it was meant, or a warning names it."""

import datetime
import decimal
import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import make_reviews, quick

import ordinal_dml as od
from ordinal_dml import TableEncoder

pytestmark = pytest.mark.filterwarnings("error:Column")
RNG = np.random.default_rng(0)
AMOUNT = RNG.integers(0, 90, 300)
GRADE = AMOUNT // 30
DAYS = pd.Timestamp("2023-01-05") + pd.to_timedelta(AMOUNT * 90_000 * 4, "s")


def column(cells):
    return pd.DataFrame({"a": cells})


def cases(**params):
    return quick(od.OrdinalCaseClassifier, **params)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%d %H:%M:%S+02:00",
        "%Y/%m/%d %I:%M:%S %p",
        "%Y.%m.%d %H:%M",
        "%Y%m%dT%H%M%S",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%A, %B %d, %Y %H:%M",
    ],
)
def test_timestamps_as_text_are_dates(form):
    with pytest.warns(UserWarning, match="'a' holds dates as text"):
        found = TableEncoder().fit_transform(column(DAYS.strftime(form)))
    assert_allclose(found, TableEncoder().fit_transform(column(DAYS)))


@pytest.mark.parametrize(
    ("cells", "advice"),
    [
        (DAYS.strftime("%Y/%m/%d %I:%M %p EST"), "to_datetime"),
        ([f"{1 + n % 12}/{1 + n // 12}/2024 10:30" for n in AMOUNT], "day and month"),
        ([f"{each} kg" for each in AMOUNT], "to_numeric"),
        ([f"\u20b9{1000 + 37 * each:,}" for each in AMOUNT], "to_numeric"),
        ([f"{each // 12}'{each % 12}" for each in AMOUNT], "to_numeric"),
        ([f"{each // 12} {each % 12}" for each in AMOUNT], "to_numeric"),
        ([f"31:{each // 2:02}:00" for each in AMOUNT], "to_timedelta"),
        ([f"{each:05}" for each in AMOUNT], "to_numeric"),
        (np.array(["1", "3,5", "2,4", "1,2,4"])[AMOUNT // 29], "get_dummies"),
        ([f"{'$€'[each % 2]}{each}" for each in AMOUNT], "one currency"),
    ],
    ids=[
        *("zone", "local", "unit", "currency", "feet", "spaced", "duration"),
        *("postcode", "lists", "two currencies"),
    ],
)
def test_what_would_take_a_guess_stays_text_and_is_named(cells, advice):
    with pytest.warns(UserWarning, match=f"'a' .*{advice}") as caught:
        encoder = TableEncoder().fit(column(cells), GRADE)
    assert len(caught) == 1 and "a" not in encoder.get_feature_names_out()


@pytest.mark.parametrize("mark", ["'", "\u2019", " ", "\u202f"])
def test_a_mark_before_three_digits_is_for_thousands(mark):
    cells = [f"{1000 * each:,}".replace(",", mark) for each in AMOUNT]
    with pytest.warns(UserWarning, match="numbers as text"):
        found = TableEncoder().fit_transform(column(cells))
    assert_allclose(found, TableEncoder().fit_transform(column(AMOUNT)))


def test_declared_levels_are_never_merged():
    levels = pd.Categorical(np.array(["aa", "Aa", "AA"])[GRADE])
    assert cases().fit(column(levels), GRADE).score(column(levels), GRADE) == 1


def through_stata(values, labels):
    file = io.BytesIO()
    column(values).to_stata(file, write_index=False, value_labels={"a": labels})
    return pd.read_stata(io.BytesIO(file.getvalue()))


def test_numbers_with_value_labels_are_numbers_and_marks():
    labels = {-1: "refused", 90: "90 or older"}
    encoder = TableEncoder().fit(through_stata(np.r_[AMOUNT // 2 * 2, -1, 90], labels))
    assert list(encoder.get_feature_names_out()) == ["a", "a=refused", "a=90 or older"]
    found = encoder.transform(through_stata([10, 11, 12, 90], labels))
    assert (np.diff(found[:, 0]) > 0).all()
    assert_array_equal(found[:, 2] > 0, [0, 0, 0, 1])


def test_an_unseen_number_lies_between_numbered_levels():
    encoder = TableEncoder().fit(column(pd.Categorical([1, 2, 4, 5] * 3, ordered=True)))
    assert (np.diff(encoder.transform(column([2, 3, 4]))[:, 0]) > 0).all()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("encoder", ["auto", None])
def test_rare_extremes_keep_their_rank(sign, encoder):
    rng, is_large = np.random.default_rng(0), np.arange(1200) % 40 == 7
    claims = np.where(is_large, rng.uniform(4e4, 9e4, 1200), rng.uniform(1, 6, 1200))
    X, y = column(sign * claims), np.where(is_large, 2, claims > 3)
    model = cases(encoder=encoder).fit(X, y)
    assert (model.predict(column([sign * 5e4, sign * 5.0])) == [2, 1]).all()
    assert not model.explain(column([sign * 5e4]))[0].unusual


def test_the_order_of_the_rows_changes_no_code():
    rng, (reviews, stars) = np.random.default_rng(0), make_reviews(800)
    X = reviews.assign(
        dose=np.where(np.arange(800) % 2, rng.uniform(50, 100, 800), rng.random(800)),
        place=[f"p{each}" for each in rng.integers(0, 40, 800) + stars],
    )
    order = np.argsort(X.dose.to_numpy())
    first, second = (
        TableEncoder().fit(X.iloc[r], stars[r]) for r in (order, order[::-1])
    )
    assert_allclose(first.transform(X), second.transform(X), atol=1e-6)


LEVEL = RNG.integers(0, 60, 1500)
PLACES, PLACE_GRADES = column([f"p{each}" for each in LEVEL]), LEVEL * 7 % 4


def test_many_levels_count_by_their_mean_class():
    model = cases().fit(PLACES[:1000], PLACE_GRADES[:1000])
    assert model.score(PLACES[1000:], PLACE_GRADES[1000:]) > 0.98


def leak(cells, y, **metadata):
    scores = TableEncoder().fit_transform(cells, y, **metadata)[:, 0]
    return np.corrcoef(scores, y)[0, 1] if scores.any() else 0


def test_no_row_is_coded_by_its_own_label_or_its_groups():
    noise, people = RNG.integers(0, 4, 600), np.arange(600) // 3
    for cells in (
        column([f"p{each}" for each in people]),
        make_reviews(200)[0].iloc[people],
    ):
        cells = cells.assign(visit=RNG.random(600))
        assert leak(cells, noise) < 0.12
        assert leak(cells, noise[people]) > 0.6
        assert leak(cells, noise[people], groups=people // 2) < 0.15


def test_light_rows_count_little_in_a_levels_score():
    is_clean = np.arange(1500) % 2 == 0
    spoilt = np.where(is_clean, PLACE_GRADES, 3 - PLACE_GRADES)
    encoder = TableEncoder().fit(PLACES, spoilt, np.where(is_clean, 1, 1e-3))
    assert np.corrcoef(encoder.transform(PLACES)[:, 0], PLACE_GRADES)[0, 1] > 0.98


@pytest.mark.parametrize(
    "y",
    [
        PLACE_GRADES * 0.37,
        [decimal.Decimal(int(each)) for each in PLACE_GRADES],
        pd.Categorical.from_codes(PLACE_GRADES, list("dcba"), ordered=True),
        PLACE_GRADES[:, None],
    ],
    ids=["floats", "decimals", "categories", "one column"],
)
def test_any_ordered_target_serves(y):
    expected = TableEncoder().fit_transform(PLACES, PLACE_GRADES)
    assert_allclose(TableEncoder().fit_transform(PLACES, y), expected)


@pytest.mark.parametrize(
    "y", [None, np.array(list("abcd"))[PLACE_GRADES], np.c_[LEVEL, LEVEL]], ids=np.shape
)
def test_without_an_ordered_target_many_levels_are_pooled_and_named(y):
    with pytest.warns(UserWarning, match="'a' has 60 levels.*pooled"):
        assert TableEncoder().fit_transform(PLACES, y).shape[1] == 13


def test_other_tables_do_not_change_with_the_target():
    X, y = od.datasets.make_clinic(100, random_state=0)
    assert_array_equal(
        TableEncoder().fit_transform(X, y), TableEncoder().fit(X).transform(X)
    )


def test_two_text_columns_stay_two():
    reviews, stars = make_reviews(700)
    X = pd.DataFrame(
        {"idle": reviews.review[::-1].to_numpy(), "review": reviews.review}
    )
    model = cases().fit(X[:500], stars[:500])
    assert od.metrics.c_index(stars[500:], model.predict(X[500:])) > 0.8
    assert model.feature_importances_[1] > 0.8
    case = model.explain(X[500:501])[0]
    assert list(case.contributions) == list(case.words) == ["idle", "review"]
    for word, change in list(case.words["review"].items())[:3]:
        assert word.startswith("good" if change > 0 else "bad")


@pytest.mark.parametrize(
    ("fitted", "new"),
    [
        (AMOUNT, np.full(300, np.nan)),
        (np.array(["north", "east", "south"])[GRADE], np.array(["N", "E", "S"])[GRADE]),
        (pd.cut(AMOUNT, [-1, 29, 59, 89]), AMOUNT),
        (DAYS, ["soon"] * 300),
        (make_reviews(300)[0].review, ["gar nichts bekannt"] * 300),
    ],
    ids=["gaps", "levels", "bins", "dates", "words"],
)
def test_rows_that_cannot_be_read_are_named_novel_and_unsure(fitted, new):
    model = cases().fit(column(fitted), GRADE)
    with pytest.warns(UserWarning, match="Column 'a'"):
        assert_allclose(
            model.predict_proba(column(new)) - np.bincount(GRADE) / 300, 0, atol=1e-12
        )
        assert model.novelty(column(new)).min() > 0.99


def test_an_unread_cell_moves_the_probabilities_by_its_importance():
    X = pd.DataFrame({"a": AMOUNT * 1.0, "b": RNG.permutation(AMOUNT) * 1.0})
    y = ((2 * X.a + X.b) // 90).astype(int)
    model, rows = cases().fit(X, y), X[:5]
    doubt, frequencies = model.feature_importances_[1], np.bincount(y) / 300
    at_median = model.predict_proba(rows.assign(b=X.b.median()))
    expected = (1 - doubt) * at_median + doubt * frequencies
    assert_allclose(model.predict_proba(rows.assign(b=np.nan)), expected)


def test_gaps_that_the_fit_met_are_no_surprise():
    X = column(np.where(GRADE == 2, np.nan, AMOUNT))
    model = cases().fit(X, GRADE)
    assert model.predict_proba(column([np.nan]))[0, 2] > 0.9
    assert model.novelty(column([np.nan]))[0] < 0.9


@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas])
def test_times_with_a_zone_against_times_without(swap, form):
    fitted, new = [DAYS, DAYS.tz_localize("Asia/Tokyo")][:: -1 if swap else 1]
    encoder = TableEncoder().fit(form(column(fitted)))
    with pytest.warns(UserWarning, match="'a' holds times with(out)? a zone"):
        encoder.transform(form(column(new)[:1]))


@pytest.mark.parametrize("cls", [od.OrdinalCaseClassifier, od.OrdinalKNN, od.MCVSVOR])
def test_columns_named_by_numbers_are_checked(cls):
    X = pd.DataFrame({2023: AMOUNT, 2024: RNG.random(300)})
    model = quick(cls).fit(X, GRADE)
    assert_array_equal(model.predict(X.to_numpy()), model.predict(X))
    others = [X.set_axis([2024, 2025], axis=1), X[[2024, 2023]]]
    if cls is od.OrdinalCaseClassifier:
        assert_array_equal(model.predict(others.pop()), model.predict(X))
    for other in others:
        with pytest.raises(ValueError, match=r"had \[2023, 2024\]"):
            model.predict(other)


@pytest.mark.parametrize("cls", [od.OrdinalCaseClassifier, od.OrdinalKNN])
def test_records_with_their_keys_in_any_order(cls):
    X = pd.DataFrame({"a": AMOUNT, "b": RNG.random(300)})
    model = quick(cls).fit(X, GRADE)
    assert_array_equal(
        model.predict(X[["b", "a"]].to_dict("records")), model.predict(X)
    )
    with pytest.raises(TypeError, match="collect"):
        model.predict(pl.from_pandas(X).lazy())


def test_very_wide_integers_and_very_late_dates():
    wide = pl.DataFrame({"a": pl.Series(AMOUNT).cast(pl.Int128)})
    assert_allclose(
        TableEncoder().fit_transform(wide), TableEncoder().fit_transform(column(AMOUNT))
    )
    dates = [
        datetime.date(2020, 1, 1),
        datetime.date(2021, 1, 1),
        datetime.date.max,
        None,
    ]
    assert (np.diff(TableEncoder().fit_transform(column(dates))[:3, 0]) > 0).all()


def test_labels_of_new_strings_and_of_decimals():
    words = np.array(["1", "2", "10"], dtype=np.dtypes.StringDType())[GRADE]
    assert list(od.OrdinalKNN().fit(column(AMOUNT), words).label_order_) == [
        "1",
        "2",
        "10",
    ]
    with pytest.raises(ValueError, match="equal_frequency_labels"):
        od.OrdinalKNN().fit(
            column(AMOUNT), [decimal.Decimal(int(a)) / 7 for a in AMOUNT]
        )


@pytest.mark.parametrize(
    "index",
    [
        DAYS.tz_localize("Asia/Tokyo"),
        DAYS.to_period("M"),
        DAYS - DAYS[0],
        pd.cut(AMOUNT, 5),
        pd.MultiIndex.from_arrays([AMOUNT, DAYS]),
        pd.array([None, *AMOUNT[1:].astype(str)], dtype="string"),
    ],
    ids=["zoned", "periods", "durations", "intervals", "tuples", "NA"],
)
def test_no_pandas_object_is_stored(index):
    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            assert not module.startswith("pandas")
            return super().find_class(module, name)

    X = pd.DataFrame({DAYS[0]: AMOUNT, DAYS[0] + pd.Timedelta(1, "D"): DAYS}, index)
    model = cases().fit(X, pd.cut(AMOUNT, 3))
    loaded = Reader(io.BytesIO(pickle.dumps(model))).load()
    assert repr(loaded._row_labels.tolist()) == repr(model._row_labels.tolist())
    assert_array_equal(loaded.predict(X), model.predict(X))


def test_spacing_and_case_do_not_change_a_texts_code():
    X, stars = make_reviews(120)
    typed = X.assign(review=X.review.str.replace(" ", "\u00a0 ").str.title())
    mixed = pd.concat([X[:60], typed[60:]])
    assert_allclose(*(TableEncoder().fit_transform(each, stars) for each in (X, mixed)))
