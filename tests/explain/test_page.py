"""The text, the page and the figure tell one account, and a redacted one hides."""

import html
import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from support import make_reviews, quick

import ordinal_dml as od
from ordinal_dml import plotting
from ordinal_dml._display.wording import cell_text, percent
from ordinal_dml.explain._story import story_of

pytestmark = pytest.mark.filterwarnings("ignore:Column")
TABLE, y = od.datasets.make_clinic(330, random_state=0)
TABLE = TABLE.assign(
    name=[f"Name{row}x" for row in range(330)],
    creed=np.where(
        np.arange(330) < 300, np.where(y > "mild", "Alpha", "Beta"), "Gamma"
    ),
    note=make_reviews(330)[0].review.to_numpy(),
)
TABLE.loc[TABLE.index[280:300], "creed"] = "Gamma"
X, y, NEW = TABLE[:300], y[:300], TABLE[300:]
NUMBERS = X[["age", "glucose"]]


def cases(**params):
    return od.OrdinalCaseClassifier(random_state=0, **params)


BUILDERS = {
    "default": lambda: cases().fit(X, y).explain(NEW[:3]),
    "left out": lambda: cases().fit(X[:60], y[:60]).explain()[:3],
    "no guide": lambda: cases(guide=None).fit(X, y).explain(NEW[:2].assign(age=np.nan)),
    "monotone": lambda: cases(monotonic_cst={"age": 1}).fit(X, y).explain(NEW[:2]),
    "conformal": lambda: (
        od.ConformalOrdinalClassifier(cases(penalty="balanced"), cv=2)
        .fit(X, y)
        .explain(NEW[:2])
    ),
    "redacted": lambda: cases().fit(X, y).explain(NEW[:2]).redacted(["creed"]),
    "knn": lambda: od.OrdinalKNN().fit(NUMBERS, y).explain(NUMBERS[:2]),
    "ensemble": lambda: (
        quick(od.OrdinalMetricEnsemble).fit(NUMBERS, y).explain(NUMBERS[:2])
    ),
}


@pytest.fixture(scope="module", params=BUILDERS)
def explanation(request):
    return BUILDERS[request.param]()


@pytest.fixture(scope="module")
def model():
    return cases().fit(X, y)


def page_text(case):
    body = case.to_html(row_labels=True).split("</head>")[1]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", body)).split())


def figure_text(case):
    return " ".join(text.get_text() for text in plotting.plot_explanation(case).texts)


def leaves(data):
    if isinstance(data, dict):
        data = [*data, *data.values()]
    return (
        [leaf for item in data for leaf in leaves(item)]
        if isinstance(data, list)
        else [data]
    )


def numbers_in(text):
    return set(
        re.findall(r"(?<![\w.])\d[\d,]*(?:\.\d+)?%?(?![\w…])", text.replace(", ", " "))
    )


def test_every_number_on_the_page_is_in_the_record(explanation):
    for case in explanation:
        data = case.to_dict()
        assert json.loads(json.dumps(data, allow_nan=False)) == data
        # Cases that only voted must not be what vouches for a number.
        data = {key: value for key, value in data.items() if key != "neighbors"}
        written = {"0", "100"}  # the scale's ends
        for other in case.comparables:
            if other.score is not None:
                written.add(
                    str(abs(round(100 * case.score) - round(100 * other.score)))
                )
        for leaf in leaves(data):
            if isinstance(leaf, str):
                written |= numbers_in(leaf.replace("T00:00:00", ""))
            elif leaf is not None:
                written |= {cell_text(abs(leaf))}
                # Points are rounded either way, so that they add up.
                written |= {
                    str(int(way(100 * abs(leaf)))) for way in (np.floor, np.ceil)
                }
                written |= numbers_in(percent(leaf))
        assert numbers_in(page_text(case)) <= written


def test_a_case_beyond_the_voters_is_marked():
    (case,) = od.OrdinalKNN(3).fit(NUMBERS, y).explain(NUMBERS[:1] + 0.123)
    for each in (case, case.redacted([])):
        assert [other.voted for other in each.comparables] == [True] * 3 + [False] * 2
        texts = str(each), figure_text(each), page_text(each)
        # The page holds a wide grid and a narrow one.
        assert [text.count("no vote") for text in texts] == [2, 2, 4]


