import datetime
import decimal
import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from support import LEARNERS, each, quick

import ordinal_dml as od
from ordinal_dml import TableEncoder

pytestmark = pytest.mark.filterwarnings("error:Column")
X, y = od.datasets.make_clinic(300, random_state=0)
X = X.assign(
    wait=pd.to_timedelta(np.arange(300) % 17, "h"),
    district=X.district.mask(np.arange(300) % 9 == 0),
    insured=pd.array([True, False, None] * 100, dtype="boolean"),
)
ENCODED = TableEncoder().fit_transform(X)


def encoded(*cells, new=None):
    encoder = TableEncoder().fit(pd.DataFrame({"a": cells}))
    return encoder.transform(pd.DataFrame({"a": cells if new is None else new}))


def as_polars(frame):
    enums = {
        name: pl.Enum(frame[name].cat.categories) for name in ("smoking", "exercise")
    }
    return pl.from_pandas(frame).cast(enums)


CONTAINERS = {
    "polars": as_polars(X),
    "arrow": pa.Table.from_pandas(X, preserve_index=False),
    "arrow in pandas": pa.Table.from_pandas(X).to_pandas(types_mapper=pd.ArrowDtype),
    "nullable": X.convert_dtypes(),
    "categories": X.astype({"district": "category", "occupation": "category"}),
    "objects": X.astype(
        {name: object for name in X if name not in ("smoking", "exercise")}
    ),
    "other units": X.assign(
        income=X.income / 1000 + 1e6,
        first_visit=X.first_visit.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        wait=X.wait.dt.total_seconds(),
        age=X.age.map(decimal.Decimal),
    ),
    "python dates": X.assign(first_visit=X.first_visit.dt.date),
}


