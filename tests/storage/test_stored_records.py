"""Objects that releases pickled, beside the models of tests/data/format_N."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from store_models import QUERIES
from store_records import ZONED, account_data, outputs, queries_for
from support import DATA, output

import ordinal_dml as od

FOLDER = DATA / "records_1"


def stored(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def test_an_explanation():
    explanation = stored("Explanation")
    expected = pd.read_csv(FOLDER / "Explanation.csv")
    pd.testing.assert_frame_equal(explanation.to_frame(), expected, check_dtype=False)
    assert f"predicted {expected.prediction[0]}" in str(explanation)
    assert "<table" in explanation._repr_html_()
    assert explanation.to_dict()["samples"][0]["novelty"] is None


def test_a_scorer_a_function_and_a_warning():
    assert stored("scorer") is od.metrics.get_scorer("rank_mae")
    assert stored("to_ranks") is od.to_ranks
    assert stored("LabelOrderWarning") is od.LabelOrderWarning


def test_a_search_record():
    record = stored("SearchRecord")
    assert isinstance(record, od.SearchRecord)
    assert (record.generation, record.count) == (3, 1250)
    assert_array_equal(record.transformer, np.eye(2))


@pytest.mark.parametrize(
    "name", ["ensemble_of_mcvsvor", "ensemble_of_frozen", "linear_kernel", "landmarks"]
)
def test_a_model_predicts_as_it_did_also_when_stored_again(name):
    expected = np.loadtxt(FOLDER / f"{name}.txt")
    for model in (stored(name), pickle.loads(pickle.dumps(stored(name)))):
        assert_allclose(output(model, QUERIES), expected, atol=1e-7)


def test_an_unfitted_model_can_be_fitted(data):
    model = stored("unfitted_ensemble")
    assert model.get_params() == od.OrdinalMetricEnsemble(3).get_params()
    assert model.fit(*data).score(*data) > 0.7


def stored_with_outputs(number, name):
    path = DATA / f"records_{number}" / f"{name}.pickle"
    return pickle.loads(path.read_bytes()), json.loads(
        path.with_suffix(".json").read_text("utf-8")
    )


def assert_holds(found, expected):
    """Assert that nested data has all that it had, whatever was added."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == expected


def released(*names):
    """List the formats that have a file of each name; the third has them all."""
    paths = [DATA / f"records_3/{name}.pickle" for name in names]
    paths += [p for n in names for p in DATA.glob(f"records_[!13]/{n}.pickle")]
    return [(int(path.parent.name[-1]), path.stem) for path in sorted(paths)]


@pytest.mark.filterwarnings("ignore:.*Column", "ignore:X does not have")
@pytest.mark.parametrize(
    "number, name",
    released(
        *("default", "weighted", "no_guide", "own_guide", "no_encoder"),
        *("text_encoder", "conformal", "encoder", "monotone", "additive"),
        *("groups", "prose_and_levels", "surface"),
    ),
)
def test_a_model_of_raw_tables_answers_as_it_did(number, name):
    model, expected = stored_with_outputs(number, name)
    for each in (model, pickle.loads(pickle.dumps(model))):
        for key, values in outputs(each).items():
            assert_allclose(values, expected[key], atol=1e-7, err_msg=key)
        if name != "encoder":
            rows = queries_for(each)[:3]
            explanation = each.explain(rows)
            assert [case.prediction for case in explanation] == list(each.predict(rows))
            assert "<table" in explanation.to_html()
        if name in ("default", "monotone"):
            # Without X, a fit on few rows answers from its refits on folds.
            given = None if number < 4 else queries_for(each)
            learner = each.dml_algorithm_
            points = learner.transform()
            samples = (
                points
                if given is None
                else learner.transform(each.encoder_.transform(given))
            )
            distances, found = each.kneighbors(given, 1)
            assert_allclose(
                np.linalg.norm(samples - points[found[:, 0]], axis=1),
                distances[:, 0],
                atol=1e-9,
            )


@pytest.mark.filterwarnings("ignore:.*Column")
def test_a_zoned_index_stored_under_pandas_3_opens_under_any():
    model, expected = stored_with_outputs(3, "zoned_index")
    assert_allclose(outputs(model)["proba"], expected["proba"], atol=1e-7)
    cases = model.explain(queries_for(model)[:1])[0].neighbors
    assert list(cases.row_labels) == list(ZONED[cases.indices])


@pytest.mark.parametrize("number, name", released("counterfactual"))
def test_a_counterfactual_keeps_all_its_data(number, name):
    found, expected = stored_with_outputs(number, name)
    assert_holds(account_data(pickle.loads(pickle.dumps(found))), expected)


@pytest.mark.parametrize("number, name", released("explanation", "redacted"))
def test_an_explanation_of_a_raw_table_keeps_all_its_data(number, name):
    explanation, expected = stored_with_outputs(number, name)
    again = pickle.loads(pickle.dumps(explanation)).to_dict()
    for found, sample in zip(again["samples"], expected["samples"], strict=True):
        for key in ("neighbors", "euclidean"):  # the one key that was withdrawn
            (sample[key] or {}).pop("plain_weights", None)
        assert_holds(found, sample)
    assert "glucose" in str(explanation) and "glucose" in explanation.to_html()


@pytest.mark.parametrize("number, name", released("unfitted"))
def test_an_unfitted_case_classifier_gets_todays_defaults(number, name, data):
    model = pickle.loads((DATA / f"records_{number}/{name}.pickle").read_bytes())
    defaults = od.OrdinalCaseClassifier(9, model.dml_algorithm, random_state=0)
    assert model.get_params() == defaults.get_params()
    assert model.fit(*data).score(*data) > 0.7


def test_an_explanation_of_format_2_keeps_its_plain_weights_privately():
    explanation, expected = stored_with_outputs(2, "explanation")
    again = pickle.loads(pickle.dumps(explanation))[0]
    plain = expected["samples"][0]["neighbors"]["plain_weights"]
    assert_allclose(again.neighbors._plain_weights, plain)
    assert "first shifted weight" in " ".join(str(again).split())
    assert "plain_weight" not in again.to_frame()
    assert "plain_weights" not in json.dumps(again.to_dict())


@pytest.mark.skipif(
    int(pd.__version__.split(".")[0]) < 3,
    reason="The file holds frames of pandas 3, which pandas 2 cannot read.",
)
def test_a_report_of_format_4_still_gives_its_page():
    report = pickle.loads((DATA / "report_4.pickle").read_bytes())
    assert "smoking" in report.to_html() and len(report.subgroups) == 3
