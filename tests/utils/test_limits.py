import json
import sys

import numpy as np
import pytest
from support import WITHOUT_PYDML, run_python

import ordinal_dml as od
from ordinal_dml._utils.memory import cgroup_limit

# The estimator, the shape of X, and the setting that the refusal must name.
caps_memory = pytest.mark.skipif(
    sys.platform != "linux", reason="needs Linux's limit on the address space"
)
TOO_LARGE = [
    ("KMCVSVOR(n_landmarks=None)", (200_000, 3), "n_landmarks"),
    ("KCMOML(n_landmarks=None)", (200_000, 3), "n_landmarks"),
    ("KODML(n_landmarks=None)", (200_000, 3), "n_landmarks"),
    ("KMCVSVOR(n_landmarks=2000)", (400_000, 3), "n_landmarks"),
    ("KCMOML(solver='de', n_landmarks=2000)", (2000, 500), "popsize"),
    ("CMOML(2000, solver='de')", (50, 2000), "default solver"),
    ("CMOML(popsize=10**7)", (50, 10), "popsize"),
    ("CMOML(50_000)", (20, 50_000), "num_dims"),
    ("MCVSVOR(num_dims=50_000)", (20, 50_000), "num_dims"),
    ("LODML(num_dims=50_000)", (20, 50_000), "num_dims"),
    ("LODML(v=10**5)", (50_000, 2), "k or v"),
    ("OrdinalMetricEnsemble(5000)", (100_000, 10), "n_estimators"),
    ("OrdinalCaseClassifier(encoder=PolynomialFeatures(3))", (1000, 48), "encoder"),
]


@pytest.fixture(scope="module")
def refusals():
    """Each fit's error in a process that may take only 2 GB more."""
    printed = run_python(f"""
        import json, resource
        from sklearn.preprocessing import PolynomialFeatures
        from ordinal_dml import *
        pages = int(open("/proc/self/statm").read().split()[0])
        cap = pages * resource.getpagesize() + 2 * 10**9
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        errors = dict()
        for code, shape, _ in {TOO_LARGE!r}:
            try:
                eval(code).fit(*datasets.make_ordinal(*shape, random_state=0))
            except MemoryError as error:
                errors[code] = str(error)
        X, y = datasets.make_ordinal(20_000, 3, random_state=0)
        assert KMCVSVOR(n_landmarks=50).fit(X, y).score(X, y) > 0.7
        print(json.dumps(errors))
    """)
    return json.loads(printed)


@caps_memory
@pytest.mark.parametrize(("code", "shape", "setting"), TOO_LARGE)
def test_work_that_cannot_fit_is_refused_with_a_remedy(code, shape, setting, refusals):
    assert " GB" in refusals[code] and setting in refusals[code]


@caps_memory
def test_threads_that_memory_cannot_hold_are_not_started():
    printed = run_python("""
        import resource, types, numpy as np
        from ordinal_dml.cases._parts import affordable_jobs
        pages = int(open("/proc/self/statm").read().split()[0])
        cap = pages * resource.getpagesize() + 4 * 10**9
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        for width in (300, 15_000, 30_000, 50_000):
            rows = types.SimpleNamespace(X=np.broadcast_to(0.0, (500, width)))
            print(affordable_jobs(8, rows))
    """)
    assert printed.split() == ["8", "4", "2", "1"]


def test_a_kernel_metric_too_large_to_hold_points_to_its_factor():
    model = od.KMCVSVOR(n_landmarks=5).fit(
        *od.datasets.make_ordinal(250_000, 1, random_state=0)
    )
    with pytest.raises(MemoryError, match="transformer"):
        model.metric()


def test_counts_too_large_for_a_float_are_refused():
    with pytest.raises(ValueError, match="Lower chain_size"):
        od.count_chains(np.arange(2000)[:, None], np.arange(2000) % 2, 1000, 2000)


@pytest.mark.parametrize(
    ("line", "mount", "name", "unlimited"),
    [
        ("0::/slurm/job/step", "", "memory.max", "max"),
        ("4:memory:/slurm/job/step", "memory", "memory.limit_in_bytes", 2**63 - 4096),
    ],
)
def test_a_limit_on_a_parent_control_group(line, mount, name, unlimited, tmp_path):
    job = tmp_path / "sys/fs/cgroup" / mount / "slurm/job"
    for path, text in {
        tmp_path / "proc/self/cgroup": f"5:cpu:/other\n{line}",
        job.parent / name: 9 * 10**9,
        job / name: 4 * 10**9,
        job / "step" / name: unlimited,
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    assert cgroup_limit(tmp_path) == 4 * 10**9


def test_a_prediction_without_pydml_never_loads_matplotlib():
    code = """
    import ordinal_dml as od
    X, y = od.datasets.make_clinic(60, random_state=0)
    str(od.OrdinalCaseClassifier().fit(X, y).explain(X[:1]))
    assert "matplotlib" not in sys.modules
    assert od.plotting.plot_effects and "matplotlib" in sys.modules
    """
    run_python(WITHOUT_PYDML, code)
