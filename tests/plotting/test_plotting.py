import matplotlib.pyplot as plt
import numpy as np
import pytest
from estimators.test_input import (
    BAD_FEATURES,
    BAD_TARGETS,
    FEATURES,
    TARGETS,
    X,
    cases,
    y,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import WORDS, as_frame, legend, quick, region_at, written_lines

import ordinal_dml as od
from ordinal_dml import plotting


def drawn_points(ax):
    """Return the points from left to right, with their lightness."""
    scatter = ax.collections[-1]
    table = np.c_[
        scatter.get_offsets().data, scatter.get_facecolors()[:, :3] @ [0.2, 0.7, 0.1]
    ]
    return table[np.lexsort(table.T[::-1])]


def three_plots(features, target, label_order=None):
    svor = od.MCVSVOR(label_order=label_order).fit(features, target)
    return [
        plotting.plot_classifier(
            features, target, od.MCVSVOR(), label_order=label_order
        ),
        plotting.plot_projection(svor, features, target),
        plotting.plot_thresholds(svor, features, target),
    ]


@pytest.fixture(scope="module")
def plain_points():
    return [drawn_points(ax) for ax in three_plots(X, y)]


@cases(TARGETS)
def test_any_labels_are_drawn_in_rank_order(case, plain_points):
    target, label_order, order = case
    regions, projection, thresholds = axes = three_plots(X, target, label_order)
    names = [str(label).removesuffix(".0") for label in order]
    assert legend(regions) == legend(projection) == names
    assert [text.get_text() for text in thresholds.get_yticklabels()] == names
    for ax, expected in zip(axes, plain_points, strict=True):
        found = drawn_points(ax)
        assert_allclose(found[:, :2], expected[:, :2])
        assert_array_equal(
            *(np.unique(t[:, 2], return_inverse=True)[1] for t in (found, expected))
        )
    model = od.OrdinalKNN(label_order=label_order).fit(X, target)
    texts = [text.get_text() for text in plotting.plot_neighbors(model, X[0]).texts]
    assert f"predicted {model.predict(X[:1])[0]}".removesuffix(".0") in texts


@cases(FEATURES)
def test_any_container_draws_the_same(case, plain_points):
    for ax, expected in zip(three_plots(case, y), plain_points, strict=True):
        assert_allclose(drawn_points(ax), expected)


@cases(BAD_FEATURES)
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_bad_features_are_named(case):
    svor = od.MCVSVOR().fit(X, y)
    for draw in (
        lambda: plotting.plot_classifier(case[0], y, svor),
        lambda: plotting.plot_projection(svor, case[0], y),
        lambda: plotting.plot_thresholds(svor, case[0], y),
    ):
        with pytest.raises((ValueError, TypeError), match=case[1]):
            draw()


@cases(BAD_TARGETS)
def test_bad_labels_are_named(case):
    target, label_order, message = case
    with pytest.raises(ValueError, match=message):
        plotting.plot_classifier(X, target, od.OrdinalKNN(), label_order=label_order)


@pytest.mark.parametrize(
    "make",
    [
        lambda: od.OrdinalKNN(7, od.MCVSVOR(num_dims=2)),
        lambda: make_pipeline(
            StandardScaler(), od.MCVSVOR(num_dims=2), od.OrdinalKNN()
        ),
    ],
    ids=["nested", "pipeline"],
)
def test_a_reducing_learners_regions_are_its_predictions(make, data):
    frame, words = as_frame(*data)
    model = make().fit(frame, words)
    ax = plotting.plot_classifier(frame, words, model)
    reducer = model[:-1] if hasattr(model, "steps") else model.dml_algorithm_
    regions = region_at(ax, reducer.transform(frame))
    assert np.mean(WORDS[regions] == model.predict(frame)) > 0.95
    assert ax.get_xlabel() == "Learned axis 1"


@pytest.mark.parametrize("kind", ["counts", "weights"])
def test_a_learned_plane_has_the_models_own_weighted_votes(kind):
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(90, 3)), rng.integers(3, size=90)
    weights = np.where(labels == 1, 0.1, 1) * rng.random(90)
    if kind == "counts":
        cells = np.indices((3, 3, 3, 3)).reshape(4, -1).T
        rows, labels, weights = cells[:, :3], cells[:, 3], rng.integers(1, 9, 81) ** 2
    model = od.OrdinalKNN(dml_algorithm=PCA(2)).fit(rows, labels, weights)
    ax = plotting.plot_classifier(rows, labels, model)
    new = rng.uniform(0, 1.5, (400, 3))
    regions = region_at(ax, model.dml_algorithm_.transform(new))
    assert np.mean(regions == model.predict(new)) > 0.95


def test_sparse_rows_are_drawn_as_dense_ones(plain_points):
    for ax, expected in zip(three_plots(csr_array(X), y), plain_points, strict=True):
        assert_allclose(drawn_points(ax), expected)


@pytest.mark.parametrize("plot", [plotting.plot_explanation, plotting.plot_neighbors])
def test_a_sample_is_drawn_the_same_in_any_form(plot, data):
    frame = as_frame(*data)[0].reset_index(drop=True)
    model, row = od.OrdinalKNN().fit(frame, data[1]), frame.iloc[0][::-1]
    expected = written_lines(plot(model, frame[:1]))[1:]  # the heading names the row
    for sample in (row, row.to_dict(), [row.to_dict()]):
        assert written_lines(plot(model, sample))[1:] == expected


