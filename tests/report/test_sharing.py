"""Which rows a report scores, and what a page that is passed on shows of people."""

import base64
import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder
from support import warnings_of, written_lines

import ordinal_dml as od

pytestmark = pytest.mark.filterwarnings("ignore:Column|.*copies of others")


def borrowers(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(10.5, 0.4, n_rows).round(2),
            "contract": rng.choice(10**6, n_rows, replace=False) + 31_000_000,
            "adviser": [f"Secret{i}" for i in rng.integers(n_rows // 4, size=n_rows)],
            "region": rng.choice(["coast", "hills"], n_rows),
            "signed": pd.date_range("2024-01-01", periods=n_rows, freq="D"),
        }
    )
    risk = np.log(X.income) + 0.4 * (X.region == "coast") + rng.normal(0, 0.2, n_rows)
    return X, od.datasets.equal_frequency_labels(risk, 3)


(X, y), (NEW, NEW_Y) = borrowers(320, 0), borrowers(160, 1)


@pytest.fixture(scope="module")
def model():
    return od.OrdinalCaseClassifier(guide="additive", random_state=0).fit(X, y)


def test_a_redacted_explanation_shows_no_one_elses_identifiers(model):
    whole = model.explain(NEW[:1].assign(adviser="Own"))
    shared, rows = whole.redacted(), [case.index for case in whole[0].comparables]
    plot = od.plotting.plot_explanation(shared)
    forms = [
        str(shared),
        shared.to_html(),
        str(written_lines(plot)),
        shared.to_frame().to_string(),
        json.dumps(shared.to_dict()),
        str(pickle.loads(pickle.dumps(shared))[0].comparables),
    ]
    assert b"Secret" not in pickle.dumps(shared)
    for text in forms:
        assert "Secret" not in text
        assert not any(str(n) in text.replace(",", "") for n in X.contract[rows])
    shown = shared.to_frame()
    assert np.abs(shown["value:income"] - X.income[rows].values).max() <= 1000
    assert shown["value:region"].tolist() == X.region[rows].tolist()


def test_a_report_shows_no_rare_text_and_no_exact_number(model):
    found = od.report(model, NEW, NEW_Y, by=["adviser", "contract"])
    page = found.to_html()
    pictures = re.findall(r"base64,([^\"]+)", page)
    text = page + b"".join(map(base64.b64decode, pictures)).decode() + str(found)
    assert "a rare value" in text and "Secret" not in text
    assert not any(f"{number:,}" in text for number in NEW.contract)
    stored = pickle.dumps(found)
    assert not re.search(b"Secret|pandas|pyarrow", stored)
    assert pickle.loads(stored).to_html() == page


def test_one_hot_levels_are_reported_under_their_column():
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["adviser"]),
        ("passthrough", ["income"]),
    )
    found = od.report(make_pipeline(encoder, od.MCVSVOR()).fit(X, y), NEW, NEW_Y)
    assert "Secret" not in str(found) and set(found.drift.index) == {
        "adviser",
        "income",
    }


def test_the_column_of_the_groups_is_ignored_and_not_stored():
    table = X[["income", "adviser"]]
    fitted = od.OrdinalCaseClassifier(guide=None).fit(table, y, groups=X.adviser)
    assert fitted.ignored_columns_ == ["adviser"]
    assert b"Secret" not in pickle.dumps(fitted)


def test_rows_that_differ_in_one_column_are_scored_as_given(model):
    changed = X.assign(income=X.income.values[::-1] + 1)
    stated = od.report(model, changed, y).scores.value["rank_mae"]
    assert stated == pytest.approx(od.metrics.rank_mae(y, model.predict(changed)))


def test_the_rows_of_an_oversampled_fit_cannot_calibrate_it():
    numbers = X[["income", "contract"]].to_numpy()
    rows = np.random.default_rng(0).integers(320, size=1500)
    frozen = FrozenEstimator(od.MCVSVOR().fit(numbers[rows], y[rows]))
    with pytest.raises(ValueError, match="own training rows"):
        od.ConformalOrdinalClassifier(frozen).fit(numbers, y)


