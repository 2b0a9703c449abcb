"""The additive score and the link, against statsmodels, refits and a convex solver."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from scipy.special import expit
from scipy.stats import rankdata
from sklearn.linear_model import RidgeCV
from statsmodels.miscmodels.ordinal_model import OrderedModel

import ordinal_dml as od
from ordinal_dml._input.labels import encode_labels
from ordinal_dml._input.training import TrainingSet
from ordinal_dml._stats._interpolate import interpolate
from ordinal_dml._stats.held_out import HoldOut
from ordinal_dml._stats.link import class_probabilities
from ordinal_dml._stats.odds import OddsProblem, nearest_not_negative
from ordinal_dml._stats.ridge import RidgePath
from ordinal_dml.cases._model import Interaction
from ordinal_dml.cases._scores.additive import fit_additive
from ordinal_dml.cases._scores.joint import _link

rng = np.random.default_rng(0)
F, ONES = rng.normal(size=(200, 4)), np.ones(200)
CODES = np.digitize(F @ [1, -1, 0.5, 0] + rng.logistic(size=200), [-1.5, 0, 1])
WEIGHTS = rng.integers(1, 4, 200)


def additive(X, codes, weights=None, groups=None):
    width = X.shape[1]
    return fit_additive(
        TrainingSet(encode_labels(codes), weights, groups, X),
        sources=np.arange(width),
        units=np.ones(width),
        signs=np.zeros(width, dtype=int),
        rng=np.random.default_rng(0),
    )


def test_without_a_penalty_it_is_statsmodels_fit_to_repeated_rows():
    fit = OddsProblem(F, CODES, 1.0 * WEIGHTS).solve(1e-9, tol=1e-12)
    peer = OrderedModel(CODES.repeat(WEIGHTS), F.repeat(WEIGHTS, axis=0), distr="logit")
    theirs = peer.fit(method="newton", disp=False)
    assert_allclose(fit.coefficients, theirs.params[:4], atol=1e-5)
    assert_allclose(
        fit.cuts, peer.transform_threshold_params(theirs.params)[1:-1], atol=1e-5
    )
    assert_allclose(
        class_probabilities(fit.cuts, fit.scores), theirs.predict(F), atol=1e-5
    )


def test_bounded_signs_give_the_convex_solvers_minimum():
    is_high, b, cut = CODES > 1, cp.Variable(4), cp.Variable()
    loss = WEIGHTS @ cp.logistic(cp.multiply(1 - 2 * is_high, F @ b - cut))
    cp.Problem(cp.Minimize(loss + cp.sum_squares(b)), [b[1:] >= 0]).solve(cp.CLARABEL)
    fit = OddsProblem(F, 1 * is_high, 1.0 * WEIGHTS, n_rising=3).solve(2.0, tol=1e-12)
    assert_allclose(fit.coefficients, b.value, atol=1e-4)
    assert fit.coefficients[1] == 0


@pytest.mark.parametrize("size", [1, 3, 10], ids="groups of {}".format)
@pytest.mark.parametrize("codes", [CODES // 2, CODES], ids=["one cut", "three cuts"])
def test_left_out_scores_are_close_to_refits(size, codes):
    problem, groups = OddsProblem(F, codes, 1.0 * WEIGHTS), np.arange(200) // size
    fit, refits, k = problem.solve(1.0, tol=1e-12), np.empty(200), codes.max()
    for group in np.unique(groups):
        kept = groups != group
        refit = OddsProblem(F[kept], codes[kept], 1.0 * WEIGHTS[kept]).solve(
            1.0, tol=1e-12
        )
        rows = np.flatnonzero(~kept)
        # A score only has meaning against the cuts, each by the rows that it holds.
        moved = np.average(
            refit.cuts - fit.cuts, weights=fit.hessian[:k, :k].sum(axis=0)
        )
        refits[rows] = F[rows] @ refit.coefficients - moved
    found = problem.left_out(fit, None if size == 1 else groups)
    assert np.abs(found - refits).mean() < 0.1 * np.abs(fit.scores - refits).mean()


@pytest.mark.parametrize("sizes", [[1, 2, 3, 4] * 20, [50] * 4], ids=["small", "large"])
def test_a_ridge_fit_leaves_groups_out_exactly(sizes):
    groups, target = np.repeat(np.arange(len(sizes)), sizes), 1.0 * CODES
    fit = RidgePath(F.copy(), target, 1.0 * WEIGHTS, HoldOut(groups)).best_fit()
    design = np.c_[F, ONES]
    for group in np.unique(groups):
        weighted = design.T * WEIGHTS * (groups != group)
        normal = weighted @ design + np.diag([fit.penalty] * 4 + [0])
        refit = design @ np.linalg.solve(normal, weighted @ target)
        assert_allclose(
            fit.left_out[groups == group], refit[groups == group], atol=1e-6
        )


@pytest.mark.parametrize("n_rows", [50, 2500])
def test_a_ridge_fit_leaves_rows_out_under_its_best_penalty(n_rows):
    X = np.random.default_rng(0).standard_normal((n_rows, 31))
    X, target, weights = X[:, 1:], X[:, 0] + 2 * X[:, 1], 1.0 + np.arange(n_rows) % 3
    fit = RidgePath(X.copy(), target, weights).best_fit()
    peer = RidgeCV(
        fit.penalty * 10 ** np.array([0, -1 / 3, 1 / 3]), store_cv_results=True
    )
    errors = peer.fit(X, target, weights).cv_results_
    assert peer.alpha_ == fit.penalty
    assert_allclose(weights * (target - fit.left_out) ** 2, errors[:, 0], rtol=1e-5)


def test_the_curves_find_a_known_truth_and_mute_an_idle_column():
    X = rng.uniform(-2, 2, (6000, 3))
    truths = np.c_[2 * np.sin(2 * X[:, 0]), X[:, 1] ** 2, 0 * X[:, 2]]
    codes = np.digitize(truths.sum(axis=1) + rng.logistic(size=6000), [0, 1.5, 3])
    errors = (additive(X, codes).curves.effects(X) - truths).std(axis=0)
    assert errors.max() < 0.15 and errors.argmin() == 2


@pytest.mark.parametrize(
    ("X", "codes"),
    [
        (F, np.digitize(F[:, 0], [-1, 0, 1])),
        (F, np.r_[0, 1 + (F[1:-1, 0] > 0), 3]),
        (F, F[:, 0].argsort().argsort() // 2),
        (np.c_[F, rng.normal(size=(200, 300))][:40], 1 * (F[:40, 0] > 0)),
    ],
    ids=["separable", "classes of one row", "100 classes", "more columns than rows"],
)
def test_hard_problems_get_a_finite_score_that_follows_the_labels(X, codes):
    fit = additive(X, codes)
    assert np.isfinite(fit.left_out).all()
    assert np.corrcoef(fit.curves.predict(X), codes)[0, 1] > 0.7
    assert fit.spreads.argmax() == 0


def test_rows_beyond_those_that_fit_are_scored_too(monkeypatch):
    monkeypatch.setattr("ordinal_dml.cases._scores.additive._ROW_RANGE", (120, 120))
    fit = additive(F, CODES)
    assert np.isclose(fit.left_out, fit.curves.predict(F)).sum() == 80


@pytest.mark.parametrize("is_spatial", [True, False])
def test_a_surface_is_added_only_for_fine_detail_in_two_columns(is_spatial):
    X = rng.random((9000, 3))
    patches = rng.normal(size=(24, 24))[tuple((24 * X[:, :2]).astype(int).T)]
    score = (
        3 * X[:, 2]
        + X[:, 0]
        + X[:, 1]
        + (patches if is_spatial else rng.normal(size=9000))
    )
    y = od.datasets.equal_frequency_labels(score)
    model = od.OrdinalCaseClassifier(random_state=0).fit(X[:7000], y[:7000])
    assert (
        any(isinstance(each, Interaction) for each in model._score_model.regressors)
        == is_spatial
    )
    own, new = (
        np.abs(model.predict() - y[:7000]),
        np.abs(model.predict(X[7000:]) - y[7000:]),
    )
    assert own.mean() == pytest.approx(new.mean(), rel=0.1)


def linked(scores, labels, weights=None):
    training = TrainingSet(encode_labels(labels, None), weights)
    parts = [(None, each) for each in scores]
    return _link(parts, training, training.weighted_rows)


def test_the_link_gives_no_share_to_a_score_that_points_the_wrong_way():
    truth, mid_quantiles = F @ [1, -1, 0.5, 0], (rankdata(CODES) - 0.5) / 200
    score, link = linked([truth, -CODES], CODES)
    assert len(score.shares) == 1
    assert_allclose(
        [score.shares[0], score.intercept], np.polyfit(truth, mid_quantiles, 1)
    )
    at_cuts = link.distribution(link.thresholds).cumsum(axis=1)
    assert_allclose(at_cuts.diagonal(), 0.5)


def test_a_score_that_tells_nothing_is_constant_and_has_infinite_cuts():
    codes = np.array([0, 2, 2, 3, 3, 3, 3, 1, 4])
    score, link = linked([-1.0 * codes], codes, 1.0 * (np.arange(9) < 7))
    assert not len(score.shares)
    assert list(link.thresholds) == [-np.inf, -np.inf, -np.inf, np.inf]
    assert_allclose(link.distribution(np.zeros(1))[0], np.array([1, 0, 2, 4, 0]) / 7)


@pytest.mark.parametrize("seed", range(20))
def test_pivoting_finds_the_point_that_scipy_does(seed):
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(60, 40)).cumsum(axis=1)  # correlated, as ramps are
    wanted, guess = rng.normal(size=40), rng.random(40) < seed / 19
    found = nearest_not_negative(A.T @ A, wanted, guess)
    assert_allclose(found, nnls(A, A @ wanted)[0], atol=1e-8)


def test_tiny_probabilities_keep_their_digits():
    found = class_probabilities(np.array([0.0, 1.0]), np.array([-60.0, 60.0]))
    assert_allclose([found[0, 2], found[1, 0]], expit([-61, -60]))


def test_interpolation_equals_numpys():
    knots = [np.sort(rng.normal(size=n)) for n in (1, 2, 3, 14)]
    heights, X = (
        [rng.normal(size=len(each)) for each in knots],
        np.r_[2 * F, [[np.inf] * 4]],
    )
    starts = np.cumsum([0, 1, 2, 3, 14], dtype=np.intp)
    found = interpolate(X, np.concatenate(knots), np.concatenate(heights), starts)
    assert_allclose(found.T, list(map(np.interp, X.T, knots, heights)))
