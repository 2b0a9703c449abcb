"""Plots of raw tables and explanations, and pydml's plots of ordered labels."""

import itertools
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from support import (
    WORDS,
    as_frame,
    legend,
    make_reviews,
    quick,
    region_at,
    written_lines,
)

import ordinal_dml as od
from ordinal_dml import plotting

X, y = od.datasets.make_clinic(300, random_state=0)
GRID = {"grid_split": [30, 30]}


@pytest.fixture(scope="module")
def model():
    return quick(od.OrdinalCaseClassifier, n_neighbors=10).fit(X, y)


def overlaps(texts):
    boxes = [text.get_window_extent() for text in texts if text.get_text()]
    return [
        pair
        for pair in itertools.combinations(boxes, 2)
        if pair[0].padded(-1).overlaps(pair[1].padded(-1))
    ]


def test_an_explanations_figure_says_what_its_text_says(model):
    case = model.explain(X[:1].assign(age=350))[0]
    ax = plotting.plot_explanation(model, X[:1].assign(age=350).iloc[0])
    lines = written_lines(ax)
    assert lines == written_lines(plotting.plot_explanation(case))
    assert lines[0] == [f"Sample P0001, predicted stage: {case.prediction}"]
    assert "nothing like age = 350" in lines[1][0]
    points = next(line[1] for line in lines if line[0] == "age = 350")
    assert abs(int(points) - 100 * case.contributions["age"]) < 1
    assert [
        "",
        "This sample",
        *(f"row {c.row_label}" for c in case.comparables),
    ] in lines
    every = written_lines(plotting.plot_explanation(model, X[:1], n_neighbors=None))
    assert (
        sum(text.startswith("row ") for line in every for text in line[1:])
        == model.n_neighbors_
    )


def test_effects_are_drawn_in_the_tables_own_terms(model):
    axes = plotting.plot_effects(model)
    ranked = pd.Series(model.feature_importances_, X.columns).sort_values()[::-1]
    assert [ax.get_title() for ax in axes] == list(ranked.index)
    age, smoking = plotting.plot_effects(model, ["age", "smoking"])
    lines = model.effects().query("column == 'age'")
    assert_allclose(
        age.lines[0].get_xydata(), lines[["value", "effect"]].to_numpy(float)
    )
    assert [t.get_text() for t in smoking.get_xticklabels()] == list(
        X.smoking.cat.categories
    )
    cuts = [line.get_ydata()[0] for line in age.lines[1:]]
    assert cuts and np.isin(cuts, model.thresholds_ - 0.5).all()
    with pytest.raises(ValueError, match="'weight', which is not a column"):
        plotting.plot_effects(model, ["weight"])


def test_effects_of_many_odd_columns_do_not_collide():
    rng = np.random.default_rng(0)
    table = (
        pd.DataFrame(rng.normal(size=(200, 56)))
        .add_prefix("$c_$")
        .assign(
            skewed=rng.lognormal(0, 3, 200),
            wait=pd.to_timedelta(rng.integers(0, 90, 200), "h"),
            place=[f"$place_$ {chr(97 + n)}" for n in rng.integers(0, 20, 200)],
            note=make_reviews(200)[0].review,
        )
    )
    model = quick(od.OrdinalCaseClassifier).fit(table, 1 * (table.skewed > 1))
    for columns in (None, ["skewed", "wait", "place", "note"]):
        axes = plotting.plot_effects(model, columns)
        axes[0].figure.canvas.draw()
        assert len(axes) == len(columns or range(12))
        assert not overlaps([ax.title for ax in axes])
    assert axes[0].get_xscale() == "symlog" and axes[1].get_xlabel() == "days"


@pytest.mark.filterwarnings("error")
def test_calibration_of_fifty_classes_has_room():
    features, labels = od.datasets.make_ordinal(1000, 3, 50, random_state=0)
    ax = plotting.plot_calibration(
        od.OrdinalKNN().fit(features, labels), features, labels
    )
    ax.figure.canvas.draw()
    assert legend(ax)[::11] == ["above 0", "above 48"] and ax.get_position().width > 0.5


@pytest.mark.parametrize("size", [None, (4, 3)])
def test_long_names_and_many_classes_do_not_collide(size):
    table = X.rename(
        columns=lambda name: f"answer to the question on the patient's {name}"
    )
    table.iloc[:, 6] = "$works in$ a very long-winded line of " + table.iloc[:, 6]
    labels = od.datasets.equal_frequency_labels(X.age + X.glucose / 3, 13)
    model = quick(od.OrdinalCaseClassifier).fit(table, labels)
    given = size and plt.subplots(figsize=size, dpi=300)[1]
    ax = plotting.plot_explanation(model, table[:1], ax=given)
    ax.figure.canvas.draw()
    assert not overlaps(ax.texts)
    assert max(text.get_window_extent().x1 for text in ax.texts) < ax.figure.bbox.x1


def test_importances(model):
    ax = plotting.plot_importances(model, n_columns=4)
    largest = pd.Series(model.feature_importances_, X.columns).nlargest(4)
    assert [text.get_text() for text in ax.get_yticklabels()] == list(largest.index)
    assert_allclose([bar.get_width() for bar in ax.patches], largest)
    assert "other 6 of 10" in ax.get_xlabel()


