"""Our learners in the real pydml's tools, and pydml's learners in ours."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from support import LEARNERS, WORDS, as_frame, each, quick, quick_params, region_at

import ordinal_dml as od

X, y = od.datasets.make_ordinal(45, 3, 3, random_state=0)
PAINT = {"grid_split": [40, 40], "label_colors": ["red", "green", "blue"]}
FOLDS = {"n_folds": 3, "seed": 0}
pytestmark = pytest.mark.filterwarnings("ignore:X .* feature names")


@pytest.fixture(params=["arrays", "frames"])
def given(request):
    """The features and the target as passed, and the target as a plain array."""
    return (X, y, y) if request.param == "arrays" else (*as_frame(X, y), WORDS[y])


@cache
def embedded(cls, **params):
    """Return what any route must reach: the embedding learned from arrays and ranks."""
    return quick(cls, **params).fit(X, y).transform(X)


def assert_draws(ax, points, labels, predict):
    """Check the points, and the regions on a lattice across the plot."""
    assert_allclose(ax.collections[1].get_offsets(), points, atol=1e-9)
    sides = [
        np.linspace(*limits, 40)[1:-1:3] for limits in (ax.get_xlim(), ax.get_ylim())
    ]
    probes = np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 2)
    by_rank = WORDS if labels.dtype == object else np.arange(3)
    assert np.mean(by_rank[region_at(ax, probes)] == predict(probes)) > 0.97


def on_section(classifier, points, columns=(0, 1)):
    def predict(probes):
        rows = np.tile(points.mean(axis=0), (len(probes), 1))
        rows[:, columns] = probes
        return classifier.predict(rows)

    return predict


@each(LEARNERS)
def test_knn(cls, given, dml):
    features, target, labels = given
    knn = dml.kNN(5, quick(cls).fit(features, target)).fit(features, target)
    Z, plain = embedded(cls), KNeighborsClassifier(5)
    assert_array_equal(knn.predict(features), plain.fit(Z, labels).predict(Z))
    assert_allclose(knn.predict_proba(features), plain.predict_proba(Z))
    assert knn.score() == np.mean(plain.predict(None) == labels)


@each(LEARNERS)
def test_multidml_knn(cls, given, dml):
    features, target, labels = given
    knn = dml.MultiDML_kNN(5, [quick(cls)]).fit(features, target)
    Z, plain = embedded(cls), KNeighborsClassifier(5)
    assert knn.dmls_string() == ["EUCLIDEAN", cls.__name__]
    assert_allclose(
        knn.predict_proba_all(features)[1], plain.fit(Z, labels).predict_proba(Z)
    )
    assert knn.score_all()[1] == np.mean(plain.predict(None) == labels)


@each(LEARNERS)
def test_ncmc_classifier(cls, given, dml):
    features, target, labels = given
    Z = quick(cls).fit_transform(features, target)
    predicted = dml.NCMC_Classifier(1).fit(Z, target).predict(Z)
    assert_array_equal(
        predicted, NearestCentroid().fit(embedded(cls), labels).predict(Z)
    )


@each(LEARNERS)
def test_classifier_plot(cls, given, dml):
    features, target, labels = given
    model = od.OrdinalKNN(5, quick(cls))
    ax = dml.classifier_plot(features, target, model, **PAINT).axes[0]
    assert_array_equal(model._embedding, embedded(cls))
    assert_draws(ax, X[:, :2], labels, on_section(model, X))


@each([od.MCVSVOR, od.KMCVSVOR])
def test_a_threshold_model_is_itself_the_classifier(cls, given, dml):
    features, target, labels = given
    model = quick(cls)
    ax = dml.classifier_plot(features, target, model, **PAINT).axes[0]
    assert_draws(ax, X[:, :2], labels, on_section(model, X))


@each(LEARNERS)
def test_dml_plot_and_knn_plot(cls, given, dml):
    features, target, labels = given
    Z = embedded(cls, num_dims=2)
    plain = KNeighborsClassifier(5).fit(Z, labels)
    for figure in (
        dml.dml_plot(
            features,
            target,
            KNeighborsClassifier(5),
            dml=quick(cls, num_dims=2),
            **PAINT,
        ),
        dml.knn_plot(features, target, 5, dml=quick(cls, num_dims=2), **PAINT),
    ):
        assert_draws(figure.axes[0], Z, labels, plain.predict)


@each(LEARNERS)
def test_dml_multiplot(cls, given, dml):
    features, target, labels = given
    learners = [quick(cls), quick(cls)]
    figure = dml.dml_multiplot(
        features, target, dmls=learners, transforms=[True, False], **PAINT
    )
    Z = embedded(cls)
    plain = KNeighborsClassifier(1).fit(Z, labels)
    assert_draws(figure.axes[0], Z[:, :2], labels, on_section(plain, Z))
    assert_draws(
        figure.axes[1],
        X[:, :2],
        labels,
        on_section(make_pipeline(learners[1], plain), X),
    )


@each(LEARNERS)
def test_pairplots(cls, given, dml):
    features, target, labels = given
    model = od.OrdinalKNN(5, quick(cls))
    figure = dml.classifier_pairplots(features, target, model, **PAINT)
    assert_array_equal(model._embedding, embedded(cls))
    assert_draws(figure.axes[2], X[:, [2, 0]], labels, on_section(model, X, (2, 0)))
    assert sum(bar.get_height() for bar in figure.axes[0].patches) == 45

    Z = embedded(cls, num_dims=2)
    plain = KNeighborsClassifier(5).fit(Z, labels)
    for figure in (
        dml.dml_pairplots(
            features,
            target,
            KNeighborsClassifier(5),
            dml=quick(cls, num_dims=2),
            **PAINT,
        ),
        dml.knn_pairplots(features, target, 5, dml=quick(cls, num_dims=2), **PAINT),
    ):
        assert_draws(figure.axes[2], Z, labels, plain.predict)


@each(LEARNERS)
def test_classifier_plot_3d(cls, given, dml):
    features, target, _ = given
    model = od.OrdinalKNN(5, quick(cls))
    ax = dml.classifier_plot_3d(features, target, model, grid_split=[8, 8, 8]).axes[0]
    assert_array_equal(model._embedding, embedded(cls))
    *surfaces, points = ax.collections
    assert len(surfaces) >= 2
    assert_allclose(points.get_offsets(), X[:, :2])


@each(LEARNERS)
def test_the_four_tuning_functions(cls, given, dml):
    features, target, labels = given
    folds = list(
        RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=0).split(
            X, labels
        )
    )

    def accuracies(num_dims):
        learners = [
            quick(cls, num_dims=num_dims).fit(X[train], y[train]) for train, _ in folds
        ]
        return [
            KNeighborsClassifier(5)
            .fit(learner.transform(), labels[train])
            .score(learner.transform(X[test]), labels[test])
            for learner, (train, test) in zip(learners, folds, strict=True)
        ]

    expected = {n: accuracies(n) for n in (3, 1)}
    means = [np.mean(scores) for scores in expected.values()]
    pipeline = make_pipeline(quick(cls, num_dims=1), KNeighborsClassifier(5))
    assert_allclose(
        dml.cross_validate(pipeline, features, target, **FOLDS)["SCORE"][:3],
        expected[1],
    )
    table = dml.metadata_cross_validate(
        quick(cls, num_dims=1), features, target, [5, "num_dims"], **FOLDS
    )
    assert_allclose(table.loc["MEAN"], [means[1], 1])

    grid = {"num_dims": list(expected)}
    for results, (best, score), learner, details in (
        dml.tune(
            cls,
            features,
            target,
            quick_params(cls),
            grid,
            [5, "final_objective"],
            **FOLDS,
        ),
        dml.tune_knn(cls, features, target, 5, quick_params(cls), grid, **FOLDS),
    ):
        assert_allclose(results.iloc[:, 0], means)
        assert score == pytest.approx(max(means)) == np.mean(expected[best["num_dims"]])
        assert learner.get_params() == quick(cls, **best).get_params()
        assert list(details) == ["{'num_dims': 3}", "{'num_dims': 1}"]


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("LMNN", {"max_iter": 3}),
        ("NCA", {"max_iter": 2, "descent_method": "BGD"}),
        ("LDA", {}),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::FutureWarning")
def test_pydmls_learners_inside_ordinal_knn(name, params, given, dml):
    features, target, _ = given
    model = od.OrdinalKNN(5, getattr(dml, name)(**params))
    assert name in repr(clone(model))
    Z = getattr(dml, name)(**params).fit(X, y).transform(X)
    model.fit(features, target)
    assert_allclose(model._embedding, Z)
    assert_allclose(
        model.predict_cumulative_proba(),
        od.OrdinalKNN(5).fit(Z, y).predict_cumulative_proba(),
    )
    assert_allclose(model.explain()[0].neighbors.shares.sum(axis=1), 1)
    train, test = np.arange(30), np.arange(30, 45)
    learner = getattr(dml, name)(**params).fit(X[train], y[train])
    expected = (
        od.OrdinalKNN(5)
        .fit(learner.transform(), y[train])
        .score(learner.transform(X[test]), y[test])
    )
    assert cross_val_score(model, features, target, cv=[(train, test)]) == [expected]
    members = (
        od.OrdinalMetricEnsemble(2, model.dml_algorithm)
        .fit(features, target)
        .estimators_
    )
    assert [(type(member).__name__, len(member.X_)) for member in members] == [
        (name, 36)
    ] * 2