def test_the_three_forms_give_the_same_figures_in_the_same_order(explanation):
    case = explanation[0]
    texts = [" ".join(str(case).split()), page_text(case), figure_text(case)]
    titles = ["predicted", "How the answer", "What raised", "Similar past cases"]
    titles = [title for title in titles if case.score or title != "What raised"]
    for text in texts:
        places = [text.index(title) for title in titles]
        assert places == sorted(places)
    figures = [set(re.findall(r"(?<!\w)[+-]\d+\b|[\d.]+%", text)) for text in texts]
    assert figures[0] == figures[1] == figures[2]


def test_the_witnesses_and_their_shares_give_the_probabilities(model):
    # Close to a threshold, the score changes its answer before the cases do.
    swept = NEW.iloc[[0] * 500].assign(glucose=np.linspace(70, 170, 500))
    gaps = np.abs(model.predict_latent(swept)[:, None] - model.thresholds_).min(axis=1)
    n_disagreeing = 0
    for case in model.explain(pd.concat([NEW, swept.iloc[gaps.argsort()[:6]]])):
        assert (case.case_share, case.score_share) == pytest.approx(
            (model.case_share_, 1 - model.case_share_)
        )
        votes = [np.array(list(v.values())) for v in (case.case_vote, case.score_vote)]
        mixed = case.case_share * votes[0] + case.score_share * votes[1]
        assert mixed == pytest.approx(list(case.distribution.values()))
        medians = {(vote.cumsum() < 0.5).sum() for vote in votes}
        assert ("The two disagree" in page_text(case)) == (len(medians) == 2)
        n_disagreeing += len(medians) == 2
        for label, count in case.case_counts.items():
            assert count == (case.neighbors.classes == label).sum()
            assert not count or f"“{label}” ({count})" in page_text(case)
    assert n_disagreeing


def test_a_conformal_page_has_its_interval_and_its_rule():
    model = od.ConformalOrdinalClassifier(cases(penalty="balanced"), cv=2).fit(X, y)
    for case, ends in zip(
        model.explain(NEW[:5]), model.predict_interval(NEW[:5]), strict=True
    ):
        assert case.interval == tuple(ends)
        assert f"from {ends[0]} to {ends[1]}" in page_text(case) or ends[0] == ends[1]
        assert "rare classes count as much" in page_text(case)


def test_identifiers_are_never_shown_and_cautions_only_when_due(model):
    text = page_text(model.explain(X[5:6])[0])
    assert "Name" not in text and "nothing like" not in text and "In note, " in text
    odd = page_text(model.explain(X[5:6].assign(district="abroad"))[0])
    caution = "nothing like district = abroad, so the model could not read that."
    assert odd.index(caution) < odd.index("The model gives")


def every_form(case):
    return {
        "text": str(case),
        "page": case.to_html(row_labels=True),
        "figure": figure_text(case),
        "frame": case.to_frame().to_csv(),
        "dict": json.dumps(case.to_dict()),
        "pickle": pickle.dumps(case).decode("latin-1"),
    }


def test_nothing_hidden_survives_in_any_form(model):
    whole = model.explain(
        NEW[:1].assign(creed="Gamma"), euclidean=True, n_comparables=40
    )[0]
    secrets = r"Alpha|Beta|Name(?!300x)\d+x|P0(?!301)\d{3}"
    assert all(re.search(secrets, text) for text in every_form(whole).values())
    copy = whole.redacted(["creed"])
    for form, text in every_form(copy).items():
        assert not re.search(secrets, text), form
    assert copy.contributions == whole.contributions and list(copy.values) == list(
        whole.values
    )
    assert not len(copy.neighbors) and not copy.contrasts and copy.euclidean is None
    assert copy.neighbors.values.base is None and copy.case_counts == whole.case_counts
    for case in copy.redacted().comparables:
        assert (case.index, case.row_label, case.score, case.distance) == (None,) * 4
        assert (case.adjustments, case.weight, case.indication) == (None,) * 3
        assert case.values[0] is not None


def test_without_hidden_columns_the_grid_still_adds_up(model):
    (copy,) = model.explain(NEW[:1]).redacted()
    for case in copy.comparables:
        assert case.score + sum(case.adjustments.values()) == pytest.approx(copy.score)
        assert case.index is None and case.distance > 0
    with pytest.raises(ValueError, match=r"'race', which X lacks"):
        copy.redacted("race")


