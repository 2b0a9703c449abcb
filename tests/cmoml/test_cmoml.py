import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedKFold, cross_val_score, cross_validate
from support import each, quick

import ordinal_dml as od
from ordinal_dml import CMOML, KCMOML, count_chains
from ordinal_dml._stats.scaling import standardise
from ordinal_dml.datasets import load_balance, make_ordinal

both_learners = each([CMOML, KCMOML])
all_solvers = pytest.mark.parametrize("solver", ["gradient", "es", "de"])


def held_out(learner, X, y):
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    scorer = od.metrics.get_scorer("c_index")
    return cross_val_score(
        od.OrdinalKNN(7, learner), X, y, cv=folds, scoring=scorer
    ).mean()


@all_solvers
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
@all_solvers
def test_the_reported_counts_are_those_of_the_maps(cls, solver, data):
    X, y = data
    model = quick(cls, solver=solver).fit(X, y)
    figures = model.metadata()
    assert figures["final_objective"] == count_chains(model.transform(), y)
    units = X.std(axis=0) if solver != "de" else 1
    assert figures["euclidean_objective"] == count_chains(X / units, y)
    assert figures["final_objective"] >= figures["initial_objective"]
    assert figures["objective_share"] == figures["final_objective"] / (90 * 77520)
    assert figures["num_iters"] == len(model.history_) == 4


def test_the_search_adds_chains_to_the_start(data):
    figures = CMOML(random_state=0).fit(*data).metadata()
    assert figures["final_objective"] > 1.1 * figures["initial_objective"]
    assert figures["initial_objective"] > 1.5 * figures["euclidean_objective"]


def test_the_evolution_strategy_stops_once_level_unless_told_how_long_to_run():
    X, y = np.arange(120.0).reshape(-1, 2), np.arange(60) // 20
    assert CMOML(solver="es", random_state=0).fit(X, y).n_iter_ < 24
    assert CMOML(solver="es", max_iter=36, random_state=0).fit(X, y).n_iter_ == 36


def test_the_papers_search_never_loses_its_best_and_never_stops_early(data):
    history = CMOML(solver="de", popsize=10, random_state=0).fit(*data).history_
    assert len(history) == 150
    assert (np.diff(history) >= 0).all() and history[-1] > history[0]
    flat = CMOML(solver="de", max_iter=9).fit(np.ones((20, 2)), np.arange(20) % 2)
    assert flat.n_iter_ == 9


@all_solvers
def test_never_fewer_chains_than_the_euclidean_distance(solver):
    # Both the start and the paper's first population mostly add the columns up.
    X = standardise(np.random.default_rng(0).normal(size=(80, 4))).values
    y, start = np.digitize(X[:, 0] - X[:, 1], [-0.6, 0.6]), np.ones((1, 4))
    popsize = None if solver == "gradient" else 5
    model = CMOML(solver=solver, initial_transform=start, max_iter=1, popsize=popsize)
    model.set_params(random_state=2).fit(X, y)
    assert model.history_[-1] < count_chains(X, y) == count_chains(model.transform(), y)


@both_learners
@all_solvers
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
@all_solvers
def test_threads_do_not_change_the_model(cls, solver):
    X, y = make_ordinal(500, 5, random_state=0)
    popsize = None if solver == "gradient" else 8
    one, two = (
        quick(cls, solver=solver, n_jobs=n, popsize=popsize).fit(X, y) for n in (1, 2)
    )
    assert_array_equal(one.L_, two.L_)


@both_learners
@all_solvers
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


@all_solvers
def test_max_time_ends_the_search(solver, data):
    model = CMOML(solver=solver, max_iter=10**8, max_time=0.2).fit(*data)
    assert model.n_iter_ < 10**8 and np.isfinite(model.L_).all()


@pytest.mark.parametrize("verbose", [False, True])
def test_only_verbose_prints(verbose, data, capsys):
    quick(CMOML, verbose=verbose).fit(*data)
    out, err = capsys.readouterr()
    assert not out and ("4/4" in err if verbose else not err)


@all_solvers
def test_a_fraction_counts_principal_components(solver, data):
    X = data[0].cumsum(axis=1) * [5, 3, 1, 0.1]
    expected = PCA(0.9).fit(X / X.std(axis=0) if solver != "de" else X).n_components_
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


