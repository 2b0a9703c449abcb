import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedKFold, cross_val_score, cross_validate
from support import each, quick

import ordinal_dml as od
from ordinal_dml import CMOML, KCMOML, count_chains
from ordinal_dml._chains.search._softmax import softmax_error
from ordinal_dml._stats.scaling import standardise
from ordinal_dml.datasets import load_balance, make_ordinal

both_learners = each([CMOML, KCMOML])
both_solvers = pytest.mark.parametrize("solver", ["es", "de"])


def held_out(learner, X, y):
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    scorer = od.metrics.get_scorer("c_index")
    return cross_val_score(
        od.OrdinalKNN(7, learner), X, y, cv=folds, scoring=scorer
    ).mean()


@both_solvers
def test_it_beats_the_euclidean_distance_on_balance(solver):
    X, y = load_balance(return_X_y=True)
    learner = CMOML(solver=solver, max_iter=25, random_state=0)
    assert held_out(learner, X, y) > held_out(None, X, y) + 0.02


def test_unscaled_and_wide_features_need_no_tuning():
    X, y = make_ordinal(600, 120, n_informative=4, random_state=0)
    X *= np.logspace(-3, 3, 120)
    assert held_out(CMOML(random_state=0), X, y) > 0.85 > 0.6 > held_out(None, X, y)


def test_the_kernel_finds_rings():
    X = np.random.default_rng(0).standard_normal((400, 5))
    y = od.datasets.equal_frequency_labels(np.hypot(X[:, 0], X[:, 1]), 4)
    assert held_out(KCMOML(random_state=0), X, y) > held_out(None, X, y) + 0.05


@both_learners
@both_solvers
def test_the_reported_counts_are_those_of_the_maps(cls, solver, data):
    X, y = data
    model = quick(cls, solver=solver).fit(X, y)
    figures = model.metadata()
    assert figures["final_objective"] == count_chains(model.transform(), y)
    units = X.std(axis=0) if solver == "es" else 1
    assert figures["euclidean_objective"] == count_chains(X / units, y)
    assert figures["final_objective"] >= figures["initial_objective"]
    assert figures["objective_share"] == figures["final_objective"] / (90 * 77520)
    assert figures["num_iters"] == len(model.history_) == 4


def test_the_climb_adds_chains_to_the_start(data):
    figures = CMOML(random_state=0).fit(*data).metadata()
    assert figures["final_objective"] > 1.1 * figures["initial_objective"]
    assert figures["initial_objective"] > 1.5 * figures["euclidean_objective"]


def test_the_climb_stops_once_level_unless_told_how_long_to_run():
    X, y = np.arange(120.0).reshape(-1, 2), np.arange(60) // 20
    assert CMOML(random_state=0).fit(X, y).n_iter_ < 36
    assert CMOML(max_iter=36, random_state=0).fit(X, y).n_iter_ == 36


def test_the_papers_search_never_loses_its_best_and_never_stops_early(data):
    history = CMOML(solver="de", popsize=10, random_state=0).fit(*data).history_
    assert len(history) == 150
    assert (np.diff(history) >= 0).all() and history[-1] > history[0]
    flat = CMOML(solver="de", max_iter=9).fit(np.ones((20, 2)), np.arange(20) % 2)
    assert flat.n_iter_ == 9


@both_solvers
def test_never_fewer_chains_than_the_euclidean_distance(solver):
    # Both the start and the paper's first population mostly add the columns up.
    X = standardise(np.random.default_rng(0).normal(size=(80, 4))).values
    y, start = np.digitize(X[:, 0] - X[:, 1], [-0.6, 0.6]), np.ones((1, 4))
    model = CMOML(solver=solver, initial_transform=start, max_iter=1, popsize=5)
    model.set_params(random_state=2).fit(X, y)
    assert model.history_[-1] < count_chains(X, y) == count_chains(model.transform(), y)


@both_learners
@both_solvers
def test_never_fewer_chains_than_the_initial_transform(cls, solver, data):
    X, y = data
    # The paper's search has no left-out positions.
    named = {"kernel": "rbf"} if cls is KCMOML and solver == "de" else {}
    first = cls(random_state=0, **named).fit(X, y)
    start = first.metadata()["final_objective"]
    model = quick(cls, solver=solver, initial_transform=first).fit(X, y)
    assert model.metadata()["initial_objective"] == start
    assert count_chains(model.transform(), y) >= start


def test_a_matrix_or_a_pydml_learner_can_be_the_start(dml, data):
    X, y = data
    lda = dml.LDA().fit(X, y)
    for given in (lda, lda.transformer()):
        model = CMOML(initial_transform=given, max_iter=0, num_dims=2).fit(X, y)
        assert_allclose(pdist(model.transform()), pdist(lda.transform(X)))
    folds = cross_validate(od.OrdinalKNN(7, quick(CMOML, initial_transform=lda)), X, y)
    assert folds["test_score"].mean() > 0.7


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"initial_transform": np.eye(3)}, "4 columns"),
        ({"initial_transform": CMOML()}, "not fitted"),
        (
            {"chain_size": 9, "neighborhood_size": 8},
            "chain_size=9.*neighborhood_size=8",
        ),
        ({"solver": "de", "popsize": 3}, "at least 5"),
    ],
)
def test_clashing_settings_are_refused(params, message, data):
    with pytest.raises(ValueError, match=message):
        CMOML(**params).fit(*data)


