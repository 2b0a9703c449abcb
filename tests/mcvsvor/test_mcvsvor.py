import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import svor_objective, svor_optimum, svor_penalty
from scipy.spatial.distance import pdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from support import WORDS, each

from ordinal_dml import KMCVSVOR, MCVSVOR
from ordinal_dml.datasets import make_ordinal

POINTS = [[0, 0], [1, 2], [3, 1], [2, 0], [2, 3], [4, 1], [5, 4], [3, 3]]
LABELS = [0, 0, 0, 1, 1, 2, 2, 2]
both_models = each([MCVSVOR, KMCVSVOR])
both_forms = pytest.mark.parametrize("constraints", ["explicit", "implicit"])
KINDS = ["plain", "weights", "tied", "singular", "two classes", "noise"]


def as_given(C, constraints):
    """Return the shrinkage form of the linear model, on unscaled columns."""
    settings = {"kernel": "linear", "tol": 1e-8, "residual_weight": 0.2}
    return KMCVSVOR(C, constraints=constraints, **settings)


def spreads(X, weights=None):
    found = np.sqrt(np.cov(X.T, aweights=weights, bias=True).diagonal())
    return np.where(found > 1e-9, found, 1.0)


@pytest.mark.parametrize(
    ("constraints", "C", "w", "b", "objective", "codes"),
    [
        ("explicit", 1, (1, 0), (1.5, 3), 5.518740, [0, 1, 2]),
        ("explicit", 0.1, (0.336280, 0.079650), (1, 1), 0.757344, [0, 0, 2]),
        (
            "implicit",
            1,
            (1.321355, 0.321355),
            (2.785421, 4.606776),
            6.384170,
            [0, 1, 2],
        ),
    ],
)
def test_linear_worked_examples(constraints, C, w, b, objective, codes):
    model = as_given(C, constraints).fit(POINTS, LABELS)
    found = model.dual_coef_ @ POINTS
    assert_allclose([*found, *model.thresholds_], [*w, *b], atol=1e-5)
    assert model.metadata()["final_objective"] == pytest.approx(objective, abs=1e-5)
    assert model.predict([[1, 1], [2, 2], [4, 3]]).tolist() == codes


def test_the_worked_metric():
    expected = [[0.964319, -0.003697], [-0.003697, 0.030683]]
    L = as_given(1, "explicit").fit(POINTS, LABELS).L_ @ POINTS
    assert_allclose(L.T @ L, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("constraints", "b", "objective", "norm", "scores"),
    [
        (
            "explicit",
            (-1.050612, 0.178787),
            1.530334,
            1.218081,
            (-2.296292, 0.091071, 1.910724),
        ),
        (
            "implicit",
            (-1.088335, 0.208124),
            1.542970,
            1.341725,
            (-2.329249, -0.098322, 1.954104),
        ),
    ],
)
def test_kernel_worked_examples(constraints, b, objective, norm, scores):
    model = KMCVSVOR(constraints=constraints, gamma=0.25, tol=1e-9).fit(POINTS, LABELS)
    probes = [[1, 1], [3, 2], [4, 3]]
    assert_allclose(model.thresholds_, b, atol=1e-5)
    assert_allclose(model.predict_latent(probes), scores, atol=1e-5)
    assert_allclose(model.transform(probes)[:, 0], scores / np.sqrt(norm), atol=1e-5)
    assert model.metadata()["final_objective"] == pytest.approx(objective, abs=1e-5)


def problem(kind, n_rows):
    rng = np.random.default_rng(n_rows)
    X, y = make_ordinal(
        n_rows, 4, 2 if kind == "two classes" else 4, noise=0.5, random_state=1
    )
    weights = rng.lognormal(size=n_rows) if kind == "weights" else np.ones(n_rows)
    if kind == "tied":
        y = np.where(y < 2, 0, 3)
        y[:4] = 1, 2, 1, 2
    if kind == "singular":
        X = np.c_[X, X[:, 0], np.ones(n_rows), y]
    return X, rng.permutation(y) if kind == "noise" else y, weights


@both_forms
@pytest.mark.parametrize("n_rows", [40, 2500])
@pytest.mark.parametrize("kind", KINDS)
def test_the_linear_optimum_is_a_qp_solvers(kind, n_rows, constraints):
    X, y, weights = problem(kind, n_rows)
    model = MCVSVOR(0.3, shrinkage=0.5, constraints=constraints)
    model.fit(X, y, sample_weight=weights)
    units = spreads(X, weights)
    X = X / units
    setting = X, y, svor_penalty(X, y, weights, 0.5), 0.3 * weights, constraints
    optimum = pytest.approx(svor_optimum(*setting)[0], rel=1e-6)
    assert svor_objective(model.coef_ * units, model.thresholds_, *setting) == optimum
    assert model.metadata()["final_objective"] == optimum
    if (kind, constraints, n_rows) == ("tied", "explicit", 2500):
        assert np.diff(model.thresholds_).min() == 0