def test_chosen_features_and_an_untouched_classifier(data):
    frame, words = as_frame(*data)
    model, given = od.MCVSVOR(), plt.subplots()[1]
    ax = plotting.plot_classifier(frame, words, model, attrs=["f1", "f0"], ax=given)
    assert ax is given and (ax.get_xlabel(), ax.get_ylabel()) == ("f1", "f0")
    assert not hasattr(model, "coef_")
    with pytest.raises(ValueError, match="two different columns"):
        plotting.plot_classifier(frame, words, model, attrs=["f1", "height"])


def test_lightness_rises_with_the_rank():
    features, target = od.datasets.make_ordinal(90, 2, 9, noise=0, random_state=0)
    lightness = drawn_points(
        plotting.plot_projection(od.MCVSVOR().fit(features, target))
    )[:, 2]
    assert len(set(lightness)) == 9 and lightness[:10].max() < lightness[-10:].min()


@pytest.mark.parametrize("n_dims", [2, 3])
def test_chosen_samples_are_marked_and_numbered(n_dims, data):
    model = od.OrdinalKNN(7, quick(od.CMOML)).fit(*data)
    ax = plotting.plot_projection(model, samples=data[0][:3], n_dims=n_dims)
    marks = ax.lines[0].get_data_3d() if n_dims == 3 else ax.lines[0].get_data()
    assert_allclose(np.transpose(marks), model._embedding[:3, :n_dims])
    assert [text.get_text() for text in ax.texts] == ["1", "2", "3"]


@pytest.mark.parametrize("cls", [od.OrdinalKNN, od.OrdinalMetricEnsemble])
def test_the_neighbors_drawn_are_the_explanations_rows(cls, data):
    frame, words = as_frame(data[0].round(2), data[1])
    model = quick(cls, dml_algorithm=od.MCVSVOR()).fit(frame[1:], words[1:])
    ax = plotting.plot_neighbors(model, frame.iloc[0])
    case = model.explain(frame[:1], euclidean=True)[0]
    rows = [*case.neighbors.row_labels[:3], *case.euclidean.row_labels[:3]]
    lines = [line for line in written_lines(ax) if line[0].startswith("row ")]
    assert [line[:2] for line in lines] == [[f"row {r}", words[r]] for r in rows]
    for row, line in zip(rows, lines, strict=True):
        assert set(map(float, line[-4:])) == set(frame.loc[row])
    assert legend(ax) == ["same as the sample", "close to it"]


def test_the_metric_ranks_the_telling_features_first(data):
    frame, words = as_frame(data[0][:, ::-1] * [1000, 1, 1, 0.01], data[1])
    ax = plotting.plot_metric(quick(od.CMOML).fit(frame, words))
    assert {text.get_text() for text in ax.get_xticklabels()[:2]} == {"f2", "f3"}


def test_history_and_thresholds_draw_the_fitted_values(data):
    learner, svor = quick(od.CMOML).fit(*data), od.KMCVSVOR().fit(*data)
    assert_array_equal(
        plotting.plot_history(learner).lines[0].get_ydata(), learner.history_
    )
    ax = plotting.plot_thresholds(svor)
    assert [line.get_xdata()[0] for line in ax.lines] == svor.thresholds_.tolist()
    assert_allclose(drawn_points(ax)[:, 0], np.sort(svor.predict_latent()))


def test_dollar_signs_are_not_mathematics(data):
    frame = as_frame(*data)[0].rename(columns={"f0": "$ per $_^"})
    prices = ["$", "$$", "$$$"]
    model = od.OrdinalKNN(7, od.MCVSVOR(), label_order=prices).fit(
        frame, np.take(prices, data[1])
    )
    for ax in (
        plotting.plot_neighbors(model, frame[:1]),
        plotting.plot_metric(model),
        plotting.plot_projection(model),
    ):
        ax.figure.canvas.draw()
    assert [text.replace("\\", "") for text in legend(ax)] == prices


def test_the_wrong_model_is_refused(data):
    with pytest.raises(NotFittedError):
        plotting.plot_metric(od.CMOML())
    with pytest.raises(ValueError, match="MCVSVOR"):
        plotting.plot_thresholds(od.OrdinalKNN().fit(*data))
    with pytest.raises(ValueError, match="plot_projection"):
        plotting.plot_metric(od.KMCVSVOR().fit(*data))


def test_each_kind_of_neighbour_stands_under_its_own_answer():
    X, y = od.datasets.load_balance(return_X_y=True)
    model = od.OrdinalKNN(4, od.CMOML(random_state=0)).fit(X[::2], y[::2])
    learned, plain = (
        each.predict(X[1::2]) for each in (model, od.OrdinalKNN(4).fit(X[::2], y[::2]))
    )
    rows = np.flatnonzero(learned != plain)[:3]
    samples, truth = X[1::2][rows], y[1::2][rows]
    expected = [f"predicted {a}" for r in rows for a in (learned[r], plain[r])]

    lines = written_lines(od.plotting.plot_neighbors(model, samples, y=truth))
    assert [line[1] for line in lines if line[0] == "Sample"] == expected
    headings = [line[0] for line in lines if "true class" in line[0]]
    assert [int(each[-1]) for each in headings] == truth.tolist()

    told = model.explain(samples[:1], euclidean=True)
    for view in (str(told), told.to_html()):
        assert expected[1] in view.split("Euclidean")[-1]
        assert expected[0] not in view.split("Euclidean")[-1]
    with pytest.raises(ValueError, match="3 rows and y has 2"):
        od.plotting.plot_neighbors(model, samples, y=truth[:2])