def test_calibration_has_a_line_for_each_cut_in_rank_order(data):
    frame, words = as_frame(*data)
    model = LogisticRegression().fit(frame, words)
    ax = plotting.plot_calibration(model, frame, words, n_bins=1)
    assert legend(ax) == ["above low", "above medium"]
    high = model.predict_proba(frame)[:, model.classes_ == "high"].mean()
    assert_allclose(ax.lines[1].get_xydata(), [[high, 1 / 3]])
    assert_allclose(ax.lines[0].get_ydata(), [2 / 3])


def test_projections_of_a_raw_table(model):
    conformal = od.ConformalOrdinalClassifier(model, cv=2).fit(X, y)
    pipeline = make_pipeline(od.TableEncoder(), od.OrdinalKNN(7, od.MCVSVOR())).fit(
        X, y
    )
    for whole, part in ((model, model), (conformal, model), (pipeline, pipeline[-1])):
        ax = plotting.plot_projection(whole, X, y, samples=X[:2])
        assert_allclose(np.transpose(ax.lines[0].get_data()), part._embedding[:2, :2])
        assert legend(ax) == list(y.cat.categories)


def test_regions_of_a_raw_table_are_its_predictions():
    table = X[["bmi", "smoking"]]
    model = make_pipeline(od.TableEncoder(), od.MCVSVOR()).fit(table, y)
    ax = plotting.plot_classifier(table, y, model)
    assert [text.get_text() for text in ax.get_yticklabels()] == [
        "never",
        "former",
        "current",
    ]
    known = table.dropna()
    assert len(ax.collections[-1].get_offsets()) == len(known)
    regions = region_at(ax, np.c_[known.bmi, known.smoking.cat.codes])
    assert np.mean(y.cat.categories[regions] == model.predict(known)) > 0.95


def test_a_raw_tables_plane_is_its_two_most_important_columns(model):
    ax = plotting.plot_classifier(X, y, model)
    largest = pd.Series(model.feature_importances_, X.columns).nlargest(2)
    assert [ax.get_xlabel(), ax.get_ylabel()] == list(largest.index)


def test_what_cannot_be_drawn_says_why(model, data):
    with pytest.raises(ValueError, match="one for each of its estimators_"):
        plotting.plot_projection(quick(od.OrdinalMetricEnsemble).fit(*data))
    with pytest.raises(ValueError, match="numbers or of a few levels"):
        plotting.plot_classifier(X, y, model, attrs=["age", "first_visit"])
    with pytest.raises(ValueError, match="OrdinalCaseClassifier"):
        plotting.plot_importances(od.OrdinalKNN().fit(*data))
    with pytest.raises(ValueError, match="one row; got 2"):
        plotting.plot_explanation(model, X[:2])


@pytest.mark.parametrize("source", ["categorical", "classifier", "learner"])
def test_pydml_colours_and_lists_classes_by_rank(dml, data, source):
    frame, words = as_frame(*data)
    plain = words.to_numpy()
    figure = {
        "categorical": lambda: dml.classifier_plot(
            frame, words, KNeighborsClassifier(), **GRID
        ),
        "classifier": lambda: dml.classifier_plot(
            frame, plain, od.OrdinalKNN(label_order=WORDS), **GRID
        ),
        "learner": lambda: dml.knn_plot(
            frame, plain, dml=od.MCVSVOR(label_order=WORDS), **GRID
        ),
    }[source]()
    assert legend(figure.axes[0]) == list(WORDS)
    colours = plt.get_cmap()(data[1] / data[1].max())
    assert_array_equal(figure.axes[0].collections[1].get_facecolors(), colours)


def test_pydmls_panels_have_room_one_legend_and_no_warnings(dml, data):
    frame, words = as_frame(1000 * data[0][:, :3], data[1])
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        figures = [
            dml.knn_pairplots(frame, words, 5, **GRID),
            dml.dml_multiplot(frame, words, dmls=[None, od.MCVSVOR(), None], **GRID),
        ]
    for figure in figures:
        figure.canvas.draw()
        (key,) = figure.legends
        assert [text.get_text() for text in key.get_texts()] == list(WORDS)
        boxes = [ax.get_tightbbox() for ax in figure.axes if ax.get_visible()]
        boxes.append(key.get_window_extent())
        assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_pydml_draws_two_columns_either_way_round(dml):
    points = np.random.default_rng(0).random((100, 2))
    labels = 1 * (points[:, 0] > 0.5)
    figure = dml.classifier_plot(
        points,
        labels,
        KNeighborsClassifier(1),
        attrs=[1, 0],
        label_colors=["r", "b"],
        **GRID,
    )
    assert np.mean(region_at(figure.axes[0], points[:, ::-1]) == labels) > 0.9


@pytest.mark.parametrize("end", ["9999-12-31", "0001-01-01"])
def test_a_date_at_the_end_of_the_calendar_can_be_drawn(end):
    days = np.datetime64("2020-01-01", "s") + np.arange(90) * np.timedelta64(1, "D")
    days[::3] = np.datetime64(end)
    table = pd.DataFrame({"until": days})
    model = od.OrdinalCaseClassifier().fit(table, np.arange(90) % 3)
    (ax,) = plotting.plot_effects(model)
    ax.figure.canvas.draw()
    assert len(ax.get_xticklabels()) > 1 and end in str(model.explain(table[:1]))