def test_the_points_on_the_page_add_up(model):
    for case in [*model.explain(NEW), *cases().fit(X[:30], y[:30]).explain()]:
        story = story_of(case, 30)
        scale, lines = story.scale, story.grid.bands[0].lines
        steps = sum(int(step.figure) for step in scale.steps)
        assert int(scale.average.figure) + steps == int(scale.total.figure)
        named = {line.name: line.entries for line in lines}
        for place in range(1, 6):
            net = int(named["Sum of adjustments"][place].worth)
            assert sum(int(line.entries[place].worth or 0) for line in lines) == 2 * net
            assert int(named["Score"][place].text) + net == int(scale.total.figure)


def test_the_shown_cases_and_the_others_are_the_whole_vote(model):
    for case in model.explain(NEW[:5]):
        voters, totals = case.neighbors, case.to_dict()["totals"]
        assert [each.weight for each in case.comparables] == list(voters.weights[:5])
        ballots = [list(each.indication.values()) for each in case.comparables]
        assert ballots == voters.indications[:5].tolist()
        rest = voters.weights[5:] @ voters.indications[5:] / voters.weights[5:].sum()
        assert list(totals["other_cases_vote"].values()) == pytest.approx(rest)
        assert f"{len(voters) - 5} more cases voted" in page_text(case)


def test_an_unsure_answer_is_flagged_first_and_only_then(model):
    cases = sorted(model.explain(NEW), key=lambda c: c.distribution[c.prediction])
    least_sure, surest = page_text(cases[0]), page_text(cases[-1])
    assert least_sure.index("much less sure") < least_sure.index("The model gives")
    assert "much less sure" not in surest


def test_a_page_names_other_rows_only_if_asked(model):
    told = model.explain(NEW[:1], euclidean=True)
    nearest = told[0].comparables[0].row_label
    for each in (told, told[0]):
        assert set(re.findall(r"P0\d{3}", each.to_html())) == {"P0301"}
        for view in (each.to_html(row_labels=True), each._repr_html_(), str(each)):
            assert nearest in view


@pytest.mark.parametrize(
    ("labels", "column", "place"), [([1, 2, 3], 2, 1), ([2, 1, 0], 0, 2), (None, 2, 2)]
)
def test_a_number_names_a_label_where_labels_are_numbers(labels, column, place):
    table = X[["age", "glucose", "age"]].to_numpy() + np.eye(300, 3)
    table = table if labels is None else pd.DataFrame(table, columns=labels)
    copy = od.OrdinalKNN().fit(table, y).explain(table[:1])[0].redacted([column])
    hidden = [cell is None for cell in copy.comparables[0].values]
    assert hidden == [j == place for j in range(3)]


@pytest.mark.parametrize(
    "form",
    ["{} " + "word " * 30, "word " * 30 + "{}", "a word " * 20 + "{}" + " more" * 20],
    ids=["start", "end", "middle"],
)
def test_long_names_can_be_told_apart_in_every_view(form):
    items = ["Wait", "Staff", "Price"]
    table = pd.DataFrame(
        {form.format(c): np.roll(X.age, i) for i, c in enumerate(items)}
    )
    model = cases().fit(table, y)
    case = model.explain(table[:1])[0]
    views = [str(case), page_text(case), figure_text(case)]
    views.append(str(plotting.plot_importances(model).get_yticklabels()))
    views.append(str([ax.get_title() for ax in plotting.plot_effects(model)]))
    assert all(item in view for item in items for view in views)


def test_no_text_of_a_user_can_steer_a_terminal():
    odd = np.array(["\x1b[2Ja", "\x9bb\x07", "\u202ec", "d\x08"])
    table = pd.DataFrame({"\x1bn": odd[y.cat.codes]}, "\x1b" + X.index)
    labels = y.cat.rename_categories(odd).rename("\x1by").set_axis(table.index)
    model = cases().fit(table, labels)
    text = f"{model.explain(table[:9])} {model.counterfactuals(table[:9], list(table))}"
    assert text.replace("\n", "").isprintable() and r"\x1b[2Ja" in text