@pytest.mark.parametrize("table", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_the_same_numbers(table):
    assert_allclose(TableEncoder().fit_transform(table), ENCODED, atol=1e-9)


def test_a_fit_on_one_container_serves_another():
    encoder = pickle.loads(pickle.dumps(TableEncoder().fit(CONTAINERS["polars"])))
    plain = X.astype({"smoking": str, "exercise": str})
    assert_array_equal(encoder.transform(plain), ENCODED)
    assert_array_equal(encoder.transform(X[7:8]), ENCODED[7:8])


def test_a_number_is_the_mean_of_its_place_and_its_quantile():
    heights = (np.array([0, 0.1, 0.2, 1]) + np.array([1, 3, 5, 7]) / 8) / 2
    expected = (heights - heights.mean()) / np.sqrt(heights.std())
    assert_allclose(encoded(0, 1, 2, 10)[:, 0], expected)


def test_names_and_sources_of_the_outputs():
    encoder = TableEncoder().set_output(transform="pandas")
    frame = encoder.fit_transform(X)
    assert_array_equal(frame.index, X.index)
    assert [name.split("=")[0] for name in frame] == list(
        X.columns[encoder.source_columns_]
    )
    assert_array_equal(frame["bmi=(missing)"] > 0, X.bmi.isna())
    assert_array_equal(frame["district=east"] > 0, X.district == "east")
    assert (
        frame.smoking.groupby(X.smoking, observed=True).mean().is_monotonic_increasing
    )


def test_outliers_and_far_values_act_as_the_ends():
    values = np.arange(100.0)
    with pytest.warns(UserWarning, match="holds 1e.09 in 1 of 100 rows"):
        assert_allclose(
            encoded(*values[:-1], 1e9)[:98], encoded(*values)[:98], atol=0.02
        )
    with pytest.warns(UserWarning, match="holds inf in row 1, far beyond"):
        assert_array_equal(
            encoded(*values, new=[-5, np.inf]), encoded(*values)[[0, -1]]
        )


def test_rare_unseen_and_newly_missing_levels():
    cells = [*"aaaabbbccc", "x", "y"]
    assert_array_equal(encoded(*cells, new=["y", "new"]), encoded(*cells)[[-2, -2]])
    with pytest.warns(UserWarning, match="'a' cannot be read.*'new'"):
        assert_allclose(encoded(*cells[:10], new=["new", None]), 0, atol=1e-12)
    assert encoded(*np.repeat(list("abcdefghijklmnopqrst"), 5)).shape == (100, 13)
    assert_array_equal(encoded(1, 2, 9, new=[None]), encoded(1, 2, 9)[[1]])


def test_columns_that_tell_nothing_are_listed():
    idle = {
        "empty": np.nan,
        "blank": " ",
        "same": 3,
        "id": X.index,
        "Unnamed: 0": range(300),
    }
    with pytest.warns(UserWarning, match=r"(?s)'id'.*'Unnamed: 0'.*'zip'") as caught:
        encoder = TableEncoder().fit(
            X.assign(**idle, zip=[f"{i:05}" for i in range(300)])
        )
    assert len(caught) == 1 and "same" not in str(caught[0].message)
    assert encoder.ignored_columns_ == [*idle, "zip"]
    with (
        pytest.raises(ValueError, match="no usable column"),
        pytest.warns(match="'id'"),
    ):
        TableEncoder().fit(pd.DataFrame(idle))


@pytest.mark.parametrize(
    ("typed", "clean", "shown"),
    [
        (["12", " 3", "7.5", "-1"], [12, 3, 7.5, -1], "'12' is read as 12"),
        (
            ["1,5", "2", "1.234,5", "0,25"],
            [1.5, 2, 1234.5, 0.25],
            "'1,5' is read as 1.5",
        ),
        (
            ["1,234", "900", "12,000", "5"],
            [1234, 900, 12000, 5],
            "'1,234' is read as 1234",
        ),
        (
            ["1,234", "0,5", "3", "2,1"],
            [1.234, 0.5, 3, 2.1],
            "'1,234' is read as 1.234",
        ),
        (["$1 200", "45", "\u22123", "7"], [1200, 45, -3, 7], "is read as 1200"),
        ([4, "n/a", 6, "9"], [4, None, 6, 9], "'n/a' is read as missing"),
        (["a", "A ", "b", "b", "a"], ["a", "a", "b", "b", "a"], "both 'a' and 'A '"),
        (
            ["2024-01-31", "2024/02/01", "-", "2023-05-06 10:00"],
            [
                datetime.datetime(*d) if d else None
                for d in [(2024, 1, 31), (2024, 2, 1), 0, (2023, 5, 6, 10)]
            ],
            "dates as text",
        ),
    ],
)
def test_typed_cells_equal_clean_ones_after_one_warning(typed, clean, shown):
    with pytest.warns(UserWarning) as caught:
        found = encoded(*typed)
    assert len(caught) == 1 and caught[0].filename == __file__
    assert str(caught[0].message).startswith("Column 'a'") and shown in str(
        caught[0].message
    )
    assert_allclose(found, encoded(*clean))


def test_new_rows_may_be_typed_otherwise():
    with pytest.warns(UserWarning, match="'a'.*'unknown' is read as missing"):
        assert_array_equal(
            encoded(1, 2, 9, new=["9", "unknown"]), encoded(1, 2, 9)[[2, 1]]
        )
    levels = ["1", "2", "many"] * 3
    assert_array_equal(encoded(*levels, new=[2.0, 1.0]), encoded(*levels)[[1, 0]])
    assert_array_equal(encoded(*"xyzxyz", new=[" Y"]), encoded(*"xyzxyz")[[1]])


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ({"date_format": "%m/%m/%Y"}, "'first_visit'.*day and month"),
        ({"sep": ";"}, "wrong separator"),
    ],
)
def test_an_ambiguous_file_gets_its_cause_named(saved, message):
    table = pd.read_csv(
        io.StringIO(
            pd.concat([X[["age", "smoking", "first_visit"]][:9]] * 3).to_csv(
                index=False, **saved
            )
        )
    )
    with pytest.warns(UserWarning, match=message):
        TableEncoder().fit(table)


