"""Repeats, weights, correlated columns and codes, against the known truth."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import pairwise_distances
from support import KERNEL_LEARNERS, LEARNERS, each, quick

import ordinal_dml as od
from ordinal_dml.datasets import equal_frequency_labels, make_ordinal

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X, y = make_ordinal(1200, 5, 4, noise=1.0, random_state=3)
NEW, y_new = X[240:], y[240:]
X, y = X[:240], y[:240]


def classifier(cls):
    return quick(cls) if hasattr(cls, "predict") else od.OrdinalKNN(9, quick(cls))


def error(cls, X, y, n_training):
    model = classifier(cls).fit(X[:n_training], y[:n_training])
    return np.abs(model.predict(X[n_training:]) - y[n_training:]).mean()


@each([od.KMCVSVOR, od.OrdinalCaseClassifier])
@pytest.mark.parametrize("kind", ["oversampled", "weighted", "visits"])
def test_repeats_do_not_make_the_probabilities_overconfident(cls, kind):
    rng, weights = np.random.default_rng(1), None
    rows = np.arange(len(y)).repeat(np.where(y == 0, 5, 3) if kind != "weighted" else 1)
    if kind == "weighted":
        weights = rng.integers(40, 90, len(y))
    given = X[rows] + (kind == "visits") * rng.normal(0, 0.01, (len(rows), 5))
    P = quick(cls).fit(given, y[rows], sample_weight=weights).predict_proba(NEW)
    assert P.max(axis=1).mean() - np.mean(P.argmax(axis=1) == y_new) < 0.12


@pytest.mark.parametrize(("n_columns", "spread"), [(6, 0.1), (12, 0.2), (30, 0.2)])
def test_visits_that_differ_visibly_do_not_make_it_overconfident(n_columns, spread):
    rng, visits = np.random.default_rng(5), np.arange(200).repeat(3)
    people = rng.normal(size=(1700, n_columns))
    labels = equal_frequency_labels(people[:, :2].sum(axis=1) + rng.normal(size=1700))
    rows = people[visits] + rng.normal(0, spread, (600, n_columns))
    P = od.OrdinalCaseClassifier().fit(rows, labels[visits]).predict_proba(people[200:])
    assert P.max(axis=1).mean() - np.mean(P.argmax(axis=1) == labels[200:]) < 0.12


def test_small_classes_that_lie_apart_are_not_near_copies():
    codes = np.arange(36) % 3
    rows = codes[:, np.newaxis] + np.random.default_rng(0).normal(0, 0.02, (36, 3))
    assert (od.OrdinalKNN(3).fit(rows, codes).predict() == codes).all()


@each([od.MCVSVOR, od.KMCVSVOR])
def test_only_the_ratios_of_weights_count_and_two_equals_a_repeat(cls):
    counts = 1 + np.arange(len(y)) % 2
    rows = np.arange(len(y)).repeat(counts)
    expected = quick(cls).fit(X[rows], y[rows]).predict_latent(NEW)
    for weights in counts, counts / counts.sum():
        found = quick(cls).fit(X, y, sample_weight=weights).predict_latent(NEW)
        assert_allclose(found, expected, atol=1e-4)


@each([*LEARNERS, od.OrdinalCaseClassifier])
def test_a_label_that_follows_the_difference_of_two_prices(cls):
    rng = np.random.default_rng(2)
    cost, margin = rng.uniform(1000, 9000, 900), rng.normal(50, 15, 900)
    table = np.c_[rng.normal(size=(900, 2)), cost, cost + margin]
    labels = equal_frequency_labels(margin + rng.normal(0, 3, 900), 4)
    assert error(cls, table, labels, 600) < 0.4  # chance is 1.0


@each(KERNEL_LEARNERS)
def test_the_product_of_two_columns_among_many(cls):
    table = np.random.default_rng(5).uniform(-1, 1, (700, 36))
    labels = equal_frequency_labels(table[:, 7] * table[:, 20], 4)
    assert error(cls, table, labels, 320) < 0.6


@each([od.CMOML, od.MCVSVOR, od.LODML])
def test_a_frequent_code_is_named_and_does_not_hide_its_column(cls):
    rng = np.random.default_rng(4)
    table = pd.DataFrame(rng.normal(40, 8, (800, 3)), columns=["age", "b", "c"])
    labels = equal_frequency_labels(table.age + rng.normal(0, 2, 800), 4)
    table.loc[:399:7, "age"] = 9999
    with pytest.warns(UserWarning, match="'age' holds 9999"):
        assert error(cls, table, labels, 400) < 0.4


def test_mcvsvor_regularises_more_where_columns_outnumber_rows():
    rng = np.random.default_rng(6)
    table = rng.normal(size=(1200, 250)) / np.sqrt(np.arange(1, 251))
    labels = equal_frequency_labels(table[:, :5].sum(axis=1) + rng.normal(size=1200))
    table = table @ np.linalg.qr(rng.normal(size=(250, 250)))[0]
    chosen, fixed = (
        np.abs(model.fit(table[:200], labels[:200]).predict(table) - labels)[
            200:
        ].mean()
        for model in (od.MCVSVOR(), od.MCVSVOR(0.3, shrinkage=0.5))
    )
    assert chosen < 0.95 * fixed


def test_a_finishing_place_is_used_and_a_sorted_row_counter_is_refused():
    place = np.random.default_rng(0).permutation(len(y)) + 1
    table, labels = pd.DataFrame({"place": place, "x": X[:, 0]}), (place - 1) // 80
    assert error(od.OrdinalCaseClassifier, table, labels, 160) < 0.1
    with pytest.raises(ValueError, match="'place' counts the rows"):
        od.OrdinalCaseClassifier().fit(table.sort_values("place"), np.sort(labels))


@pytest.mark.parametrize(
    "labels",
    [
        ["3.8", "3.9", "3.10", "3.11"],
        ["1/16", "1/8", "3/8", "1/2"],
        ["1 low", "2 middle", "3 high", "9 refused"],
        [0, 1, 2, 77],
    ],
)
def test_labels_of_doubtful_order_need_a_declared_one(labels):
    given = np.array(labels)[y]
    with pytest.raises(ValueError, match="label_order"):
        od.MCVSVOR().fit(X, given)
    assert od.MCVSVOR(label_order=labels).fit(X, given).label_order_.tolist() == labels


def test_clock_times_and_dateutil_zones_equal_their_plain_forms():
    times = pd.Series(pd.date_range("2023-03-01", periods=99, freq="197min", tz="UTC"))

    def encoded(column):
        return od.TableEncoder().fit_transform(column.to_frame("t"))

    assert_allclose(encoded(times.dt.strftime("%I:%M %p")), encoded(times.dt.time))
    zones = "Asia/Tokyo", "dateutil/Asia/Tokyo"
    assert_allclose(*(encoded(times.dt.tz_convert(zone)) for zone in zones))


@each(KERNEL_LEARNERS)
def test_distances_are_refused_as_a_kernel(cls):
    with pytest.raises(ValueError, match="distances"):
        cls(kernel="precomputed").fit(pairwise_distances(X, metric="cityblock"), y)


def test_intervals_from_three_votes_cover_without_spanning_the_scale():
    rows, labels = make_ordinal(2000, 3, 8, noise=0.4, random_state=0)
    model = od.ConformalOrdinalClassifier(od.OrdinalKNN(3), coverage=0.9)
    low, high = model.fit(rows[:600], labels[:600]).predict_interval(rows[600:]).T
    assert np.mean((low <= labels[600:]) & (labels[600:] <= high)) > 0.88
    assert (high - low + 1).mean() < 6


@each([od.MCVSVOR, od.OrdinalKNN, od.OrdinalCaseClassifier])
def test_calibration_on_a_frozen_models_training_rows_is_refused(cls):
    frozen = FrozenEstimator(quick(cls).fit(X, y))
    with pytest.raises(ValueError, match="training rows"):
        od.ConformalOrdinalClassifier(frozen).fit(X[::-1], y[::-1])


@pytest.mark.parametrize(
    "model",
    [
        VotingClassifier(
            [("a", LogisticRegression()), ("b", od.MCVSVOR())], voting="soft"
        ),
        LogisticRegressionCV(Cs=2, cv=2),
    ],
    ids=["vote", "cv"],
)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_weights_reach_other_libraries_models(model):
    weights = np.where(y == 3, 9.0, 1.0)
    wrapped = od.ConformalOrdinalClassifier(model, cv=2).fit(
        X, y, sample_weight=weights
    )
    expected = model.fit(X, y, sample_weight=weights).predict_proba(NEW)
    assert_allclose(wrapped.predict_proba(NEW), expected, atol=1e-6)


def test_the_encoder_learns_from_words_in_their_declared_order():
    table = pd.DataFrame({"town": [f"t{i % 10}{c:c}" for i, c in enumerate(y + 97)]})
    words = ["poor", "fair", "good", "best"]
    found = od.TableEncoder(label_order=words).fit_transform(table, np.take(words, y))
    assert_allclose(found, od.TableEncoder().fit_transform(table, y))


def test_near_copies_are_found_in_a_large_table():
    rng = np.random.default_rng(0)
    people = rng.permutation(np.arange(21_000).repeat(2))
    rows = rng.normal(size=(21_000, 4))[people] + rng.normal(0, 1e-3, (42_000, 4))
    with pytest.warns(UserWarning, match=r"2\d,\d+ of the 42,000 rows are near-copies"):
        od.OrdinalKNN(3).fit(rows, people % 3)
