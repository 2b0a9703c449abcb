"""The generator's choices. `make upstream` applies and installs a real series."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "contrib/upstream/make_series.py"
# The shape of pydml's unreleased branch, with none of its code.
BRANCH = {
    "setup.py": "setup(\n    install_requires=['numpy'],\n    ext_modules=[],\n)\n",
    "CHANGELOG.md": "# Changes",
    "dml/__init__.py": "from .cmoml import CMOML, KCMOML\n",
    "dml/dml_algorithm.py": "",
    "dml/cmoml.pyx": "the host's own\n",
    "doc/sphinx/source/index.rst": ".. toctree::\n\n   dml.pca\n   dml.lda\n\nEnd\n",
}


@pytest.fixture
def make_series(tmp_path):
    for name, text in BRANCH.items():
        (tmp_path / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "tree" / name).write_text(text)
    command = [sys.executable, SCRIPT, "tree", "series"]
    return lambda *flags: subprocess.run(
        [*command, *flags], cwd=tmp_path, capture_output=True, text=True
    )


def test_the_hosts_own_cmoml_is_kept_unless_told(make_series, tmp_path):
    done = make_series()
    assert done.returncode and "already has dml/cmoml.pyx" in done.stderr
    assert not (tmp_path / "series").exists()


def test_replacing_it_gives_a_series_that_applies(make_series, tmp_path):
    assert make_series("--replace").returncode == 0
    tree, patches = tmp_path / "tree", sorted(tmp_path.glob("series/*.patch"))
    assert (tree / "dml/cmoml.pyx").exists()
    assert len(patches) == len(list(tmp_path.glob("series/*pull-request.md"))) == 3
    subprocess.run(["git", "init", "-q"], cwd=tree, check=True)
    for patch in patches:
        subprocess.run(["git", "apply", patch], cwd=tree, check=True)
    assert not (tree / "dml/cmoml.pyx").exists()
    assert (tree / "dml/__init__.py").read_text().count("import") == 2
    assert (
        "dml.lda\n   dml.cmoml\n   dml.mcvsvor\n"
        in (tree / "doc/sphinx/source/index.rst").read_text()
    )
    assert (tree / "CHANGELOG.md").read_text().count("\n- ") == 3
