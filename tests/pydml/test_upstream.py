"""The generator's choices. `make upstream` applies, builds and tests a real series."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "contrib/upstream/make_series.py"
# With the installed pydml's Python files, this has the shape of its repository.
SHAPE = {
    "setup.py": "setup(\n    install_requires=['scipy'],\n    ext_modules=[],\n)\n",
    "requirements.txt": "scipy\nnumpydoc",
    "CHANGELOG.md": "### Added\n- a\n\n### Fixed\n- b\n\n## Old\n### Added\n- c\n",
    "dml/__init__.py": "from .lda import LDA\n",
    "dml/lda.pyx": "class LDA(DML_Algorithm): pass\n",
    "dml/pca.pyx": "class PCA(DML_Algorithm): pass\n",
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
    subprocess.run(["git", "init", "-q"], cwd=tree, check=True)
    for patch in sorted(tree.parent.glob("series/*.patch")):
        subprocess.run(["git", "apply", patch], cwd=tree, check=True)
    return tree


def test_every_patch_has_a_test_and_a_text(patched):
    patches = list(patched.parent.glob("series/*.patch"))
    assert len(patches) == len(list(patched.parent.glob("series/*request.md"))) == 20
    assert all("+++ b/test/test_" in patch.read_text("utf-8") for patch in patches)


def test_the_changelog_and_the_index_grow_in_the_right_places(patched):
    newest, older = (patched / "CHANGELOG.md").read_text().split("## Old")
    assert "- a\n- `count_chains`" in newest and "- b\n- `pip install`" in newest
    assert older == "\n### Added\n- c\n"
    index = (patched / "doc/sphinx/source/index.rst").read_text()
    added = "   dml.chains\n   dml.mcvsvor\n   dml.kmcvsvor\n"
    assert f"dml.lda\n{added}\nEnd" in index


def test_only_what_the_learners_need_is_carried(patched):
    carried = {path.stem for path in (patched / "dml/ordinal").iterdir()}
    assert carried == {"__init__", "_chains", "_stats", "_svor", "_utils"}


def test_the_count_and_the_svms_are_small_and_ask_for_nothing(patched):
    patches = sorted(patched.parent.glob("series/*.patch"))
    added = [re.findall(r"(?m)^\+(?!\+\+).*", p.read_text("utf-8")) for p in patches]
    assert sum(map(len, added)) <= 3500
    lines = "\n".join(line for each in added for line in each)
    assert not re.search("python_requires|joblib|narwhals|psutil|threadpoolctl", lines)


def test_a_cmoml_of_unknown_shape_stops_the_series(tmp_path, dml):
    (make_tree(tmp_path, dml) / "dml/cmoml.pyx").write_text("the host's own\n")
    done = make_series(tmp_path)
    assert done.returncode and "dml/cmoml.pyx has nothing that matches" in done.stderr
    assert not (tmp_path / "series").exists()
