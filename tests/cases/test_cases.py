import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import expit, logit
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from support import LEARNERS, each, make_reviews, quick, region_at

import ordinal_dml as od
from ordinal_dml import OrdinalCaseClassifier
from ordinal_dml.metrics import c_index, rank_mae

X, y = od.datasets.make_clinic(1200, random_state=0)
X, X_test, y, y_test = X[:600], X[600:], y[:600], y[600:]


def cases(**params):
    return quick(OrdinalCaseClassifier, **params)


@pytest.fixture(scope="module")
def model():
    return OrdinalCaseClassifier(random_state=0).fit(X, y)


def test_the_guide_improves_on_plain_votes_and_on_a_forest(model):
    forest = make_pipeline(od.TableEncoder(), RandomForestRegressor(50, random_state=0))
    rounded = forest.fit(X, y.cat.codes).predict(X_test).round()
    error = rank_mae(y_test, model.predict(X_test))
    scorer = od.metrics.get_scorer("ranked_probability_score")
    plain = OrdinalCaseClassifier(guide=None, random_state=0).fit(X, y)
    assert scorer(model, X_test, y_test) > scorer(plain, X_test, y_test)
    assert error < np.abs(rounded - y_test.cat.codes).mean() - 0.02


@pytest.mark.parametrize("share", ["auto", 0, 0.25, 1])
def test_the_probabilities_are_adjusted_cases_mixed_with_a_logistic_link(share):
    model = cases(case_share=share).fit(X, y)
    low, high = (0.5, 0.9) if share == "auto" else (share, share)
    assert low <= model.case_share_ <= high
    case = model.explain(X_test[:1])[0]
    passed = 1 - next(iter(case.score_vote.values()))
    slope = logit(passed) / (case.score - model.thresholds_[0])

    def quantiles(rows):
        margins = model.thresholds_ - model.predict_latent(rows)[:, None]
        return np.pad(expit(slope * margins), [(0, 0), (1, 1)], constant_values=(0, 1))

    codes, own = y.cat.codes.to_numpy()[:, None], quantiles(X)
    low, high = (np.take_along_axis(own, codes + side, 1) for side in (0, 1))
    distances, rows = model.kneighbors(X_test)
    weights = 1 - (distances / (1.05 * distances[:, -1:])) ** 2
    linked = quantiles(X_test)[:, 1:-1]
    ballots = ((linked[:, None] - low[rows]) / (high - low)[rows]).clip(0, 1)
    vote = (weights[..., None] * ballots).sum(axis=1) / weights.sum(1, keepdims=True)
    below = model.case_share_ * vote + (1 - model.case_share_) * linked
    assert_allclose(model.predict_cumulative_proba(X_test), 1 - below, atol=1e-7)


def test_cases_look_more_alike_than_under_cmoml_alone(model):
    alone = cases(dml_algorithm=od.CMOML()).fit(X, y)
    gaps = [
        np.abs(
            X.age.to_numpy()[each.kneighbors(X_test, 6)[1]].T - X_test.age.to_numpy()
        ).mean()
        for each in (model, alone)
    ]
    assert gaps[0] < 0.8 * gaps[1]


def test_idle_text_columns_cost_little(model):
    idle = np.random.default_rng(0).choice(list("qrstuvwxyz"), (1200, 30))
    wide = pd.concat([X, X_test]).assign(**{f"idle{j}": idle[:, j] for j in range(30)})
    fitted = OrdinalCaseClassifier(random_state=0).fit(wide[:600], y)
    assert fitted.score(wide[600:], y_test) > model.score(X_test, y_test) - 0.07


def test_a_refit_keeps_nothing_of_the_fit_before(model):
    used = pickle.loads(pickle.dumps(model))
    used.explain(X[:1])
    used.set_params(guide=None).fit(X[:50], y[:50])
    fresh = OrdinalCaseClassifier(guide=None, random_state=0).fit(X[:50], y[:50])
    assert vars(used).keys() == vars(fresh).keys()
    assert len(pickle.dumps(used)) == pytest.approx(len(pickle.dumps(fresh)), rel=0.01)
    assert (used.case_share_, used.thresholds_) == (1, None)


def test_class_scores_are_mid_quantiles_and_no_probability_is_zero(model):
    assert model.predict_proba(X_test).min() > 0
    assert_allclose(
        model.class_scores_,
        y.groupby(y, observed=True).size().pipe(lambda n: (n.cumsum() - n / 2) / 600),
    )


def test_without_a_guide_the_votes_are_the_kernel_weights():
    model = cases(n_neighbors=9, guide=None).fit(X, y)
    distances, rows = model.kneighbors(X_test)
    weights = 1 - (distances / (1.05 * distances[:, -1:])) ** 2
    votes = (weights[..., None] * np.eye(4)[y.cat.codes.to_numpy()[rows]]).sum(axis=1)
    expected = (
        9 * votes / weights.sum(1, keepdims=True)
        + 0.5 * y.value_counts(normalize=True, sort=False).to_numpy()
    )
    assert_allclose(model.predict_proba(X_test), expected / 9.5)


@pytest.mark.parametrize("guide", ["auto", DecisionTreeRegressor()])
def test_no_row_sees_its_own_label_when_left_out(guide):
    noise = np.random.default_rng(0).permutation(y.cat.codes)
    identity = od.CMOML(initial_transform="euclidean", max_iter=0)
    model = cases(guide=guide, dml_algorithm=identity).fit(X, noise)
    # The stretches saw all labels, so a little optimism remains.
    left_out = c_index(noise, model.predict_latent())
    assert left_out < 0.58 and c_index(noise, model.predict_latent(X)) > left_out + 0.03
    assert c_index(noise, model.predict()) < 0.58
    assert (model.kneighbors()[1] != np.arange(600)[:, None]).all()


