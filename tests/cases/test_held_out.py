"""The model's own estimates are true, whatever the rows' repeats, weights and width."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer
from support import make_reviews, quick

import ordinal_dml as od
from ordinal_dml.datasets import equal_frequency_labels

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def cases():
    return quick(od.OrdinalCaseClassifier)


def survey(n_rows):
    rng = np.random.default_rng(3)
    X = pd.DataFrame({name: rng.choice(list("uvw"), n_rows) for name in "abc"})
    risk = 1.5 * (X.a == "u") - (X.b == "w") + rng.logistic(size=n_rows)
    return X, equal_frequency_labels(risk, 4)


def test_on_wide_noise_it_claims_nothing_and_finds_new_rows_ordinary():
    rng = np.random.default_rng(5)
    X, y = rng.normal(size=(900, 150)), rng.integers(0, 2, 900)
    model = cases().fit(X[:120], y[:120])
    assert model.score() < 0.62
    assert model.predict_proba(X[120:]).max(axis=1).mean() < 0.65
    assert 0.3 < np.median(model.novelty(X[120:])) < 0.7
    assert (model.novelty(X[120:]) > 0.95).mean() < 0.15


def test_folds_with_fewer_rows_than_voters_still_choose_the_vote():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(360, 200)), np.arange(360) % 4
    shares = cases().fit(X[:60], y[:60]).predict_proba(X[60:])
    assert shares.max(axis=1).mean() < 0.42


@pytest.mark.filterwarnings("ignore:.*copies of others")
def test_a_table_given_twice_puts_a_noisy_label_just_ahead():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 6, (400, 6))
    y = np.digitize(X[:, 0] + X[:, 1] + 1.5 * rng.normal(size=400), [3.5, 5, 6.5])
    model = od.OrdinalCaseClassifier(random_state=0).fit(np.r_[X, X], np.r_[y, y])
    is_alone = ~pd.DataFrame(X).duplicated(keep=False)
    own = model.predict_proba(X)[np.arange(400), y][is_alone]
    assert own.min() == pytest.approx(0.51) and np.median(own) == pytest.approx(0.51)


@pytest.mark.parametrize("kind", ["exact", "named", "relabelled", "rounded"])
def test_copies_do_not_flatter_it(kind):
    X, y = od.datasets.make_ordinal(1200, 4, 4, noise=1.5, random_state=0)
    rows = np.tile(np.arange(200), 3)
    table, labels = pd.DataFrame(X[rows]).add_prefix("x"), y[rows]
    if kind == "relabelled":
        labels[::40] = (labels[::40] + 2) % 4
    if kind == "rounded":
        table[200:] = table[200:].astype("float32").astype(float)
    new = pd.DataFrame(X[200:]).add_prefix("x")
    if kind == "named":
        table["visit"], new["visit"] = [f"v{i}a" for i in range(600)], "new"
    model = cases().fit(table, labels)
    assert model.score() == pytest.approx(model.score(new, y[200:]), abs=0.08)


def test_a_frequency_table_gives_what_its_rows_give():
    X, y = survey(900)
    lines = X.assign(y=y).value_counts().reset_index()
    rows = lines.loc[lines.index.repeat(lines["count"])]
    short = cases().fit(lines[list(X)], lines.y, lines["count"])
    assert_allclose(
        short.predict_proba(X), cases().fit(rows[list(X)], rows.y).predict_proba(X)
    )
    assert len(short.predict()) == len(short.novelty()) == len(short.X_) == len(lines)
    for other in short.explain(X[:1])[0].comparables:
        assert list(other.values) == list(lines.iloc[other.index, :3])


def test_intervals_from_a_frequency_table_are_as_narrow_as_from_its_rows():
    X, y = survey(900)
    lines = X.assign(y=y).value_counts().reset_index()
    model = od.ConformalOrdinalClassifier(coverage=0.7)
    short = model.fit(lines[list(X)], lines.y, lines["count"]).predict_interval(X)
    long = model.fit(X, y).predict_interval(X)
    assert np.diff(short).mean() == pytest.approx(np.diff(long).mean(), abs=0.15)


def test_a_row_gets_one_answer_alone_and_among_its_twins():
    X, y = survey(900)
    model = cases().fit(X, y)
    for call in (model.predict_proba, model.novelty):
        alone = np.concatenate([call(X[i : i + 1]) for i in range(20)])
        assert_allclose(alone, call(X[:20]), atol=1e-9)


def test_a_twin_is_at_no_distance_and_indicates_its_own_class():
    X, y = od.datasets.make_clinic(300, random_state=0)
    X["ward"] = [f"w{i % 40}a" for i in range(300)]  # scored out of fold
    for i, case in enumerate(cases().fit(X, y).explain(X[:10])):
        twin = case.comparables[0]
        assert (twin.index, twin.indication[y.iloc[i]]) == (i, 1)
        assert twin.distance < 1e-9 and not twin.adjustments


@pytest.mark.parametrize("n_goods", [30, 300])
def test_a_catalogue_is_looked_up(n_goods):
    rng = np.random.default_rng(2)
    goods, grades = rng.normal(size=(n_goods, 3)), rng.integers(0, 4, n_goods)
    sold = np.arange(900) % n_goods
    assert cases().fit(goods[sold], grades[sold]).score(goods, grades) == 1


def test_so_is_a_twin_behind_a_users_vectorizer():
    table, stars = make_reviews(300)
    model = cases().set_params(encoder=TfidfVectorizer()).fit(table.review, stars)
    distances, rows = model.kneighbors(table.review[:20], 6)
    assert rows[:, 0].tolist() == list(range(20)) and not distances[:, 0].any()
    assert all(len(set(each)) == 6 for each in rows) and (np.diff(distances) > 0).all()
