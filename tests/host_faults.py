"""One probe per fault of pydml 0.1.0: each tells whether the answer is right."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from support import WORDS, as_frame

import ordinal_dml as od

y = np.repeat([0, 1, 2], 10)
X = np.random.default_rng(0).standard_normal((30, 3)) + np.outer(y, [20, 0, 0])
FRAME, ORDERED = as_frame(X, y)
SHUFFLED = pd.Series(y, FRAME.index)
COARSE = {"grid_split": [10, 10]}
PAINTED = {**COARSE, "label_colors": ["r", "g", "b"]}
GRID = {"num_dims": [1, 2]}


def knn(dml, features, target):
    return dml.kNN(3, od.MCVSVOR().fit(features, target)).fit(features, target)


def multi(dml, features, target):
    return dml.MultiDML_kNN(3, [od.MCVSVOR()]).fit(features, target)


def bars(figure):
    return sum(bar.get_height() for bar in figure.axes[0].patches)


def tune(dml):
    best = dml.tune(od.MCVSVOR, X, y, {}, GRID, ["num_dims", 3])[1:3]
    return best[0] == ({"num_dims": 2}, 2) and best[1].num_dims == 2


def tune_knn(dml):
    return dml.tune_knn(od.MCVSVOR, X, y, 3, {}, GRID)[1] == ({"num_dims": 1}, 1)


def classifier_pairplots_colors(dml):
    return bars(dml.classifier_pairplots(X, y, KNeighborsClassifier(), **COARSE)) == 30


def dml_pairplots_colors(dml):
    return (
        bars(
            dml.dml_pairplots(X, y, KNeighborsClassifier(), dml=od.MCVSVOR(), **COARSE)
        )
        == 30
    )


def knn_pairplots_colors(dml):
    return bars(dml.knn_pairplots(X, y, **COARSE)) == 30


def pairplots_own_index(dml):
    return (
        bars(dml.knn_pairplots(as_frame(X, y, range(100, 130))[0], y, **PAINTED)) == 30
    )


def pairplots_keep_the_order(dml):
    model = od.MCVSVOR()
    dml.classifier_pairplots(X, ORDERED, model, **PAINTED)
    return model.label_order_.tolist() == WORDS.tolist()


def cross_validate_frame(dml):
    return dml.cross_validate(od.OrdinalKNN(3), FRAME, y).loc["MEAN", "SCORE"] == 1


def cross_validate_shuffled_series(dml):
    return dml.cross_validate(od.OrdinalKNN(3), X, SHUFFLED).loc["MEAN", "SCORE"] == 1


def metadata_cross_validate_frame(dml):
    return (
        dml.metadata_cross_validate(od.MCVSVOR(), FRAME, y, [3]).loc["MEAN", "3-NN"]
        == 1
    )


def metadata_cross_validate_shuffled_series(dml):
    return (
        dml.metadata_cross_validate(od.MCVSVOR(), X, SHUFFLED, [3]).loc["MEAN", "3-NN"]
        == 1
    )


def leave_one_out_words(dml):
    return knn(dml, X, ORDERED.array).predict().tolist() == WORDS[y].tolist()


def leave_one_out_lists(dml):
    lists = X.tolist(), y.tolist()
    return knn(dml, *lists).score_orig() == multi(dml, *lists).score_all()[0] == 1


def leave_one_out_frame(dml):
    return knn(dml, FRAME, y).score_orig() == multi(dml, FRAME, y).score_all()[0] == 1


def leave_one_out_shuffled_series(dml):
    return knn(dml, X, SHUFFLED).score() == 1


def multi_leave_one_out_shuffled_series(dml):
    return multi(dml, X, SHUFFLED).score_all().tolist() == [1, 1]


def leave_one_out_numerals(dml):
    return knn(dml, X, y.astype(str)).score() == 1


def leave_one_out_probabilities(dml):
    expected = cross_val_predict(
        KNeighborsClassifier(3), X, y, cv=LeaveOneOut(), method="predict_proba"
    )
    return np.array_equal(knn(dml, X, SHUFFLED).predict_proba_orig(), expected)


def predict_proba_all(dml):
    model = multi(dml, X, y)
    return all(
        np.array_equal(model.predict_proba_all(A)[1], np.eye(3)[y]) for A in (X, None)
    )


def add_a_list(dml):
    model = dml.MultiDML_kNN(3)
    model.add([od.MCVSVOR(), od.LODML()])
    return model.fit(X, y).score_all(X, y).tolist() == [1, 1, 1]


def multiplot_without_ks(dml):
    figure = dml.dml_multiplot(X, y, dmls=[od.MCVSVOR(), od.LODML()], **COARSE)
    return [len(ax.collections[-1].get_offsets()) for ax in figure.axes] == [30, 30]


def _keeps_a_fitted_learner(plot):
    learner = od.MCVSVOR().fit(X, y)
    before = learner.L_.copy()
    ax = plot(dml=learner, dml_fitted=True, transform=False, **COARSE).axes[0]
    return np.array_equal(learner.L_, before) and np.allclose(
        ax.collections[-1].get_offsets(), X[:, :2]
    )


def dml_plot_fitted(dml):
    return _keeps_a_fitted_learner(
        lambda **k: dml.dml_plot(X, y, KNeighborsClassifier(), **k)
    )


def knn_plot_fitted(dml):
    return _keeps_a_fitted_learner(lambda **k: dml.knn_plot(X, y, **k))


def upright_boundary(dml):
    figure = dml.classifier_plot_3d(
        X, y, DecisionTreeClassifier(), grid_split=[8, 8, 8]
    )
    return len(figure.axes[0].collections) == 3


def _asks_in_the_order_of_x(plot, attrs):
    asked = []

    def predict(grid):
        asked.append(np.asarray(grid).mean(axis=0))
        return np.zeros(len(grid), dtype=int)

    rows = np.array([[0.0, 10, 20], [1, 11, 21]])[:, : len(attrs)]
    clf = SimpleNamespace(predict=predict)
    plot(rows, np.arange(2), clf, attrs, fitted=True, grid_split=[5, 5, 5])
    return np.allclose(asked[0], rows.mean(axis=0))


def two_columns_reordered(dml):
    return _asks_in_the_order_of_x(dml.classifier_plot, [1, 0])


def three_columns_reordered(dml):
    return _asks_in_the_order_of_x(dml.classifier_plot_3d, [1, 2, 0])


def transform_without_argument(dml):
    return all(
        np.array_equal(learner.fit(X, y).transform(), learner.transform(X))
        for learner in (dml.LDA(), dml.PCA(), dml.ANMM(), dml.KDA())
    )


PROBES = [
    function
    for name, function in list(globals().items())
    if getattr(function, "__module__", "") == __name__
    and name not in ("knn", "multi", "bars")
    and not name.startswith("_")
]


def outcome(probe, dml):
    try:
        return "right" if probe(dml) else "wrong"
    except Exception as error:
        return type(error).__name__
