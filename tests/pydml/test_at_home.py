"""After register(), pydml's tuners know our scores, and its learners scikit-learn."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import (
    GridSearchCV,
    RepeatedStratifiedKFold,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from support import WORDS, needs_loky, run_python

import ordinal_dml as od
from ordinal_dml import plotting

X, y = od.datasets.make_ordinal(60, 3, 3, noise=0.7, random_state=0)
STARTED = {
    **dict.fromkeys(["NCA", "NCMML", "NCMC"], "initial_transform"),
    **dict.fromkeys(["LMNN", "KLMNN", "MCML", "LDML", "LSI", "ITML"], "initial_metric"),
}
OTHERS = ["ANMM", "KANMM", "DMLMJ", "KDMLMJ", "LDA", "PCA", "LLDA", "KDA", "DML_eig"]


@pytest.mark.parametrize("learner", ["MCVSVOR", "LDA"])
def test_our_scores_are_those_of_the_median_of_seven(learner, dml):
    learner, names = getattr(dml, learner)(), ["rank_mae", "c_index", 3, "time"]
    words = pd.Categorical.from_codes(y, WORDS, ordered=True)
    table = dml.metadata_cross_validate(learner, X, words, names, 3, seed=4)
    folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=4)
    for name, sign in (("rank_mae", -1), ("c_index", 1)):
        scorer = od.metrics.get_scorer(name)
        scores = cross_val_score(
            od.OrdinalKNN(7, learner), X, y, scoring=scorer, cv=folds
        )
        assert_allclose(
            table[name], [*sign * scores, sign * scores.mean(), scores.std()]
        )
    hosts = dml.metadata_cross_validate(learner, X, y, [3], 3, seed=4)
    assert_allclose(table["3-NN"], hosts["3-NN"])
    assert list(table.index) == list(hosts.index) and (table["time"] > 0).all()


@pytest.mark.parametrize("name, best", [("rank_mae", np.min), ("c_index", np.max)])
def test_the_best_case_is_the_lowest_for_a_loss(name, best, dml):
    grid = {"num_dims": [1, 2, 3]}
    means, (case, value), learner, _ = dml.tune(
        dml.PCA, X, y, {}, grid, [name], 3, seed=0
    )
    assert np.ptp(means[name]) > 0 and value == best(means[name])
    assert learner.get_params()["num_dims"] == case["num_dims"]


@pytest.mark.parametrize("seed", [None, np.random.RandomState(0)])
def test_all_cases_get_the_same_folds(seed, dml):
    grid = {"max_iter": [901, 902, 903]}
    means = dml.tune(dml.MCVSVOR, X, y, {}, grid, ["rank_mae", 3], 3, seed=seed)[0]
    assert not np.ptp(means.to_numpy(), axis=0).any()


@pytest.mark.parametrize("name", [*STARTED, *OTHERS])
def test_a_learner_clones_prints_and_takes_new_parameters(name, dml):
    cls = getattr(dml, name)
    assert repr(cls()) == f"{name}()"
    key = next(k for k in ("tol", "num_dims", "err") if k in cls().get_params())
    changed = pickle.loads(pickle.dumps(clone(cls().set_params(**{key: 2}))))
    assert repr(changed) == f"{name}({key}=2)"
    assert repr(vars(changed)) == repr(vars(cls(**{key: 2})))


def test_a_search_reaches_a_learners_parameters(dml):
    grid = {"dml_algorithm__num_dims": [1, 2]}
    search = GridSearchCV(od.OrdinalKNN(7, dml.ANMM()), grid, cv=2).fit(X, y)
    width = search.best_estimator_.dml_algorithm_.transform(X).shape[1]
    assert width == search.best_params_["dml_algorithm__num_dims"]
    with pytest.raises(ValueError, match="Invalid parameter 'dims'"):
        dml.ANMM().set_params(dims=1)


def test_a_subclass_keeps_its_own_parameters(dml):
    class Narrow(dml.ANMM):
        def __init__(self, width=1):
            super().__init__(num_dims=width)
            self.width = width

    assert clone(Narrow(2)).get_params() == {"width": 2}


def test_an_unregistered_learner_still_works_inside_ours():
    run_python(
        """
        import ordinal_dml as od, dml
        from sklearn.base import clone
        model = clone(od.OrdinalKNN(7, dml.ANMM(num_dims=1)))
        assert "ANMM(...)" in repr(model)
        X, y = od.datasets.make_ordinal(60, 3, 3, random_state=0)
        assert model.fit(X, y).dml_algorithm_.transform(X).shape == (60, 1)
        """
    )


def test_a_complex_map_without_an_imaginary_part_counts_as_real(dml):
    """From NumPy 2.5, the eigensolver that pydml calls leaves such maps."""

    def results(dtype):
        learner = dml.ANMM(num_dims=2).fit(X, y)
        learner.L_ = learner.L_.astype(dtype)
        frozen = FrozenEstimator(learner)
        cases = od.OrdinalCaseClassifier(7, frozen, encoder=None, random_state=0)
        for model in (od.OrdinalKNN(7, frozen), cases):
            yield model.fit(X, y).predict_proba(X)
            yield model.explain(X[:1]).samples[0].neighbors.shares
        yield od.CMOML(initial_transform=learner, random_state=0).fit(X, y).L_
        yield plotting.plot_metric(learner).images[0].get_array()
        yield plotting.plot_projection(learner, X, y).collections[0].get_offsets()

    for found, expected in zip(results(complex), results(float), strict=True):
        assert np.isrealobj(found)
        assert_allclose(found, expected, atol=1e-9)


def test_a_map_with_an_imaginary_part_is_refused(dml):
    learner = dml.ANMM(num_dims=2).fit(X, y)
    learner.L_ = learner.L_ * 1e-20j
    with pytest.raises(ValueError, match="Complex data"):
        od.OrdinalKNN(7, FrozenEstimator(learner)).fit(X, y)


def skip_nca_on_windows(name):
    if name == "NCA" and sys.platform == "win32":
        pytest.skip("pydml's NCA needs a C long of 64 bits")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", STARTED)
def test_the_identity_as_a_matrix_is_the_euclidean_start(name, dml):
    start = np.eye(3, 20 if name == "KLMNN" else 3)
    skip_nca_on_windows(name)
    settings = {"max_iter": 2} | ({"supervised": True} if name == "LSI" else {})
    fitted = []
    for given in (start, "euclidean"):
        np.random.seed(0)  # noqa: NPY002 (pydml draws on it)
        learner = getattr(dml, name)(**settings, **{STARTED[name]: given})
        fitted.append(learner.fit(X[:20], y[:20]).transformer())
    assert type(fitted[0]) is np.ndarray
    assert_allclose(*fitted)
    assert_array_equal(start, np.eye(*start.shape))


@pytest.mark.parametrize("plot", ["knn_plot", "knn_pairplots"])
def test_a_plot_of_one_learned_dimension_names_num_dims(plot, dml):
    with pytest.raises(ValueError, match="num_dims"):
        getattr(dml, plot)(X, y, k=3, dml=od.MCVSVOR(num_dims=1))


def test_a_repaired_learner_arrives_repaired_in_a_new_process(dml, tmp_path):
    stored = tmp_path / "itml.pickle"
    stored.write_bytes(pickle.dumps((dml.ITML(max_iter=20), X, y)))
    run_python(
        f"""
        import pathlib, pickle
        learner, X, y = pickle.loads(pathlib.Path({str(stored)!r}).read_bytes())
        assert learner.set_params(tol=0.1).fit(X, y).transform().shape == X.shape
        """
    )


@needs_loky
def test_a_search_over_a_pydml_learner_is_the_same_in_worker_processes(dml):
    model, grid = od.OrdinalKNN(5, dml.ANMM()), {"dml_algorithm__num_dims": [1, 2]}
    here, there = (
        GridSearchCV(model, grid, cv=2, n_jobs=n_jobs, error_score="raise")
        .fit(X, y)
        .cv_results_["mean_test_score"]
        for n_jobs in (1, 2)
    )
    assert_array_equal(here, there)


def test_without_register_a_learner_is_pickled_as_pydml_does(dml):
    run_python(
        """
        import pickle, ordinal_dml, dml
        assert b"ordinal_dml" not in pickle.dumps(dml.LDA())
        """
    )


@pytest.mark.parametrize("name", ["PCA", "ANMM", "NCA", "KANMM"])
def test_new_parameters_wait_for_the_next_fit(name, dml):
    skip_nca_on_windows(name)
    learner = getattr(dml, name)(num_dims=2).fit(X[:20], y[:20])
    before = learner.transform(X)
    assert_array_equal(learner.set_params(num_dims=1).transform(X), before)
    assert learner.fit(X[:20], y[:20]).transform(X).shape == (len(X), 1)


def test_a_precomputed_kernel_scores_as_the_named_one(dml):
    named, given = (
        cross_val_score(make_pipeline(dml.KDA(kernel=name), od.OrdinalKNN(3)), A, y)
        for name, A in (("linear", X), ("precomputed", X @ X.T))
    )
    assert_allclose(named, given)


def test_every_fit_returns_its_learner(dml):
    for learner in dml.Euclidean(), dml.Metric(np.eye(3)), dml.Transformer(np.eye(3)):
        assert learner.fit(X, y) is learner


@pytest.mark.parametrize("first", ["rank_mae", "duality_gap"])
def test_tune_takes_numpy_integers_as_neighbour_counts(first, dml):
    plain, from_numpy = (
        dml.tune(dml.MCVSVOR, X, y, {}, {"C": [1]}, [first, k], 2, seed=0)[0]
        for k in (3, np.int64(3))
    )
    pd.testing.assert_frame_equal(plain, from_numpy)


def test_each_axis_of_a_plot_has_its_own_margin(dml):
    rows = X[:, :2] * [1000, 1]
    ax = dml.classifier_plot(rows, y, od.MCVSVOR(), grid_split=[9, 9]).axes[0]
    spans = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)
    assert_allclose(spans, 1.2 * np.ptp(rows, axis=0))


def test_pair_plots_have_the_colours_of_the_single_plot(dml):
    colors = []
    for plot in dml.classifier_plot, dml.classifier_pairplots:
        figure = plot(X[:, :2], y, od.MCVSVOR(), grid_split=[9, 9])
        figure.canvas.draw()
        points = next(ax for ax in figure.axes if ax.collections).collections[-1]
        colors.append(points.get_facecolors())
    assert_allclose(*colors)