def test_drift_is_traced_through_a_union_and_says_its_way(model):
    union = make_pipeline(make_union(od.TableEncoder()), od.MCVSVOR()).fit(X, y)
    assert list(od.report(union, NEW).drift.index) == list(X)
    findings = od.report(model, NEW.assign(income=2 * NEW.income)).to_dict()["findings"]
    pattern = r"In income, the values are higher: typically 7\d,000, against 3\d,000"
    assert re.search(pattern, findings[0]["text"])


def test_plain_predictions_can_be_the_rival(model):
    lines = od.report(model, NEW, NEW_Y, against=np.ones(160, int)).comparison
    assert lines.other["rank_mae"] == pytest.approx(np.abs(NEW_Y - 1).mean())
    with pytest.raises(ValueError, match="against has 3"):
        od.report(model, NEW, NEW_Y, against=[0, 1, 2])


def test_few_rows_give_intervals_that_are_honest_and_on_the_scale(model):
    scores = od.report(model, NEW[:12], model.predict(NEW[:12])).scores
    assert scores.low["accuracy"] == pytest.approx(0.025 ** (1 / 12))
    pair = NEW.assign(income=NEW.income.mask(NEW.index < 2))
    lines = od.report(model, pair, np.r_[0, 1, NEW_Y[2:]], by="income").subgroups
    assert lines[["high", "bias_low", "bias_high"]].abs().max().max() == 2
    assert any(
        "needs the labels" in w for w in warnings_of(od.report, model, NEW, by="region")
    )


def test_a_class_that_is_never_predicted_is_in_the_headline(model):
    low = NEW.assign(income=NEW.income.clip(upper=25_000))
    assert "never predicts “2”" in " ".join(str(od.report(model, low, NEW_Y)).split())


def test_later_dates_are_expected_and_negative_incomes_are_not(model):
    later = NEW.assign(
        signed=NEW.signed + pd.Timedelta(days=900), adviser=X.adviser[:160]
    )
    assert not warnings_of(model.predict, later)
    assert np.mean(model.novelty(later) > 0.95) < 0.25
    assert "'income' holds -1" in warnings_of(model.predict, X[:1].assign(income=-1))[0]


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_one_row_is_matched_by_name(model, form):
    row = form(X.iloc[5][::-1].to_dict())
    assert (model.predict_proba(row) == model.predict_proba(X[5:6])).all()
    assert model.explain(row)[0].prediction == model.predict(X[5:6])[0]
    numbers = od.MCVSVOR().fit(X[["income", "contract"]], y)
    cells = form({"contract": X.contract[5], "income": X.income[5]})
    assert numbers.predict_latent(cells) == pytest.approx(numbers.predict_latent()[5])


def test_a_counterfactual_is_round_enough_and_plain_data(model):
    row = X[model.predict(X) == 0][:1]
    (found,) = model.counterfactuals(row, ["income"])
    new = json.loads(json.dumps(found.to_dict()))["changes"]["income"][1]
    assert new % 500 == 0 and model.predict(row.assign(income=new))[0] > 0


def test_a_page_never_rules_out_its_answer():
    rare = np.digitize(X.income, np.quantile(X.income, [0.5, 0.97])) * (X.index % 3 > 0)
    vote = od.OrdinalKNN(40, penalty="balanced")
    fitted = od.ConformalOrdinalClassifier(vote, 0.6, cv=2).fit(X[["income"]], rare)
    rows = X[["income"]].nlargest(15, "income")
    assert (fitted.predict(rows) > fitted.predict_interval(rows)[:, 1]).any()
    assert all(
        p.interval[0] <= p.prediction <= p.interval[1] for p in fitted.explain(rows)
    )


def test_neither_drift_nor_subgroups_quote_one_persons_cell():
    names = pd.Categorical([f"Secret{i:03}" for i in range(320)], ordered=True)
    moments = X.signed + pd.Timedelta(seconds=4321)
    table = X[["income"]].assign(name=names, moment=moments)
    fitted = od.OrdinalCaseClassifier(guide=None).fit(table[:200], y[:200])
    found = od.report(fitted, table[200:], y[200:], by="moment")
    assert found.drift.flagged["name"] and not re.search("Secret|:12:01", str(found))