@both_forms
@pytest.mark.parametrize(
    ("shrinkage", "cache_size"), [(1, 10), (0.5, 10), (0.02, 10), (0.3, 0.005)]
)
@pytest.mark.parametrize("kind", KINDS)
def test_the_kernel_optimum_is_a_qp_solvers(kind, shrinkage, cache_size, constraints):
    X, y, weights = problem(kind, 50)
    options = {
        "shrinkage": shrinkage,
        "constraints": constraints,
        "cache_size": cache_size,
    }
    model = KMCVSVOR(gamma=0.2, tol=1e-8, **options).fit(X, y, sample_weight=weights)
    F = np.linalg.cholesky(rbf_kernel(X, gamma=0.2))
    setting = F, y, svor_penalty(F, y, weights, shrinkage), 0.3 * weights, constraints
    reached = svor_objective(model.dual_coef_ @ F, model.thresholds_, *setting)
    assert reached == pytest.approx(svor_optimum(*setting)[0], rel=1e-6)


@both_forms
@pytest.mark.parametrize("kind", ["plain", "tied"])
def test_smo_on_shrunken_working_sets_meets_the_linear_solver(kind, constraints):
    X, y, _ = problem(kind, 700)
    X = X / spreads(X)
    linear = MCVSVOR(constraints=constraints).fit(X, y).metadata()
    kernel = (
        KMCVSVOR(constraints=constraints, kernel="precomputed", tol=1e-7)
        .fit(X @ X.T, y)
        .metadata()
    )
    assert kernel["num_iters"] > 2000  # more steps than the linear solver may take
    assert kernel["final_objective"] == pytest.approx(
        linear["final_objective"], rel=1e-6
    )


@pytest.mark.parametrize("rho", [0, 5.0])
def test_rho_gives_the_papers_problem(rho):
    X, y, weights = problem("plain", 60)
    A = 60 * svor_penalty(X, y, weights, 0) + rho * np.eye(4)
    objective, w = svor_optimum(X, y, A, 20 * weights, "explicit")
    model = MCVSVOR(20, rho=rho).fit(X, y)
    assert_allclose(model.coef_, w, atol=1e-5)
    assert model.metadata()["final_objective"] == pytest.approx(objective, rel=1e-6)


@both_models
def test_rho_zero_needs_an_invertible_scatter(cls):
    with pytest.raises(ValueError, match="invertible"):
        cls(rho=0).fit(*problem("singular", 40)[:2])


def test_full_shrinkage_with_two_classes_is_libsvms_machine():
    X, y, weights = problem("two classes", 100)
    X = X / spreads(X)
    tau = svor_penalty(X, y, weights, 1)[0, 0]
    svm = SVC(C=0.3 / tau, kernel="linear", tol=1e-9).fit(X, y)
    assert_allclose(MCVSVOR(shrinkage=1).fit(X, y).coef_, svm.coef_[0], atol=1e-4)


def test_landmarks_on_every_row_give_the_exact_model(data):
    exact, nystrom = (KMCVSVOR(tol=1e-8, n_landmarks=n).fit(*data) for n in (None, 90))
    assert_allclose(nystrom.predict_latent(), exact.predict_latent(), atol=1e-4)


@both_models
def test_weights_are_repeats(cls, data):
    X, y = data
    repeats = np.random.default_rng(0).integers(0, 4, len(y))
    weighted = cls(tol=1e-10).fit(X, y, sample_weight=repeats)
    repeated = cls(tol=1e-10).fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-6)
    assert_allclose(weighted.thresholds_, repeated.thresholds_, atol=1e-6)


@both_models
@pytest.mark.parametrize(
    "class_weight", ["balanced", {"low": 5, "medium": 1, "high": 2}]
)
def test_class_weights_are_sample_weights(cls, class_weight, data):
    X, y = data[0][:70], WORDS[data[1][:70]]
    by_class = cls(class_weight=class_weight, label_order=WORDS).fit(X, y)
    by_row = cls(label_order=WORDS).fit(X, y, compute_sample_weight(class_weight, y))
    assert_allclose(by_class.predict_latent(), by_row.predict_latent(), atol=5e-3)


@both_models
def test_stopping_early_warns_with_the_gap(cls, data):
    with pytest.warns(ConvergenceWarning, match=r"gap of [\d.]+.*tol=1e-06"):
        model = cls(max_iter=2, tol=1e-6).fit(*data)
    assert model.metadata()["duality_gap"] > 1e-6