@all_solvers
def test_anchors_estimate_the_whole_count(solver):
    X, y = make_ordinal(3000, 4, random_state=0)
    model = quick(CMOML, solver=solver, max_anchors=500).fit(X, y)
    assert model.metadata()["num_anchors"] == 500
    whole = count_chains(model.transform(), y) / (3000 * 77520)
    assert model.metadata()["objective_share"] == pytest.approx(whole, rel=0.2)


@pytest.mark.parametrize(
    ("cls", "n_rows", "popsize"),
    [(CMOML, 600, 20), (CMOML, 601, 10), (KCMOML, 601, 10)],
)
def test_the_default_population(cls, n_rows, popsize):
    X, y = make_ordinal(n_rows, 3, random_state=0)
    settings = {"n_landmarks": 20} if cls is KCMOML else {}
    default, given = (
        cls(solver="es", popsize=each, max_iter=2, random_state=0, **settings)
        .fit(X, y)
        .history_
        for each in (None, popsize)
    )
    assert_array_equal(default, given)


def test_auto_is_the_gradient_unless_a_population_is_given(data):
    def fitted(**settings):
        return CMOML(max_iter=3, random_state=0, **settings).fit(*data).L_

    assert_array_equal(fitted(), fitted(solver="gradient"))
    assert_array_equal(fitted(popsize=6), fitted(solver="es", popsize=6))
    with pytest.warns(
        UserWarning, match="popsize has no effect with solver='gradient'"
    ):
        fitted(solver="gradient", popsize=6)


@both_learners
@pytest.mark.parametrize("kind", ["plain", "ties", "light rows"])
def test_neither_the_seed_nor_the_row_order_matters(cls, kind):
    X, y = make_ordinal(700, 5, 4, random_state=0)
    X, rng = X.round() if kind == "ties" else X, np.random.default_rng(0)
    weights = rng.random(len(X)) ** 4 if kind == "light rows" else np.ones(len(X))
    new, order = rng.normal(size=(30, 5)), rng.permutation(len(X))
    first = cls(random_state=0).fit(X, y, sample_weight=weights)
    second = cls(random_state=1).fit(X[order], y[order], sample_weight=weights[order])
    assert first.n_iter_ > 1
    assert_allclose(pdist(second.transform(new)), pdist(first.transform(new)), 1e-6)


def test_more_rows_for_each_column_allow_more_steps():
    shapes = (60, 30), (600, 30), (600, 3)
    steps = [CMOML().fit(*make_ordinal(*s, random_state=0)).n_iter_ for s in shapes]
    assert 0 < steps[0] < steps[1] < steps[2]


@pytest.mark.parametrize("num_dims", [None, 2])
def test_the_gradient_finds_a_ring_that_the_regression_cannot(num_dims):
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(2500, 15))
    y = od.datasets.equal_frequency_labels(np.hypot(*hidden.T[:2]))
    X = hidden @ np.linalg.qr(rng.normal(size=(15, 15)))[0]

    def error(max_iter):
        learner = CMOML(num_dims, max_iter=max_iter)
        model = od.OrdinalKNN(7, learner).fit(X[:2000], y[:2000])
        return np.abs(model.predict(X[2000:]) - y[2000:]).mean()

    assert error(None) < 0.25 < 0.6 < error(0)


@pytest.mark.parametrize("n_columns", [150, 200, 201, 401, 1200])
def test_a_wide_table_does_not_make_the_start_memorise(n_columns):
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(900, 10))
    y = od.datasets.equal_frequency_labels(hidden[:, 0] + rng.normal(0, 0.5, 900))
    X = hidden @ rng.normal(size=(10, n_columns)) + rng.normal(size=(900, n_columns))
    model = od.OrdinalKNN(dml_algorithm=CMOML()).fit(X[:200], y[:200])
    best = od.OrdinalKNN().fit(hidden[:200, :1], y[:200]).predict(hidden[200:, :1])
    least = np.abs(best - y[200:]).mean()
    assert np.abs(model.predict(X[200:]) - y[200:]).mean() < least + 0.12


def test_a_row_of_weight_zero_does_not_scale_the_start(data):
    (X, y), model = data, CMOML(initial_transform="scale", max_iter=0)
    expected, weights = model.fit(X, y).metric(), np.r_[np.ones(len(X)), 0]
    model.fit(np.r_[X, [[9, 0, 0, 0]]], np.r_[y, 0], sample_weight=weights)
    assert_allclose(model.metric(), expected, atol=1e-9)