@both_learners
@both_solvers
def test_threads_do_not_change_the_model(cls, solver):
    X, y = make_ordinal(500, 5, random_state=0)
    one, two = (
        quick(cls, solver=solver, n_jobs=n, popsize=8).fit(X, y) for n in (1, 2)
    )
    assert_array_equal(one.L_, two.L_)


@both_learners
@both_solvers
def test_the_callback_sees_each_generation_and_can_stop(cls, solver, data):
    X, y = data
    records = []

    def third_is_enough(record):
        records.append(record)
        return record.generation == 3

    named = {"kernel": "rbf"} if cls is KCMOML else {}  # so that the map alone counts
    model = quick(cls, solver=solver, max_iter=50, callback=third_is_enough, **named)
    model.fit(X, y)
    assert [record.count for record in records] == model.history_.tolist()
    assert len(records) == 3
    Z = model._map.apply(X, records[-1].transformer)
    assert count_chains(Z, y) == records[-1].count


@both_learners
@pytest.mark.parametrize("max_iter", [None, 5])
def test_watching_a_search_changes_nothing(cls, max_iter, data):
    alone, watched = (
        cls(max_iter=max_iter, callback=callback, random_state=0).fit(*data)
        for callback in (None, lambda record: False)
    )
    assert alone.history_.tolist() == watched.history_.tolist()
    assert (alone.L_ == watched.L_).all()


@both_solvers
def test_max_time_ends_the_search(solver, data):
    model = CMOML(solver=solver, max_iter=10**8, max_time=0.2).fit(*data)
    assert model.n_iter_ < 10**8 and np.isfinite(model.L_).all()


@pytest.mark.parametrize("verbose", [False, True])
def test_only_verbose_prints(verbose, data, capsys):
    quick(CMOML, verbose=verbose).fit(*data)
    out, err = capsys.readouterr()
    assert not out and ("4/4" in err if verbose else not err)


@both_solvers
def test_a_fraction_counts_principal_components(solver, data):
    X = data[0].cumsum(axis=1) * [5, 3, 1, 0.1]
    expected = PCA(0.9).fit(X / X.std(axis=0) if solver == "es" else X).n_components_
    model = quick(CMOML, num_dims=0.9, solver=solver).fit(X, data[1])
    assert model.L_.shape == (expected, 4)


def test_sizes_given_to_fit_are_used_and_sliced(data):
    X, y = data
    sizes = np.random.default_rng(0).integers(7, 25, len(X))
    folds = cross_validate(
        quick(CMOML),
        X,
        y,
        params={"neighborhood_size": sizes},
        scoring=lambda *_: 0,
        return_estimator=True,
        return_indices=True,
    )
    model, rows = folds["estimator"][0], folds["indices"]["train"][0]
    expected = count_chains(model.transform(), y[rows], 7, sizes[rows])
    assert model.metadata()["final_objective"] == expected


def test_radius_sizes_come_from_the_input_space(data):
    X, y = data
    distances = cdist(X, X, "seuclidean")
    radius = np.median(np.sort(distances)[:, 19])
    sizes = (distances <= radius).sum(axis=1).clip(7, 60)
    model = quick(CMOML, neighborhood_size="radius").fit(X, y)
    assert_array_equal(model.neighborhood_sizes_, sizes)
    Z = X / X.std(axis=0)
    assert count_chains(Z, y, 7, "radius") == count_chains(Z, y, 7, sizes)
    assert quick(CMOML).fit(X, y).neighborhood_sizes_.tolist() == [20] * 90
    assert model.metadata()["final_objective"] == count_chains(
        model.transform(), y, 7, sizes
    )


@both_solvers
def test_anchors_estimate_the_whole_count(solver):
    X, y = make_ordinal(3000, 4, random_state=0)
    model = quick(CMOML, solver=solver, max_anchors=500).fit(X, y)
    assert model.metadata()["num_anchors"] == 500
    whole = count_chains(model.transform(), y) / (3000 * 77520)
    assert model.metadata()["objective_share"] == pytest.approx(whole, rel=0.2)


def test_the_softmax_error_and_its_gradient(data):
    rng = np.random.default_rng(0)
    Z, levels, weights = data[0][:, :2].copy(), data[1], rng.random(90)
    others = np.array([np.delete(np.arange(90), row) for row in range(90)])

    def error(Z):
        votes = np.exp(-cdist(Z, Z, "sqeuclidean")) * weights * (1 - np.eye(90))
        above = levels[:, None] > np.arange(2)
        return weights @ (
            (votes @ above / votes.sum(1, keepdims=True) - above) ** 2
        ).sum(1)

    found, gradient = softmax_error(Z, others, levels, weights, 0, len(Z))
    assert found == pytest.approx(error(Z))
    step = 1e-6 * rng.standard_normal(Z.shape)
    rise = (error(Z + step) - error(Z - step)) / 2
    assert rise == pytest.approx((gradient * step).sum(), rel=1e-5)


@pytest.mark.parametrize(
    ("cls", "n_rows", "popsize"),
    [(CMOML, 600, 20), (CMOML, 601, 10), (KCMOML, 601, 10)],
)
def test_the_default_population(cls, n_rows, popsize):
    X, y = make_ordinal(n_rows, 3, random_state=0)
    settings = {"n_landmarks": 20} if cls is KCMOML else {}
    default, given = (
        cls(popsize=each, max_iter=2, random_state=0, **settings).fit(X, y).history_
        for each in (None, popsize)
    )
    assert_array_equal(default, given)
