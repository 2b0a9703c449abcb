import inspect
import json
import sys

import host_faults
import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from support import ESTIMATORS, WITHOUT_PYDML, run_python

import ordinal_dml as od


@pytest.fixture(scope="module")
def untouched():
    """Each probe's outcome after importing the package, without registering."""
    printed = run_python("""
        import json, ordinal_dml, dml
        from host_faults import PROBES, outcome
        assert not hasattr(dml, "CMOML")
        print(json.dumps({probe.__name__: outcome(probe, dml) for probe in PROBES}))
    """)
    return json.loads(printed.splitlines()[-1])


@pytest.mark.parametrize("probe", host_faults.PROBES, ids=lambda probe: probe.__name__)
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_a_fault_of_the_host_is_mended(probe, dml):
    assert probe(dml)


def test_the_unpatched_host_has_each_fault(untouched):
    # Older matplotlib still has the function that pydml calls.
    excused = "_colors" if hasattr(matplotlib.cm, "get_cmap") else "no name"
    right = [name for name, outcome in untouched.items() if outcome == "right"]
    assert all(name.endswith(excused) for name in right), right


def test_registering_twice_changes_nothing(dml):
    before = dict(vars(dml))
    assert od.register(replace=True) is dml and vars(dml) == before
    assert all(getattr(dml, cls.__name__) is cls for cls in ESTIMATORS)
    assert "n_folds" in inspect.signature(dml.tune).parameters


def test_a_name_that_the_host_has_is_kept_with_a_warning_or_replaced():
    run_python("""
        import warnings, pytest, ordinal_dml, dml
        dml.CMOML = "the host's own"
        with pytest.warns(UserWarning, match="its own CMOML, which.*replace=True"):
            assert ordinal_dml.register().CMOML == "the host's own"
        assert dml.KCMOML is ordinal_dml.KCMOML
        warnings.simplefilter("error")
        assert ordinal_dml.register(replace=True).CMOML is ordinal_dml.CMOML
        ordinal_dml.register()
    """)


def test_loading_works_after_a_failed_import_and_leaves_numpy_alone():
    run_python("""
        import numpy, pytest
        with pytest.raises(AttributeError, match="float"):
            import dml
        import ordinal_dml
        from dml.dml_algorithm import DML_Algorithm
        assert issubclass(ordinal_dml.register().CMOML, DML_Algorithm)
        assert not hasattr(numpy, "float")
    """)


def test_without_pydml_only_its_calls_fail():
    run_python(
        WITHOUT_PYDML,
        """
        import warnings, pytest
        warnings.filterwarnings("error", ".*pydml")
        from support import ESTIMATORS, od, output, quick
        X, y = od.datasets.make_ordinal(60, random_state=0)
        for cls in ESTIMATORS:
            assert len(output(quick(cls).fit(X, y), X)) == 60
        od.plotting.plot_projection(od.MCVSVOR().fit(X, y))
        plot = lambda: od.plotting.plot_classifier(X, y, od.MCVSVOR())
        for call in (od.register, plot):
            with pytest.raises(ImportError, match="--no-build-isolation pydml==0.1.0"):
                call()
        """,
    )


def test_a_broken_pydml_warns(tmp_path):
    (tmp_path / "dml.py").write_text("raise OSError('half installed')")
    run_python(f"""
        import sys, pytest
        sys.path.insert(0, {str(tmp_path)!r})
        with pytest.warns(UserWarning, match="failed to load.*half installed"):
            import ordinal_dml as od
        assert od.MCVSVOR().fit([[0], [1]], [0, 1]).predict([[9]]) == 1
    """)


def test_a_column_named_like_broken_mathematics_stays_text(dml, data):
    X = pd.DataFrame(data[0][:, :3], columns=["$a_$", "b", "c"])
    settings = {"grid_split": [8, 8], "attrs": list(X)}
    figure = dml.knn_pairplots(X, data[1], k=3, **settings)
    figure.canvas.draw()
    assert "$a_$" in [ax.get_xlabel() for ax in figure.axes]