@each(LEARNERS)
def test_any_of_our_learners(cls):
    assert (
        cases(dml_algorithm=quick(cls)).fit(X[:300], y[:300]).score(X_test, y_test)
        > 0.6
    )


def test_pydmls_learners_and_plots(dml):
    assert cases(dml_algorithm=dml.LDA()).fit(X, y).score(X_test, y_test) > 0.65
    assert dml.OrdinalCaseClassifier is OrdinalCaseClassifier
    points, ranks = od.datasets.make_ordinal(100, 2, 3, noise=0.1, random_state=0)
    ax = dml.classifier_plot(
        points, ranks, cases(), grid_split=[40, 40], label_colors=list("rgb")
    ).axes[0]
    assert np.mean(region_at(ax, points) == ranks) > 0.8


def test_threads_containers_and_storing_change_nothing(model):
    expected = model.predict_proba(X_test)
    threaded = OrdinalCaseClassifier(random_state=0, n_jobs=2).fit(X, y)
    assert_array_equal(threaded.predict_proba(X_test), expected)
    assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict_proba(pl.from_pandas(X_test)),
        expected,
    )


def test_many_rows_are_all_cases_though_the_fit_samples_them(monkeypatch):
    monkeypatch.setattr("ordinal_dml.cases._metric._LEARNER_ROWS", 200)
    monkeypatch.setattr("ordinal_dml._input.training._SORTED_ROWS", 300)
    model = OrdinalCaseClassifier(random_state=0).fit(X, y)
    assert len(model.dml_algorithm_.X_) == 200
    assert_array_equal(model.kneighbors(X, 1)[1][:, 0], range(600))
    assert model.score() > 0.65 and model.score(X_test, y_test) > 0.65


WORDS = TfidfVectorizer()
TEXT_ENCODERS = {
    "sparse": (make_column_transformer((WORDS, "review")), lambda X: X),
    "reduced": (
        make_column_transformer((make_pipeline(WORDS, TruncatedSVD(40)), "review")),
        lambda X: X,
    ),
    "series": (WORDS, lambda X: X.review),
    "list": (WORDS, lambda X: X.review.tolist()),
    "polars": (make_column_transformer((WORDS, "review")), pl.from_pandas),
}


@pytest.mark.parametrize(("encoder", "form"), TEXT_ENCODERS.values(), ids=TEXT_ENCODERS)
def test_texts(encoder, form):
    reviews, stars = make_reviews(700)
    model = cases(encoder=encoder).fit(form(reviews[:500]), stars[:500])
    assert model.X_.shape[1] <= 51
    held_out = c_index(stars[500:], model.predict(form(reviews[500:])))
    assert held_out > 0.75 and c_index(stars[:500], model.predict()) < held_out + 0.08


def test_a_vectorizer_given_a_whole_table_is_named():
    with pytest.raises(ValueError, match="ColumnTransformer"):
        cases(encoder=WORDS).fit(*make_reviews(50))


def test_without_an_encoder_any_units_do_but_text_does_not():
    numbers, ranks = od.datasets.make_ordinal(400, random_state=0)
    numbers *= [1e-4, 1, 1e3, 1e6, 1]
    model = cases(encoder=None).fit(numbers[:300], ranks[:300])
    assert c_index(ranks[300:], model.predict(numbers[300:])) > 0.9
    with pytest.raises(ValueError, match=r"'occupation'.*text"):
        cases(encoder=None).fit(X[["age", "occupation"]], y)


def test_a_search_on_a_raw_table():
    scoring = od.metrics.get_scorer("rank_mae")
    search = GridSearchCV(cases(), {"guide": [None, "auto"]}, scoring=scoring, cv=2)
    assert search.fit(X.assign(id=X.index), y).best_params_ == {"guide": "auto"}
    assert search.best_estimator_.ignored_columns_ == ["id"]


@pytest.mark.parametrize("verbose", [False, True])
def test_only_verbose_prints(verbose, data, capsys):
    cases(verbose=verbose).fit(*data)
    out, err = capsys.readouterr()
    assert not out and ("100%" in err if verbose else not err)


def test_the_clinic_has_text_gaps_and_rare_stages():
    assert X.bmi.isna().any() and X.smoking.cat.ordered and y.cat.ordered
    assert (y == "severe").mean() < 0.1 and isinstance(X.occupation.iloc[0], str)
    pd.testing.assert_frame_equal(
        od.datasets.make_clinic(1200, random_state=0)[0][:600], X
    )


def test_the_fitted_learner_is_the_metric_that_picks_the_cases():
    X, y = od.datasets.make_clinic(200, random_state=0)
    model = od.OrdinalCaseClassifier(random_state=0).fit(X[10:], y[10:])
    learner, (distances, rows) = model.dml_algorithm_, model.kneighbors(X[:10])
    names = model.encoder_.get_feature_names_out()
    new = pd.DataFrame(model.encoder_.transform(X[:10]), columns=names)
    between = cdist(learner.transform(new), learner.transform())
    assert_allclose(np.take_along_axis(between, rows, axis=1), distances)
    by_metric = cdist(new, learner.X_, "mahalanobis", VI=learner.metric())
    assert_allclose(by_metric, between, atol=1e-9)
    count = od.count_chains(learner.transform(), y[10:])
    assert learner.metadata()["final_objective"] == count
