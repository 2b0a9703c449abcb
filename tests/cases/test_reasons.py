"""The case classifier's explanations, on a table whose true causes are known."""

import itertools
import json
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from support import make_reviews

import ordinal_dml as od
from ordinal_dml._stats.shapley import draw_permutations, marginal_changes

TABLE, STAGES = od.datasets.make_clinic(1400, random_state=0)
X, y, NEW = TABLE[:1200], STAGES[:1200], TABLE[1200:]
NOISE = ["income", "district", "first_visit"]


def cases(**params):
    return od.OrdinalCaseClassifier(random_state=0, **params)


@pytest.fixture(scope="module")
def model():
    return cases().fit(X, y)


@pytest.fixture(scope="module")
def explanation(model):
    return model.explain(NEW[:60])


def assert_adds_up(model, rows):
    scores, by_class = model.predict_latent(rows), model.predict_proba(rows)
    for i, case in enumerate(model.explain(rows)):
        score, shares = scores[i], by_class[i]
        assert case.score == pytest.approx(score, abs=1e-9)
        total = case.baseline + sum(case.contributions.values())
        assert total == pytest.approx(case.score, abs=1e-12)
        voters = case.neighbors
        votes = voters.weights @ voters.indications + list(case.background.values())
        assert_allclose(votes, list(case.distribution.values()), atol=1e-12)
        assert_allclose(
            [case.distribution[c] for c in model.classes_], shares, atol=1e-12
        )
        assert (np.diff(voters.distances) >= 0).all()
        assert [each.index for each in case.comparables] == list(
            model.kneighbors(rows, 5)[1][i]
        )
        for other in case.comparables:
            adjusted = other.score + sum(other.adjustments.values())
            assert adjusted == pytest.approx(case.score, abs=1e-9)
            equal = np.array(case.feature_names)[other.values == case.values]
            assert not set(equal) & set(other.adjustments)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"guide": None},
        {"guide": "additive"},
        {"guide": LinearRegression()},
        {"encoder": make_pipeline(od.TableEncoder())},
    ],
    ids=["default", "no guide", "additive", "regressor", "foreign encoder"],
)
def test_contributions_adjustments_and_votes_add_up(params):
    model = cases(**params).fit(X[:40], y[:40])
    assert_adds_up(model, NEW[:3])
    assert_adds_up(model, None)


def test_permutations_approach_the_enumerated_shapley_values():
    rng = np.random.default_rng(0)
    rows, sample = rng.normal(size=(4, 4)), rng.normal(size=4)

    def score(starts, taken):
        a, b, c, _ = np.where(taken, sample, rows[starts]).T
        return a * b * c + np.sin(a)

    exact = np.zeros(4)
    for order in itertools.permutations(range(4)):
        taken = np.argsort(order) < np.arange(5)[:, None]
        means = [score(np.arange(4), each).mean() for each in taken]
        exact[list(order)] += np.diff(means) / math.factorial(4)
    starts = np.arange(4).repeat(2000)
    turns = draw_permutations(len(starts), np.ones(4, bool), rng)
    values = marginal_changes(score, starts, turns).mean(axis=0)
    assert_allclose(values, exact, atol=0.01)
    assert values[3] == 0


def test_the_right_columns_contribute_with_the_right_signs(model, explanation):
    rows = NEW[:60]
    values = pd.DataFrame([case.contributions for case in explanation], rows.index)
    for column, cause in {
        "age": rows.age,
        "glucose": rows.glucose,
        "bmi": rows.bmi,
        "smoking": rows.smoking.cat.codes,
        "exercise": -rows.exercise.cat.codes,
        "family_history": 1 * rows.family_history,
        "occupation": 1 * (rows.occupation == "night shifts"),
    }.items():
        assert values[column].corr(cause) > 0.8, column
    importances = pd.Series(model.feature_importances_, X.columns)
    assert importances.sum() == pytest.approx(1)
    assert importances[NOISE].max() < 0.03 < 0.05 < importances.drop(NOISE).min()
    assert_allclose(
        importances, values.abs().mean() / values.abs().mean().sum(), atol=0.04
    )
    assert explanation[0].baseline == pytest.approx(
        model.predict_latent(X).mean(), abs=0.01
    )


def test_a_contribution_depends_on_neither_the_batch_the_container_nor_storing(
    model, explanation
):
    alone = pickle.loads(pickle.dumps(model)).explain(pl.from_pandas(NEW[7:8]))[0]
    assert alone.contributions == pytest.approx(explanation[7].contributions, abs=1e-9)
    assert not alone.has_label and explanation[7].label == NEW.index[7]


def test_cases_are_shown_as_they_were_given(explanation):
    frame = explanation.to_frame()
    shown = frame.filter(like="value:").set_axis(X.columns, axis=1)
    given = X.loc[frame["row"]].reset_index(drop=True)
    pd.testing.assert_frame_equal(
        shown, given, check_dtype=False, check_categorical=False
    )
    assert_allclose(frame.filter(like="share:").sum(axis=1), 1)
    few = ["age", "bmi"]  # so that the text has room for both
    with_gap = cases().fit(X[few], y).explain(NEW[few][NEW.bmi.isna()][:1])[0]
    assert "bmi = (missing)" in str(with_gap)
    assert with_gap.to_dict()["values"][1] is None
    plain = explanation[:5].to_dict()
    assert json.loads(json.dumps(plain, allow_nan=False)) == plain


