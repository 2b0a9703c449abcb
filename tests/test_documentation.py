import inspect
import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from support import ESTIMATORS

import ordinal_dml as od

ROOT = Path(__file__).parents[1]
MODULES = [od, od.datasets, od.metrics, od.plotting]
PUBLIC = [getattr(module, name) for module in MODULES for name in module.__all__]


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("docs/examples/*.py")), ids=lambda path: path.name
)
def test_an_example_draws_pictures_that_the_manual_has(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(path))
    drawn = list(tmp_path.glob("*.png"))
    assert drawn
    for picture in drawn:
        assert plt.imread(picture).std() > 0.05
        assert (ROOT / "docs/pictures" / picture.name).exists()


def test_the_readmes_example(capsys):
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1], {}
    )
    assert "Learned neighbours" in capsys.readouterr().out


@pytest.mark.parametrize(
    "item",
    ESTIMATORS + list(filter(inspect.isfunction, PUBLIC)),
    ids=lambda item: item.__name__,
)
def test_docstrings_list_the_signatures_parameters(item):
    section = re.search(r"Parameters\n-+\n(.*?)\n\n", inspect.getdoc(item), re.S)
    entries = re.findall(r"^(\w[\w, ]*) :", section[1] if section else "", re.M)
    listed = [name for entry in entries for name in entry.split(", ")]
    assert listed == list(inspect.signature(item).parameters)


def test_imports_follow_the_architecture_page():
    rows = re.findall(
        r"^\| (`\w+`(?:, `\w+`)*) \|", (ROOT / "docs/architecture.md").read_text(), re.M
    )
    level = {
        name.strip("`"): i for i, row in enumerate(rows) for name in row.split(", ")
    }
    package = ROOT / "ordinal_dml"
    for path in set(package.rglob("*.py")) - {package / "__init__.py"}:
        parts = path.relative_to(package).with_suffix("").parts
        for name in re.findall(
            rf"^from \.{{{len(parts)}}}(\w+)", path.read_text(), re.M
        ):
            assert level[name] <= level[parts[0]], (path, name)
