"""A report's figures against independent ones, and its flags against known truths."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ks_2samp
from sklearn.calibration import calibration_curve
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import cohen_kappa_score, confusion_matrix
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from support import make_reviews, quick

import ordinal_dml as od

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TABLE, STAGES = od.datasets.make_clinic(1000, random_state=0)
TABLE = TABLE.assign(name=[f"Secret{i}x" for i in range(1000)])
X, y, NEW, y_new = TABLE[:500], STAGES[:500], TABLE[500:], STAGES[500:]
NUMBERS = ["age", "glucose"]
WEIGHTS = np.random.default_rng(0).integers(1, 4, 500)


@pytest.fixture(scope="module")
def model():
    cases = quick(od.OrdinalCaseClassifier, monotonic_cst={"age": 1})
    return od.ConformalOrdinalClassifier(cases, cv=2).fit(X, y)


def ranks(labels):
    return y.cat.categories.get_indexer(labels)


def test_each_figure_agrees_with_another_calculation(model):
    found = od.report(model, NEW, y_new, by=["smoking", "bmi"], sample_weight=WEIGHTS)
    data, rows = found.to_dict(), np.repeat(np.arange(500), WEIGHTS)
    assert json.loads(json.dumps(data, allow_nan=False)) == data
    true, predicted = ranks(y_new)[rows], ranks(model.predict(NEW))[rows]
    above, passed = model.predict_cumulative_proba(NEW)[rows], true[:, None] > range(3)
    low, high = (ranks(ends)[rows] for ends in model.predict_interval(NEW).T)
    errors, covered = np.abs(true - predicted), (low <= true) & (true <= high)
    expected = above.sum(axis=1)
    order = np.sign(expected[:, None] - expected)[true[:, None] > true]
    assert found.scores.value.to_dict() == pytest.approx(
        {
            "rank_mae": errors.mean(),
            "macro_rank_mae": pd.Series(errors).groupby(true).mean().mean(),
            "accuracy": np.mean(errors == 0),
            "c_index": (order.mean() + 1) / 2,
            "quadratic_kappa": cohen_kappa_score(true, predicted, weights="quadratic"),
            "ranked_probability_score": ((above - passed) ** 2).sum(axis=1).mean(),
        }
    )
    scores = found.scores
    assert ((scores.low < scores.value) & (scores.value < scores.high)).all()
    assert_allclose((scores.low + scores.high) / 2, scores.value, atol=0.01)
    before = (ranks(y)[:, None] > range(3)).mean(axis=0)
    assert scores.baseline.drop("macro_rank_mae").tolist() == pytest.approx(
        [
            np.abs(true - np.median(ranks(y))).mean(),
            np.mean(true == np.bincount(ranks(y)).argmax()),
            0.5,
            0,
            ((before - passed) ** 2).sum(axis=1).mean(),
        ]
    )
    assert_allclose(
        data["confusion"], confusion_matrix(true, predicted) / WEIGHTS.mean()
    )
    whole, *by_class = data["intervals"]
    assert (whole["coverage"], whole["width"]) == pytest.approx(
        (covered.mean(), (high - low).mean() + 1)
    )
    assert_allclose(
        [c["coverage"] for c in by_class], pd.Series(covered).groupby(true).mean()
    )

    lines = found.subgroups.set_index(["column", "value"])
    assert list(lines) == [
        *("rows", "rank_mae", "low", "high"),
        *("bias", "bias_low", "bias_high", "coverage"),
    ]
    assert lines.loc["bmi"].rows.sum() == lines.loc["smoking"].rows.sum() == 500
    for key, marks in {
        ("smoking", "never"): NEW.smoking == "never",
        ("bmi", "(missing)"): NEW.bmi.isna(),
        lines.index[-5]: NEW.bmi <= float(lines.index[-5][1].removeprefix("up to ")),
    }.items():
        own = marks.to_numpy()[rows]
        means = [each[own].mean() for each in (errors, expected - true, covered)]
        figures = lines[["rows", "rank_mae", "bias", "coverage"]].loc[key]
        assert figures.tolist() == pytest.approx([marks.sum(), *means])
    assert found.drift["shift"]["age"] == pytest.approx(
        ks_2samp(X.age, NEW.age.iloc[rows]).statistic
    )
    assert data["constraints"] == {"age": 1} and data["ignored"] == ["name"]


def test_the_calibration_is_scikit_learns(model):
    cuts = od.report(model, NEW, y_new).to_dict()["calibration"]
    for cut, above in enumerate(model.predict_cumulative_proba(NEW).T):
        expected = calibration_curve(
            ranks(y_new) > cut, above, n_bins=10, strategy="quantile"
        )
        assert_allclose([cuts[cut]["observed"], cuts[cut]["predicted"]], expected)


def people(rng, n_people, visits):
    who = np.arange(n_people).repeat(visits)
    own = rng.normal(size=(n_people, 2))[who]
    x = own[:, :1] + 0.2 * rng.normal(size=(len(who), 1))
    return x, np.digitize(x[:, 0] + 0.7 * own[:, 1], [-0.8, 0, 0.8]), who


@pytest.mark.parametrize(("n_people", "visits"), [(200, 1), (40, 6)])
def test_the_intervals_hold_the_truth_as_often_as_they_say(n_people, visits):
    rng = np.random.default_rng(0)
    fitted = LogisticRegression().fit(*people(rng, 300, 1)[:2])
    truth, hits = od.report(fitted, *people(rng, 200_000, 1)[:2]).scores.value, []
    for _ in range(250):
        x, labels, who = people(rng, n_people, visits)
        scores = od.report(fitted, x, labels, groups=who if visits > 1 else None).scores
        hits.append((scores.low <= truth) & (truth <= scores.high))
    assert 0.92 < np.mean(hits) < 0.98 and np.mean(hits, axis=0).min() > 0.87


@pytest.mark.parametrize("visits", [1, 5])
def test_rows_like_the_training_rows_are_seldom_flagged(visits):
    rng, n_flagged = np.random.default_rng(0), 0
    who = np.arange(120).repeat(visits)
    for _ in range(40):
        rows = rng.normal(size=(120, 40))[who] + 0.1 * rng.normal(size=(len(who), 40))
        old = who < 60
        fitted = od.OrdinalKNN().fit(rows[old], rows[old, 0] > 0, groups=who[old])
        found = od.report(fitted, rows[~old])
        n_flagged += any(each["is_warning"] for each in found.to_dict()["findings"])
    assert n_flagged <= 2


def test_many_rows_do_not_flag_a_trifle():
    rng = np.random.default_rng(0)
    old, new = rng.normal(size=(2, 100_000, 2))
    drift = od.report(
        od.MCVSVOR().fit(old, old[:, 0] > new[:, 0]), new + np.array([0.05, 0.5])
    ).drift
    assert drift.flagged.tolist() == [False, True]


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("age", NEW.age + 10),
        ("age", NEW.age.mask(np.arange(500) < 60)),
        ("age", np.nan),
        ("district", NEW.district.mask(np.arange(500) < 60, "abroad")),
        ("smoking", NEW.smoking.mask(np.arange(500) < 250, "current")),
    ],
    ids=["numbers", "gaps", "empty", "unseen", "levels"],
)
def test_a_shift_is_found_in_its_column_alone(model, column, change):
    found = od.report(model, NEW.assign(**{column: change}), y_new, by=[column])
    assert list(found.drift.index[found.drift.flagged]) == [column]
    assert list(found.drift.index) == list(X.drop(columns="name"))
    assert f"training rows in {column}." in str(found)


def test_a_subgroup_that_fares_worse_is_said_first_and_a_small_one_is_marked(model):
    site = np.repeat(["north", "south", "isle", "Secretville"], [380, 100, 15, 5])
    spoilt = y_new.mask(site == "south", "severe")
    found = od.report(model, NEW.assign(site=site), spoilt, by="site")
    assert found.subgroups.value.tolist() == ["north", "south", "isle", "(other)"]
    findings = found.to_dict()["findings"]
    assert "The error is larger for “site: south”." in [f["text"] for f in findings]
    assert findings[0]["is_warning"] and not findings[-1]["is_warning"]
    assert str(found).count("too few to judge") == 2


@pytest.mark.parametrize(
    "rows", [slice(None), slice(None, None, -1), slice(40)], ids=str
)
def test_its_own_rows_are_answered_left_out(model, rows):
    found = od.report(model, X[rows], y[rows])
    errors = np.abs(ranks(model.estimator_.predict()) - ranks(y))[rows]
    assert found.scores.value["rank_mae"] == pytest.approx(errors.mean())
    assert "own training rows" in str(found)
    assert od.report(model, TABLE, STAGES).to_dict()["n_left_out"] == 500


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (od.KMCVSVOR(), "cannot leave a row out"),
        (od.OrdinalKNN(5, od.LODML()), "metric was learned"),
        (make_pipeline(od.MCVSVOR(), PCA(), od.OrdinalKNN()), "earlier step"),
    ],
)
def test_they_are_refused_where_that_would_flatter(other, reason):
    rows, labels = od.datasets.make_ordinal(200, 3, random_state=0)
    with pytest.raises(ValueError, match=f"100 of the 100 rows.*{reason}"):
        od.report(other.fit(rows[:100], labels[:100]), rows[:100], labels[:100])
    assert od.report(other, rows[100:], labels[100:]).drift is not None
    assert od.report(other, rows[:100]).scores is None


def test_they_are_noticed_behind_an_encoder_that_holds_labels_out():
    table = X.assign(ward=[f"w{i % 50}a" for i in range(500)])
    pipeline = make_pipeline(od.TableEncoder(), od.OrdinalKNN()).fit(table, y)
    with pytest.raises(ValueError, match="own training rows"):
        od.report(pipeline, table, y)


def test_new_rows_of_a_coarse_table_are_not_its_own():
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 3, (600, 3))
    labels = (rows.sum(axis=1) + rng.integers(0, 2, 600)) // 3
    fitted = od.MCVSVOR().fit(rows[:300], labels[:300])
    assert od.report(fitted, rows[300:], labels[300:]).to_dict()["n_left_out"] == 0
    with pytest.raises(ValueError, match="own training rows"):
        od.report(fitted, rows[:300], labels[:300])


@pytest.mark.parametrize(
    "other",
    [
        RandomForestClassifier(10, random_state=0),
        make_pipeline(PCA(), LinearSVC()),
        GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2),
    ],
    ids=lambda other: type(other).__name__,
)
def test_another_librarys_model_gets_what_it_can_support(other):
    other.fit((X[NUMBERS] - 80) / 30, y)
    rows = (NEW[NUMBERS] - 80) / 30
    found = od.report(other, rows.assign(sex=NEW.smoking), y_new, by=["sex"])
    error = np.abs(ranks(other.predict(rows)) - ranks(y_new)).mean()
    assert found.scores.value["rank_mae"] == pytest.approx(error)
    assert found.drift is None and found.scores.baseline.isna().all()
    assert (len(found.scores) == 6) == hasattr(other, "predict_proba")
    assert "Predicted classes" in od.report(other, rows).to_html()
    with pytest.raises(ValueError, match="order"):
        od.report(other, rows, y_new.astype(str))


def test_bad_input_gets_a_clear_error(model):
    with pytest.raises(ValueError, match="by names 'sex', which is not a column"):
        od.report(model, NEW, y_new, by=["sex"])
    with pytest.raises(ValueError, match="500 rows and y has 499"):
        od.report(model, NEW, y_new[1:])
    with pytest.raises(ValueError, match="'dead', which is outside the order"):
        od.report(model, NEW, ["dead"] * 500)
    with pytest.raises(NotFittedError):
        od.report(od.MCVSVOR(), NEW)
    with pytest.raises(ValueError, match="classifier"):
        od.report(LinearRegression().fit(X[NUMBERS], X.age), X[NUMBERS])


def test_a_class_that_the_fit_lacked_can_be_declared():
    seen = ranks(y) < 3
    fitted = od.MCVSVOR().fit(X[NUMBERS][seen], ranks(y)[seen])
    declared = pd.Categorical(ranks(y_new), range(4), ordered=True)
    found = od.report(fitted, NEW[NUMBERS], declared)
    error = np.abs(fitted.predict(NEW[NUMBERS]) - ranks(y_new)).mean()
    assert found.scores.value["rank_mae"] == pytest.approx(error)


@pytest.mark.parametrize(
    "rows", [np.arange(500) < 1, y_new == "mild"], ids=["one row", "one class"]
)
def test_few_rows_still_give_a_report(model, rows):
    found = od.report(model, NEW[rows], y_new[rows], by=["age", "name", "first_visit"])
    assert np.isnan(found.scores.value["c_index"])
    for view in (str(found), found.to_html().split("<img")[0]):
        assert not re.search(r"\bnan\b|\binf\b", view)
    json.dumps(found.to_dict(), allow_nan=False)


def test_it_holds_no_row_and_users_text_stays_text():
    markup = "<script>$x^$\x1b"
    table = TABLE.assign(note="secretword " + make_reviews(1000)[0].review.to_numpy())
    table = table[["age", "name", "note", "smoking"]].rename(columns={"age": markup})
    labels = STAGES.cat.rename_categories(lambda stage: stage + markup).rename(markup)
    fitted = quick(od.OrdinalCaseClassifier).fit(table[:500], labels[:500])
    found = od.report(fitted, table[500:], labels[500:], by=list(table))
    page, stored = found.to_html(), pickle.dumps(found)
    for view in (
        page,
        str(found),
        json.dumps(found.to_dict()),
        stored.decode("latin-1"),
    ):
        assert not re.search(r"[Ss]ecret|P0\d{3}", view)
    assert (
        "<script" not in page and "&lt;script&gt;" in page and "\x1b" not in str(found)
    )
    assert pickle.loads(stored).to_html() == page
