"""What a report concludes, on data whose true probabilities are known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ttest_1samp
from sklearn.dummy import DummyClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import ordinal_dml as od

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def draw(n_rows, seed, cuts=(-1, 2.5)):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"dose": rng.normal(size=n_rows), "noise": rng.normal(size=n_rows)}
    )
    X["sex"], X["site"] = (
        rng.choice(["f", "m"], n_rows),
        rng.choice(list("pqr"), n_rows),
    )
    return X, np.digitize(
        X.dose + 1.5 * (X.sex == "f") + rng.logistic(size=n_rows), cuts
    )


X, y = draw(2000, 0)
NEW, y_new = draw(1500, 1)


@pytest.fixture(scope="module")
def model():
    return od.OrdinalCaseClassifier(random_state=0).fit(X, y)


def headline(found):
    return " ".join(str(found).split("\n\n")[0].split())


def test_bias_is_that_of_the_expected_rank_in_each_crossed_subgroup(model):
    lines = od.report(model, NEW, y_new, by=[["sex", "site"]]).subgroups
    errors = pd.Series(model.predict_proba(NEW) @ np.arange(3) - y_new)
    expected = errors.groupby([NEW.sex, NEW.site]).mean()
    assert_allclose(lines.bias, expected[lines.value.tolist()])
    assert len(lines) == 6
    for line in lines.itertuples():
        own = errors[(NEW.sex == line.value[0]) & (NEW.site == line.value[1])]
        ends = ttest_1samp(own, 0).confidence_interval(1 - 0.04 / 6)
        assert_allclose([line.bias_low, line.bias_high], ends)


def test_a_real_bias_is_found_and_a_calibrated_model_is_cleared(model):
    raised = np.where(NEW.site == "q", np.minimum(y_new + 1, 2), y_new)
    assert "too low" in headline(od.report(model, NEW, raised, by=["site"]))
    assert "too low" not in headline(od.report(model, NEW, y_new, by=["site"]))


def test_the_c_index_of_two_classes_is_the_auc():
    fitted = od.OrdinalCaseClassifier(random_state=0).fit(X[:500], y[:500] // 2)
    found = od.report(fitted, NEW, y_new // 2).scores.loc["c_index", "value"]
    expected = roc_auc_score(y_new // 2, fitted.predict_proba(NEW)[:, 1])
    assert found == pytest.approx(expected, abs=1e-4)


def test_a_comparison_is_paired(model):
    same = od.report(model, NEW, y_new, against=model).comparison
    assert not same[["difference", "low", "high"]].to_numpy().any()
    dummy = DummyClassifier().fit(X, y)
    line = od.report(model, NEW, y_new, against=dummy).comparison.loc["rank_mae"]
    ours, theirs = (np.abs(m.predict(NEW) - y_new) for m in (model, dummy))
    assert line.difference == pytest.approx(np.mean(ours - theirs))
    margin = 1.96 * np.std(ours - theirs) / np.sqrt(len(NEW))
    assert (line.high - line.low) / 2 == pytest.approx(margin, rel=0.25)


def test_a_rare_class_that_intervals_miss_is_in_the_headline():
    rows, labels = draw(3000, 2, cuts=(0, 4.5))
    fitted = od.ConformalOrdinalClassifier(od.MCVSVOR(), cv=2)
    fitted.fit(rows[["dose"]][:1000], labels[:1000])
    found = od.report(fitted, rows[["dose"]][1000:], labels[1000:])
    assert "for each class" in headline(found) and "per_class=True" in found.to_html()


def test_drift_behind_an_encoder_is_measured_on_the_users_columns():
    pipeline = make_pipeline(od.TableEncoder(), od.MCVSVOR()).fit(X, y)
    assert not od.report(pipeline, NEW).drift.flagged.any()
    coded = NEW.assign(noise=NEW.noise.mask(NEW.index % 30 == 0, 9999))
    drift = od.report(pipeline, coded).drift
    assert list(drift.index[drift.flagged]) == ["noise"]


def test_bands_hold_zero_for_noise_and_log_odds_follow_the_truth(model):
    effects = dict(list(model.effects().groupby("column")))
    noise, dose = effects["noise"], effects["dose"]
    assert ((noise.low <= 0) & (noise.high >= 0)).mean() > 0.85
    assert ((dose.low > 0) | (dose.high < 0)).mean() > 0.7
    slope = np.polyfit(dose["value"].astype(float), dose.log_odds, 1)[0]
    assert slope == pytest.approx(1, abs=0.2)


def test_contributions_are_one_frame_that_adds_up(model):
    explanation = model.explain(NEW[:3])
    totals = [case.score - case.baseline for case in explanation]
    assert_allclose(explanation.contributions.sum(axis=1), totals)


def test_both_pages_show_readable_names_as_text_and_the_report_its_origin(model):
    names = {"dose": "Dose <b>(mg)</b>"}
    report = od.report(model, NEW, y_new).to_html(column_names=names)
    for page in report, model.explain(NEW[:1]).to_html(column_names=names):
        assert "Dose &lt;b&gt;" in page and "<b>(mg)" not in page
    assert od.__version__ in report and "random_state=0" in report and "2,000" in report