def test_a_saved_file_gives_the_numbers_of_its_table():
    table = X.drop(columns=["smoking", "exercise", "wait"]).reset_index(drop=True)
    file = table.to_csv(sep=";", decimal=",", na_rep="?")
    with pytest.warns(UserWarning, match="as text"):
        found = TableEncoder().fit_transform(
            pd.read_csv(io.StringIO(file), sep=";", na_values={"district": "?"})
        )
    assert_allclose(found, TableEncoder().fit_transform(table))


@pytest.mark.parametrize(
    ("texts", "other", "remark"),
    [
        (
            ["Jan-2018", "Feb-2018", "Mar-2018"],
            [0.0, np.nan],
            "numbers, but held dates",
        ),
        (
            ["$1", "$2", "$3"],
            pd.to_datetime(["2018-01-01", None]),
            "dates, but held numbers",
        ),
    ],
)
def test_another_type_in_a_column_of_text_is_read_as_missing(texts, other, remark):
    with pytest.warns(UserWarning, match="as text"):
        encoder = TableEncoder().fit(pd.DataFrame({"a": texts}))
    with pytest.warns(UserWarning, match=f"'a' holds {remark} as text in fit"):
        found = encoder.transform(pd.DataFrame({"a": other}))
    assert_array_equal(found, encoder.transform(pd.DataFrame({"a": [None, None]})))


def test_other_columns_are_named():
    encoder = TableEncoder().fit(X)
    with pytest.raises(ValueError, match=r"(?s)weight.*bmi"):
        encoder.transform(X.rename(columns={"bmi": "weight"}))
    with pytest.raises(ValueError, match="'first_visit' holds numbers, but held dates"):
        encoder.transform(X.assign(first_visit=45_000))
    with pytest.raises(ValueError, match=r"several columns named \['age'\]"):
        TableEncoder().fit(X[["age", "age"]])


@each(LEARNERS)
def test_it_serves_any_learner(cls):
    model = make_pipeline(TableEncoder(), od.OrdinalKNN(7, quick(cls))).fit(X, y)
    assert od.metrics.c_index(y, model.predict(X)) > 0.7


def test_it_serves_pydmls_learners(dml):
    Z = (
        make_pipeline(TableEncoder(), dml.LDA(num_dims=1))
        .fit(X, y.cat.codes)
        .transform(X)
    )
    assert abs(np.corrcoef(Z[:, 0], y.cat.codes)[0, 1]) > 0.7


@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_scikit_learns_checks():
    assert len(estimator_checks.check_estimator(TableEncoder(), on_skip=None)) > 40
    for name in (
        "set_output_transform_pandas",
        "transformer_get_feature_names_out_pandas",
    ):
        getattr(estimator_checks, f"check_{name}")("TableEncoder", TableEncoder())


@pytest.mark.parametrize("form", ["%d %b %Y", "%B %d, %Y", "%d-%b-%Y"])
def test_dates_that_name_their_month_are_read(form):
    dates = pd.Series(pd.date_range("2023-01-02", periods=40, freq="17D"), name="seen")
    with pytest.warns(UserWarning, match="holds dates as text"):
        typed = od.TableEncoder().fit_transform(dates.dt.strftime(form).to_frame())
    assert_allclose(typed, od.TableEncoder().fit_transform(dates.to_frame()))


def test_a_final_full_stop_makes_no_new_level():
    clean = pd.DataFrame({"smokes": ["never", "daily", "never", "rarely"] * 5})
    typed = clean.copy()
    typed.loc[0, "smokes"] = "never."
    with pytest.warns(UserWarning, match="taken as one level"):
        encoded = od.TableEncoder().fit_transform(typed)
    assert_array_equal(encoded, od.TableEncoder().fit_transform(clean))
