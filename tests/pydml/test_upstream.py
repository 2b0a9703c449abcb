"""The generator's choices. `make upstream` applies, builds and tests a real series."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator

SCRIPT = Path(__file__).parents[2] / "contrib/upstream/make_series.py"
pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
LEARNER = """class {}(DML_Algorithm):
    def __init__(self, num_dims=None, eta0=0.1):
        self.nd_ = num_dims
        self.eta_ = eta0

    def fit(self, X, y):
        self.eta_ *= self.nd_
"""
# With the installed pydml's Python files, this has the shape of its repository.
SHAPE = {
    "setup.py": "setup(\n    install_requires=['scipy'],\n    ext_modules=[],\n)\n",
    "requirements.txt": "scipy\nnumpydoc",
    "CHANGELOG.md": "### Added\n"
    + "- a\n" * 5
    + "\n### Changed\n- d\n\n### Fixed\n"
    + "".join(f"- b{i}\n" for i in range(9))
    + "\n## Old\n### Added\n- c\n",
    "dml/__init__.py": "from .lda import LDA\n",
    "dml/lda.pyx": LEARNER.format("LDA"),
    "dml/pca.pyx": LEARNER.format("PCA"),
    "doc/sphinx/source/index.rst": ".. toctree::\n\n   dml.pca\n\n   dml.lda\n\nEnd\n",
}


def make_series(folder):
    command = [sys.executable, SCRIPT, "tree", "series"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def make_tree(folder, dml):
    tree = folder / "tree"
    compiled = shutil.ignore_patterns("*.so", "*.cpp", "*.pyx", "__pycache__")
    shutil.copytree(Path(dml.__file__).parent, tree / "dml", ignore=compiled)
    for name, text in SHAPE.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
    return tree


@pytest.fixture(scope="module")
def patched(tmp_path_factory, dml):
    tree = make_tree(tmp_path_factory.mktemp("upstream"), dml)
    done = make_series(tree.parent)
    assert done.returncode == 0, done.stderr
    shutil.copytree(tree, tree.parent / "given")
    apply(tree, sorted(tree.parent.glob("series/*/")))
    return tree


def apply(tree, requests):
    subprocess.run(["git", "init", "-q"], cwd=tree, check=True)
    patches = [patch for each in requests for patch in sorted(each.glob("*.patch"))]
    for patch in patches:
        subprocess.run(
            ["git", "apply", "--whitespace=nowarn", patch], cwd=tree, check=True
        )


def test_every_request_has_a_description_and_every_patch_a_test(patched):
    requests = sorted(patched.parent.glob("series/*/"))
    assert [each.name[0] for each in requests] == list("123568")
    assert "`1-build`, `6-count`" in (requests[-1] / "pull-request.md").read_text(
        "utf-8"
    )
    for patch in patched.parent.glob("series/*/*.patch"):
        assert "+++ b/test/test_" in patch.read_text("utf-8")


def test_independent_requests_merge_in_any_order(patched, tmp_path):
    first, *others, last = sorted(patched.parent.glob("series/*/"))
    tree = shutil.copytree(patched.parent / "given", tmp_path / "tree")
    apply(tree, [first, *reversed(others), last])
    for name in ("CHANGELOG.md", "dml/dml_algorithm.py"):
        assert (tree / name).read_bytes() == (patched / name).read_bytes()


def test_arguments_are_stored_under_their_names_and_fit_leaves_them_alone(patched):
    namespace = {"DML_Algorithm": BaseEstimator}
    exec(
        (patched / "dml/lda.pyx")
        .read_text("utf-8")
        .replace(", auto_wrap_output_keys=None", ""),
        namespace,
    )
    learner = namespace["LDA"](num_dims=3, eta0=2)
    learner.fit(None, None)
    assert vars(learner) == {"num_dims": 3, "eta0": 2, "eta_": 6}


def test_the_changelog_and_the_index_grow_in_the_right_places(patched):
    newest, older = (patched / "CHANGELOG.md").read_text("utf-8").split("## Old")
    assert "- a\n- `count_chains`" in newest and "### Fixed\n" in newest
    assert newest.index("### Fixed") < newest.index("- `pip install`")
    assert older == "\n### Added\n- c\n"
    index = (patched / "doc/sphinx/source/index.rst").read_text("utf-8")
    added = "   dml.chains\n   dml.mcvsvor\n   dml.kmcvsvor\n"
    assert f"dml.lda\n{added}\nEnd" in index


def test_only_what_the_learners_need_is_carried(patched):
    assert not any(path.is_dir() for path in (patched / "dml").iterdir())
    solver = (patched / "dml/svor.py").read_text("utf-8")
    assert "def solve_linear" in solver
    assert not re.search("require_|check_cancelled|def scatter_scale", solver)


def test_the_count_and_the_svms_are_small_and_ask_for_nothing(patched):
    patches = sorted(patched.parent.glob("series/*/*.patch"))
    added = [re.findall(r"(?m)^\+(?!\+\+).*", p.read_text("utf-8")) for p in patches]
    assert sum(map(len, added)) <= 3500
    lines = "\n".join(line for each in added for line in each)
    assert not re.search("joblib|narwhals|psutil|threadpoolctl", lines)


def test_a_cmoml_of_unknown_shape_stops_the_series(tmp_path, dml):
    (make_tree(tmp_path, dml) / "dml/cmoml.pyx").write_text("the host's own\n")
    done = make_series(tmp_path)
    assert done.returncode and "dml/cmoml.pyx has nothing that matches" in done.stderr
    assert not (tmp_path / "series").exists()