MENDED_LEARNERS = {
    "ITML": {"max_iter": 200},
    "LSI": {"supervised": True, "max_iter": 5},
    "DML_eig": {"max_it": 5},
    "LDML": {"max_iter": 5},
    "KANMM": {},
    "KLLDA": {},
}


@pytest.mark.parametrize("name", MENDED_LEARNERS)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # pydml's sums overflow
def test_a_mended_learner_can_be_compared_with_ours(name, dml):
    np.random.seed(0)  # noqa: NPY002 (pydml draws from the global state)
    X, y = (values[::5] for values in load_iris(return_X_y=True))
    theirs, twin = (getattr(dml, name)(**MENDED_LEARNERS[name]) for _ in range(2))
    scores = dml.MultiDML_kNN(3, [theirs, od.MCVSVOR()]).fit(X, y).score_all(X, y)
    assert len(scores) == 3 and min(scores) > 0.6
    assert np.isrealobj(theirs.transform(X))
    learners = [twin, od.MCVSVOR()]
    figure = dml.dml_multiplot(
        X[:, :2], y, 1, 2, ks=[3, 3], dmls=learners, **host_faults.COARSE
    )
    assert all(ax.collections for ax in figure.axes)


def test_lsi_learns_from_equal_rows_of_two_classes(dml):
    X, y = (values[::5] for values in load_iris(return_X_y=True))
    X[-1] = X[0]
    is_apart = y[:, np.newaxis] != y
    gaps = (X[:, np.newaxis] - X)[is_apart]
    gaps = gaps[gaps.any(axis=1)]
    expected = (gaps.T / np.linalg.norm(gaps, axis=1)) @ gaps / 2
    found = dml.LSI.fD1(X, is_apart, np.eye(4), *X.shape, None)
    np.testing.assert_allclose(found, expected)
    assert np.isfinite(dml.LSI(supervised=True, max_iter=5).fit(X, y).metric()).all()


@pytest.mark.parametrize("module", ["ldml", "lmnn", "lsi", "mcml"])
def test_a_projection_drops_only_the_negative_eigenvalues(module, dml):
    axes = np.linalg.qr(np.random.default_rng(0).standard_normal((12, 12)))[0]
    values = np.r_[-2, 3, np.ones(10)]
    found = getattr(dml, module).SDProject(axes * values @ axes.T)
    np.testing.assert_allclose(found, axes * values.clip(0) @ axes.T, atol=1e-10)


@pytest.mark.parametrize("dtype", [float, complex])  # NumPy 2.5's eig leaves the second
def test_a_metric_of_low_rank_keeps_its_distances(dtype, dml):
    learner, L = dml.LDML(), np.random.default_rng(0).standard_normal((2, 12))
    learner.M_ = (L.T @ L).astype(dtype)
    found = learner.transformer()
    assert np.isrealobj(found)
    np.testing.assert_allclose(found.T @ found, learner.M_, atol=1e-10)


def test_a_region_has_the_colour_of_its_points_where_outer_classes_are_absent(dml):
    X = np.random.default_rng(0).uniform(-1, 1, (200, 3))
    y = np.digitize(X[:, 1] + 4 * X[:, 2], [-2.5, 0, 2.5])
    figure = dml.classifier_plot(X, y, od.MCVSVOR(), [0, 1], grid_split=[15, 15])
    regions, points = figure.axes[0].collections
    shown = [j for j, path in enumerate(regions.get_paths()) if len(path.vertices)]
    assert shown == [1, 2]
    for j in shown:
        own = points.get_facecolors()[y == j][0]
        np.testing.assert_allclose(regions.get_facecolor()[j, :3], own[:3])


def test_the_repaired_solver_takes_scipys_present_keyword_too(dml):
    eigh = sys.modules["dml.dml_eig"].sl.eigh
    for name in ("eigvals", "subset_by_index"):
        assert eigh(np.diag([3.0, 5.0]), **{name: (0, 0)})[0].tolist() == [3]
