import io
import pickle

import joblib
import pytest
from numpy.testing import assert_array_equal
from support import (
    DATA,
    ESTIMATORS,
    WITHOUT_PYDML,
    as_frame,
    each,
    output,
    quick,
    run_python,
)

import ordinal_dml as od
from ordinal_dml._storage.estimator import FORMAT_VERSION
from ordinal_dml.metrics import get_scorer


@pytest.mark.parametrize("prelude", ["", WITHOUT_PYDML], ids=["with pydml", "without"])
def test_every_released_format_opens_in_a_fresh_process(prelude):
    paths = [
        str(path)
        for number in range(1, FORMAT_VERSION + 1)
        for path in (DATA / f"format_{number}").glob("*.pickle")
    ]
    assert len(paths) >= 8 + 11
    run_python(
        prelude,
        f"""
        import pickle
        import numpy as np
        for path in {paths!r}:
            model = pickle.load(open(path, "rb"))
            from store_models import queries_for, stored_output
            expected = np.loadtxt(path.replace(".pickle", ".txt"))
            np.testing.assert_allclose(stored_output(model), expected, atol=1e-7)
            if type(model).__name__ != "TableEncoder":
                assert model.label_order_.tolist() == ["low", "medium", "high"]
            if hasattr(model, "explain"):
                queries = queries_for(model)
                assert len(model.explain(queries).to_frame()) >= len(queries)
        """,
    )


@each(ESTIMATORS)
def test_stored_state_names_only_numpy_and_public_classes(cls, data):
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module, name))
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(quick(cls).fit(*as_frame(*data))))).load()
    public = {
        (each.__module__, each.__name__) for each in [*ESTIMATORS, od.TableEncoder]
    }
    assert {module.split(".")[0] for module, _ in named - public} == {"numpy"}


@each(ESTIMATORS)
def test_joblib_with_a_read_only_memory_map(cls, data, tmp_path):
    model = quick(cls).fit(*data)
    joblib.dump(model, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(output(loaded, data[0]), output(model, data[0]))


@each(ESTIMATORS)
def test_a_newer_format_is_refused(cls, data):
    model = quick(cls).fit(*data)
    model.format_version_ += 1
    with pytest.raises(ValueError, match=f"format {FORMAT_VERSION + 1}.*Upgrade"):
        pickle.loads(pickle.dumps(model))


def test_a_scorer_is_stored_by_its_public_name():
    stored = pickle.dumps(get_scorer("rank_mae"))
    assert b"_Scorer" not in stored and pickle.loads(stored) is get_scorer("rank_mae")


@pytest.mark.parametrize("module", [od, od.explain])
def test_a_public_name_is_stored_by_a_public_path(module):
    for name in module.__all__:
        if callable(item := getattr(module, name)):
            assert "._" not in item.__module__, name


@pytest.mark.parametrize(
    "module, name",
    [
        ("_data.labels", "to_ranks"),
        ("_data.labels", "LabelOrderWarning"),
        ("_chains.progress", "SearchRecord"),
    ],
)
def test_the_private_paths_of_released_pickles_still_load(module, name):
    named = f"cordinal_dml.{module}\n{name}\n.".encode()
    assert pickle.loads(named) is getattr(od, name)
