import inspect
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from support import ESTIMATORS

import ordinal_dml as od

ROOT = Path(__file__).parents[1]
MODULES = [od, od.datasets, od.metrics, od.plotting]
PUBLIC = [getattr(module, name) for module in MODULES for name in module.__all__]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a script of the manual in a scratch folder."""

    def run_script(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "docs" / name), run_name="__main__")

    return run_script


@pytest.mark.parametrize(
    "command",
    [
        ["demo.py"],
        *(
            ["run_page.py", ROOT / "docs" / page]
            for page in ("examples.md", "distance.md")
        ),
    ],
    ids=["demo", "examples", "distance"],
)
def test_the_examples_draw_pictures_that_the_manual_has(command, run, tmp_path):
    run(*command)
    drawn = list(tmp_path.glob("*.png"))
    assert drawn
    for picture in drawn:
        # Fonts and rounding move single pixels, so compare the mean of large patches.
        ours, manuals = (
            np.asarray(
                Image.open(path).convert("RGB").resize((12, 12), Image.BOX), float
            )
            for path in (picture, ROOT / "docs/pictures" / picture.name)
        )
        assert np.abs(ours - manuals).mean() < np.abs(255 - manuals).mean() / 2


def test_the_readmes_examples(run, capsys):
    run("run_page.py", ROOT / "README.md")
    printed = capsys.readouterr().out
    assert "Similar past cases" in printed
    shown = re.search(r"(?s)```text\n(.*?)```", (ROOT / "README.md").read_text("utf-8"))
    # Another processor may round differently, and so end the search elsewhere.
    errors = (
        re.findall(r": (\S+) classes\n", text)[:2] for text in (printed, shown[1])
    )
    assert_allclose(*(np.array(each, dtype=float) for each in errors), atol=0.02)


def test_the_recipe_for_mislabelled_rows(run):
    page = ROOT / "docs/uncertainty.md"
    assert "assert np.isin(wrong, suspects)" in page.read_text("utf-8")
    run("run_page.py", page)


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda page: page.name
)
def test_a_page_reads_whole_as_plain_markdown(page):
    text = page.read_text("utf-8")
    assert "```{" not in text and "-->\n<!-- end" not in text
    for link in re.findall(r"\]\(([^)#:]+)[)#]", text):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize(
    "item",
    [
        *ESTIMATORS,
        od.ConformalOrdinalClassifier,
        od.TableEncoder,
        *filter(inspect.isfunction, PUBLIC),
    ],
    ids=lambda item: item.__name__,
)
def test_docstrings_list_the_signatures_parameters(item):
    section = re.search(r"Parameters\n-+\n(.*?)\n\n", inspect.getdoc(item), re.S)
    entries = re.findall(r"^(\w[\w, ]*) :", section[1] if section else "", re.M)
    listed = [name for entry in entries for name in entry.split(", ")]
    assert listed == list(inspect.signature(item).parameters)


def test_imports_follow_the_architecture_page():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    rows = re.findall(r"^\| (`[\w/]+`(?:, `\w+`)*) \|", page, re.M)
    levels = {
        name.strip("`"): i for i, row in enumerate(rows) for name in row.split(", ")
    }
    package = Path(od.__file__).parent
    for path in set(package.rglob("*.py")) - {package / "__init__.py"}:
        parts = path.relative_to(package).with_suffix("").parts
        own = levels.get("/".join(parts[:2]), levels[parts[0]])
        for name in re.findall(
            rf"^from \.{{{len(parts)}}}(\w+)", path.read_text("utf-8"), re.M
        ):
            assert levels[name] <= own, (path, name)