@both_models
def test_thresholds_and_decision_function_reproduce_predict(cls, data):
    X, y = data
    model = cls(label_order=WORDS).fit(X, WORDS[y])
    codes = (model.predict_latent(X)[:, None] >= model.thresholds_).sum(axis=1)
    assert_array_equal(model.predict(X), WORDS[codes])
    assert_array_equal(
        model.classes_[model.decision_function(X).argmax(axis=1)], WORDS[codes]
    )
    binary = cls(label_order=WORDS).fit(X[y != 1], WORDS[y[y != 1]])
    assert_array_equal(
        binary.classes_[(binary.decision_function(X) > 0) * 1], binary.predict(X)
    )


@both_models
def test_a_score_on_a_threshold_goes_to_the_higher_class(cls, data):
    model, row = cls().fit(*data), data[0][:1]
    model.thresholds_ = model.predict_latent(row)[0] + np.array([0.0, 1.0])
    assert model.predict(row) == 1 == model.decision_function(row).argmax()


def test_probabilities_recover_a_proportional_odds_model():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((20_000, 2))
    latent, cuts = X @ [2, -1], np.array([-2, 0, 1.5])
    y = np.digitize(latent + rng.logistic(size=len(X)), cuts)
    truth = 1 / (1 + np.exp(cuts - latent[:, None]))
    model = MCVSVOR(constraints="implicit").fit(X, y)
    assert np.abs(model.predict_cumulative_proba(X) - truth).mean() < 0.01


def test_probabilities_stay_valid_on_extreme_input(data):
    model = MCVSVOR().fit(*data)
    far = np.outer([-1e60, 1e60], model.coef_)
    assert_allclose(model.predict_proba(far), [[1, 0, 0], [0, 0, 1]])
    assert log_loss(data[1], model.predict_proba(data[0])) < 0.5


def test_the_map_damps_all_but_the_score(data):
    X, y = data[0] / spreads(data[0]), data[1]
    model = MCVSVOR(residual_weight=0.3).fit(X, y)
    A, w = svor_penalty(X, y, np.ones(90), 0.5), model.coef_
    expected = 0.09 * np.linalg.inv(A) + 0.91 * np.outer(w, w) / (w @ A @ w)
    assert_allclose(model.metric(), expected, atol=1e-10)
    assert_allclose(model.transformer()[0], w / np.sqrt(w @ A @ w))
    assert_allclose(model.predict_latent(X), X @ w)


@both_forms
@pytest.mark.parametrize("separation", [20, 300])
def test_widely_separated_classes_converge(separation, constraints):
    for seed in range(25):
        y = np.arange(12 + 9 * seed) % (3 + seed % 4)
        X = np.random.default_rng(seed).standard_normal((len(y), 3))
        X[:, 0] += separation * y
        model = MCVSVOR(constraints=constraints).fit(X, y)
        assert model.metadata()["duality_gap"] <= 1e-8 and model.score(X, y) == 1


def test_many_imbalanced_rows_take_few_steps_under_implicit_constraints():
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(6000, 16))
    y = np.digitize(np.log(X[:, :4]).sum(axis=1), [0, 1.1, 2, 2.6])
    model = MCVSVOR(constraints="implicit").fit(X, y)
    assert model.n_iter_ < 100 and model.metadata()["duality_gap"] < 1e-8


def test_a_wide_table_gets_the_optimum_of_all_its_columns():
    X, y = make_ordinal(80, 260, 3, random_state=0)
    X = (X - X[:40].mean(axis=0)) / X[:40].std(axis=0)
    short = MCVSVOR(0.01).fit(X[:40], y[:40])
    # As repeats, the rows outnumber the columns.
    long = MCVSVOR(0.01 / 7).fit(X[:40].repeat(7, axis=0), y[:40].repeat(7))
    assert_allclose(short.predict_latent(X), long.predict_latent(X), atol=1e-5)
    assert_allclose(*(pdist(m.transform(X[:40])) for m in (short, long)), atol=1e-4)


def test_an_honest_long_tail_is_fitted_as_new_rows_will_have_it():
    rng = np.random.default_rng(0)
    size = rng.normal(size=4000)
    X = np.c_[size + 0.7 * rng.normal(size=4000), np.exp(size)]
    X[::25, 1] = rng.uniform(200, 2000, 160)  # which tells nothing
    y = np.digitize(size, [-0.5, 0.5])
    model = MCVSVOR().fit(X[:2000], y[:2000])
    plain = MCVSVOR(2000, rho=1, constraints="implicit").fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) >= plain.score(X[2000:], y[2000:]) - 0.01
