import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import WORDS, as_frame, each, quick

import ordinal_dml as od
from ordinal_dml._display.wording import cell_text, label_text, percent

both_classifiers = each([od.OrdinalKNN, od.OrdinalMetricEnsemble])


@both_classifiers
def test_the_rows_and_weights_reproduce_the_prediction(cls, data):
    X, y = as_frame(*data)
    model = quick(cls, dml_algorithm=od.MCVSVOR()).fit(X[:70], y[:70])
    explanation = model.explain(X[70:])
    frame = explanation.to_frame()
    assert_array_equal(frame["class"], y.loc[frame["row"]])
    assert_array_equal(frame.filter(like="value:"), X.loc[frame["row"]])
    votes = frame.pivot_table("weight", "sample", "class", aggfunc="sum", fill_value=0)
    assert_allclose(
        votes.loc[X.index[70:], model.classes_], model.predict_proba(X[70:]), atol=1e-15
    )
    assert [case.prediction for case in explanation] == model.predict(X[70:]).tolist()
    assert list(explanation[0].distribution) == WORDS.tolist()
    assert not frame.duplicated(["sample", "row"]).any()


@both_classifiers
def test_no_training_row_explains_itself(cls, data):
    frame = quick(cls).fit(*data).explain().to_frame()
    assert frame["sample"].nunique() == 90 and (frame["sample"] != frame["row"]).all()


def test_distances_shares_and_euclidean_neighbors(data):
    X, y = data
    model = od.OrdinalKNN(5, quick(od.CMOML), weights="distance").fit(X[1:], y[1:])
    case, M = model.explain(X[:1], euclidean=True)[0], model.dml_algorithm_.metric()
    distances = cdist(X[:1], X[1:], "mahalanobis", VI=M)[0]
    assert_array_equal(case.neighbors.indices, np.argsort(distances)[:5])
    assert_allclose(case.neighbors.distances, np.sort(distances)[:5])
    gaps = case.neighbors.values - X[0]
    assert_allclose(
        case.neighbors.shares, gaps * (gaps @ M) / np.sort(distances)[:5, None] ** 2
    )
    assert_array_equal(case.euclidean.indices, np.argsort(cdist(X[:1], X[1:])[0])[:5])
    assert case.to_frame()["metric"].tolist() == ["learned"] * 5 + ["euclidean"] * 5


def test_a_kernel_map_has_no_shares(data):
    case = od.OrdinalKNN(3, od.KMCVSVOR()).fit(*data).explain(data[0][:1])[0]
    assert case.neighbors.shares is None and case.euclidean is None


def test_users_text_stays_text():
    attack = "<script>alert(1)</script>"
    X = pd.DataFrame(
        {f"a{attack}": range(4), "class": 0}, index=[f"{i}{attack}" for i in range(4)]
    )
    explanation = od.OrdinalKNN(2).fit(X, [attack, attack, "<b>", "<b>"]).explain(X)
    html = explanation._repr_html_()
    assert "<script>" not in html and "<b>" not in html
    assert "a&lt;script&gt;" in html and "predicted &lt;b&gt;" in html
    assert f"Sample 0{attack}: predicted {attack}" in str(explanation)
    assert explanation.to_frame().columns.is_unique


def test_long_explanations_are_cut_short_and_say_so(data):
    explanation = od.OrdinalKNN(20).fit(*data).explain(data[0])
    assert "80 more samples" in str(explanation)
    assert "20 in all" in str(explanation[0]) and len(explanation[0].comparables) == 5
    assert len(explanation[10:13]) == 3
    assert str(pickle.loads(pickle.dumps(explanation))) == str(explanation)


def test_a_precomputed_kernel_has_no_euclidean_neighbors(data):
    K = data[0] @ data[0].T
    model = od.OrdinalKNN(3, od.KMCVSVOR(kernel="precomputed")).fit(K, data[1])
    with pytest.raises(ValueError, match="precomputed"):
        model.explain(K, euclidean=True)


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (52340.0, "52,340"),
        (2024, "2024"),
        (np.int64(-12345678901), "-12,345,678,901"),
        (52340.55, "52,340.55"),
        (float(np.float32(27.3)), "27.3"),
        (2 / 3, "0.6667"),
        (1e6 / 3, "333,333"),
        (0.00012, "0.00012"),
        (-0.0, "0"),
        (1e-9, "1e-09"),
        (np.inf, "inf"),
        (True, "True"),
        (9999.99999, "10000"),
        (np.nan, "(missing)"),
        (None, "(missing)"),
        (" ", "(missing)"),
        ("two\nlines", "two lines"),
        (pd.Timestamp("2024-03-01"), "2024-03-01"),
        (pd.Timestamp("2024-03-01 08:30"), "2024-03-01 08:30:00"),
        (pd.Timedelta(days=3), "3 days"),
    ],
)
def test_cells_are_written_as_a_person_would(cell, text):
    assert cell_text(cell) == text


def test_labels_are_never_rounded_and_shares_never_overstated():
    assert list(map(label_text, [1.0, 1.5, 1234567, ("a", 2.0)])) == [
        "1",
        "1.5",
        "1234567",
        "(a, 2)",
    ]
    assert list(map(percent, [0, 1e-9, 0.5, 0.9999, 1])) == [
        "0%",
        "<0.1%",
        "50%",
        ">99.9%",
        "100%",
    ]


@pytest.mark.parametrize(
    "model",
    [od.OrdinalKNN(), od.OrdinalKNN(7, od.MCVSVOR()), quick(od.OrdinalMetricEnsemble)],
    ids=["euclidean", "learned", "ensemble"],
)
def test_the_columns_shown_are_those_that_matter(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 30))).add_prefix("c")
    y = np.digitize(X.c27 - X.c21, [-0.7, 0.7])
    text = str(model.fit(X, y).explain(X[:1]))
    shown = re.findall(r"(?m)^  (c\d+) ", text)
    assert set(shown[:2]) == {"c21", "c27"} and len(shown) == 7


def test_positions_do_not_pass_for_labels(data):
    X, y = as_frame(*data)
    pipeline = make_pipeline(StandardScaler(), od.OrdinalKNN(3)).fit(X, y)
    case = pipeline[-1].explain(pipeline[0].transform(X[:1]))[0]
    for text in (str(case), case.to_html(row_labels=True)):
        assert f"position {case.neighbors.indices[1]}" in text
        assert "Sample at position 0" in text and "row " not in text
    text = str(od.OrdinalKNN(3).fit(X, y).explain(X[:1]))
    assert f"row {X.index[0]} " in text and "position" not in text


@both_classifiers
def test_plain_votes_as_json(cls, data):
    X, y = as_frame(*data, index=pd.date_range("2024-01-01", periods=90))
    explanation = quick(cls).fit(X, y).explain(X[:2])
    plain = explanation.to_dict()
    assert json.loads(json.dumps(plain, allow_nan=False)) == plain
    first = plain["samples"][0]
    assert first["label"] == "2024-01-01T00:00:00" and first["contributions"] is None
    assert first["background"] == dict.fromkeys(WORDS, 0)
    assert first["neighbors"]["weights"] == explanation[0].neighbors.weights.tolist()