def test_contrasts_are_the_nearest_rows_on_each_side(model, explanation):
    L = np.linalg.lstsq(model.X_, model._embedding)[0]
    points = model.encoder_.transform(NEW[:60]) @ L
    for case, distances in zip(
        explanation, cdist(points, model._embedding), strict=True
    ):
        sides = {"higher": y > case.prediction, "lower": y < case.prediction}
        assert set(case.contrasts) == {
            side for side, rows in sides.items() if rows.any()
        }
        for side, contrast in case.contrasts.items():
            assert (
                contrast.row_label
                == pd.Series(distances, X.index)[sides[side]].idxmin()
            )
            assert contrast.label == y[contrast.row_label]
            for column, (ours, theirs) in contrast.differences.items():
                assert ours != theirs
                assert theirs is None or theirs == X.loc[contrast.row_label, column]
                moved = model.predict_latent(
                    NEW.loc[[case.label]].assign(**{column: theirs})
                )
                assert (moved > case.score) == (side == "higher")


def test_a_row_without_weight_is_no_contrast(explanation):
    nearest = explanation[0].contrasts["higher"].index
    model = cases().fit(X, y, np.arange(1200) != nearest)
    assert nearest not in [
        each.index for each in model.explain(NEW[:1])[0].contrasts.values()
    ]


def test_ordinary_rows_have_even_novelty(model, explanation):
    novelty = model.novelty(NEW)
    assert_allclose(np.quantile(novelty, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.08)
    assert_array_equal(novelty[:60], [case.novelty for case in explanation])
    assert (
        sum(
            "past cases had" in str(case) or "Few past" in str(case)
            for case in explanation
        )
        <= 3
    )


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("age", 350),
        ("age", -40),
        ("income", 1e9),
        ("district", "abroad"),
        ("smoking", "pipe"),
        ("first_visit", pd.Timestamp("1970-01-01")),
    ],
)
def test_what_was_never_seen_is_flagged(model, column, cell):
    rows = NEW[:20].assign(**{column: cell})
    assert model.novelty(rows).min() > 0.99
    case = model.explain(rows[:1])[0]
    assert case.unusual == [column]
    assert (
        f"nothing like {column} = " in " ".join(str(case).split())
        and 'class="warning"' in case.to_html()
    )


def test_an_unseen_combination_of_ordinary_values_is_novel():
    rng = np.random.default_rng(0)
    size = rng.random(400)
    table = np.c_[size, size + rng.normal(0, 0.02, 400)]
    model = cases(dml_algorithm=od.CMOML(initial_transform="euclidean", max_iter=0))
    model.fit(table, np.digitize(size, [0.3, 0.6]))
    assert model.novelty([[0.1, 0.9]]) == 1 and model.novelty([[0.5, 0.5]]) < 0.9


def test_a_text_column_takes_the_contributions():
    table, stars = make_reviews(400)
    encoder = make_column_transformer(
        (TfidfVectorizer(), "review"), remainder="passthrough"
    )
    model = cases(encoder=encoder).fit(
        table.assign(year=table.year - 2021)[:380], stars[:380]
    )
    assert_adds_up(model, table.assign(year=0)[380:383])
    assert model.feature_importances_[0] > 0.8
    model = cases(encoder=TfidfVectorizer()).fit(table.review[20:], stars[20:])
    case = model.explain(table.review[:1])[0]
    assert_array_equal(
        case.neighbors.values[:, 0], table.review[case.neighbors.row_labels]
    )


def test_an_unfitted_model_has_no_importances():
    with pytest.raises(NotFittedError):
        _ = cases().feature_importances_
    assert not hasattr(cases(), "feature_importances_")


def test_the_effects_of_an_additive_guide_are_its_whole_score():
    table = X[["age", "smoking", "occupation"]].assign(bmi=X.bmi.round(-1))
    table["age"] //= 5
    model = cases(guide="additive").fit(table, y)
    effects, scores = model.effects(), 0
    for name, lines in effects.groupby("column"):
        cells = table[name].astype(object).where(table[name].notna(), None)
        scores += cells.map(dict(zip(lines.value, lines.effect, strict=True)).get)
        assert lines.rows.tolist() == [list(cells).count(v) for v in lines.value]
    assert_allclose(
        scores,
        model.predict_latent(table) - model.predict_latent(table).mean(),
        atol=1e-9,
    )
    assert list(effects.query("column == 'smoking'").value) == [
        "never",
        "former",
        "current",
    ]


@pytest.mark.parametrize("guide", ["auto", None, LinearRegression()], ids=str)
def test_effects_are_the_partial_dependence(guide):
    model = cases(guide=guide).fit(X[:500], y[:500])
    lines = model.effects().query("column == 'glucose'")[::6]
    means = [
        model.predict_latent(X[:500].assign(glucose=v)).mean() for v in lines.value
    ]
    assert np.std(means - lines.effect) < 0.08 * np.std(means)
    assert model.effects().groupby("column").rows.sum().eq(500).all()


@pytest.mark.filterwarnings("ignore:Column")
def test_a_column_that_the_model_does_not_read_counts_for_nothing():
    table = X[:200].assign(name=X.index[:200], same=1)
    model = cases().fit(table, y[:200])
    for case in (model.explain()[0], model.explain(table[:1].assign(same=2))[0]):
        assert case.contributions["name"] == case.contributions["same"] == 0
        assert not any({"name", "same"} & set(c.adjustments) for c in case.comparables)
    assert not model.feature_importances_[-2:].any()
