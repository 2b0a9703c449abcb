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
    "dml/__init__.py": "from .cmoml import CMOML\n",
    "dml/lda.pyx": "class LDA(DML_Algorithm): pass\n",
    "dml/pca.pyx": "class PCA(DML_Algorithm): pass\n",
    "dml/odml.pyx": "the host's own\n",
    "dml/cmoml.pyx": "the host's own\n",
    "doc/sphinx/source/index.rst": ".. toctree::\n\n   dml.pca\n\n   dml.lda\n\nEnd\n",
}


def make_series(folder, *flags):
    command = [sys.executable, SCRIPT, "tree", "series", *flags]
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
    done = make_series(tree.parent, "--replace")
    assert done.returncode == 0, done.stderr
    assert (tree / "dml/cmoml.pyx").exists()
    subprocess.run(["git", "init", "-q"], cwd=tree, check=True)
    for patch in sorted(tree.parent.glob("series/*.patch")):
        subprocess.run(["git", "apply", patch], cwd=tree, check=True)
    return tree


def test_every_patch_has_a_test_and_a_text(patched):
    patches = list(patched.parent.glob("series/*.patch"))
    assert len(patches) == len(list(patched.parent.glob("series/*request.md"))) == 19
    assert all("+++ b/test/test_" in patch.read_text("utf-8") for patch in patches)


def test_replacing_the_hosts_cmoml_is_said_and_its_other_learners_stay(patched):
    assert not (patched / "dml/cmoml.pyx").exists()
    text = (patched.parent / "series/0019-pull-request.md").read_text("utf-8")
    assert "deletes `dml/cmoml.pyx`" in text and "`n_dims`" in text
    assert (patched / "dml/odml.pyx").exists()
    assert not (patched / "dml/ordinal/odml.py").exists()


def test_nothing_is_listed_twice_and_the_python_version_is_declared(patched):
    assert (patched / "dml/__init__.py").read_text().count("from .cmoml") == 1
    for name in ("setup.py", "requirements.txt"):
        assert re.findall(r"scipy\W{0,2}", (patched / name).read_text()) == ["scipy>="]
    assert "python_requires='>=3.11'" in (patched / "setup.py").read_text()


def test_the_changelog_and_the_index_grow_in_the_right_places(patched):
    newest, older = (patched / "CHANGELOG.md").read_text().split("## Old")
    assert "- a\n- `count_chains`" in newest and "- b\n- `pip install`" in newest
    assert older == "\n### Added\n- c\n"
    index = (patched / "doc/sphinx/source/index.rst").read_text()
    added = "   dml.chains\n   dml.mcvsvor\n   dml.kmcvsvor\n   dml.cmoml\n"
    assert f"dml.lda\n{added}\nEnd" in index


def test_only_what_the_learners_need_is_carried(patched):
    carried = {path.stem for path in (patched / "dml/ordinal").iterdir()}
    assert carried >= {"_chains", "_svor", "cmoml"}
    assert not carried & {
        "cases",
        "ensemble",
        "plotting",
        "explain",
        "_pydml",
        "_score_model",
    }


def test_the_count_and_the_svms_are_small_and_ask_for_nothing(patched):
    *patches, _ = sorted(patched.parent.glob("series/*.patch"))
    added = [re.findall(r"(?m)^\+(?!\+\+).*", p.read_text("utf-8")) for p in patches]
    assert max(map(len, added)) <= 1200 and sum(map(len, added)) <= 3500
    lines = "\n".join(line for each in added for line in each)
    assert not re.search("python_requires|joblib|narwhals|psutil|threadpoolctl", lines)


def test_a_cmoml_of_unknown_shape_is_never_replaced_unasked(tmp_path, dml):
    make_tree(tmp_path, dml)
    done = make_series(tmp_path)
    assert done.returncode and "dml/cmoml.pyx has nothing that matches" in done.stderr
    assert not (tmp_path / "series").exists()
