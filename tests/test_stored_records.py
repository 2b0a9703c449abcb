"""Objects that commit 1fb1cc0 pickled, beside the models of tests/data/format_1."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from store_models import QUERIES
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
