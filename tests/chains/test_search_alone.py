"""The default search must stand alone, since it goes into pydml as it is."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
VENDORING = ROOT / "contrib/upstream/vendoring.py"


@pytest.mark.skipif(not (ROOT / "ordinal_dml").exists(), reason="needs the sources")
def test_it_imports_only_numpy_and_scipy():
    vendor = runpy.run_path(str(VENDORING))["vendor"]
    files = vendor("_chains/search/start.py") | vendor("_chains/search/evolution.py")
    imported = re.findall(r"(?m)^(?:from|import) (\w+)", "\n".join(files.values()))
    standard = {
        "__future__",
        "collections",
        "dataclasses",
        "functools",
        "libc",
        "libcpp",
        "threading",
        "typing",
    }
    assert set(imported) - standard == {"numpy", "scipy"}
    assert sum(text.count("\n") for text in files.values()) < 800
