"""Collect a module of this package, with all that it imports, as ``dml.ordinal``."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "ordinal_dml"
_RELATIVE_IMPORT = re.compile(r"(?m)^ *from (\.+)([\w.]*) c?import (\([^)]*\)|.*)")
_HEADER = re.compile(r'(?:extern from|#include) "<?(\w+\.h)>?"')


def text_of(path: Path) -> str:
    """Inside pydml the base classes are at hand, and need no loading."""
    text = path.read_text(encoding="utf-8")
    text = text.replace("from .host import", "from ...dml_algorithm import")
    return text.replace("ordinal_dml", "dml.ordinal") if path.suffix == ".py" else text


def _needed_by(path: Path) -> set[Path]:
    text, found = text_of(path), set()
    for dots, module, names in _RELATIVE_IMPORT.findall(text):
        source = path.parents[len(dots) - 1].joinpath(*module.split("."))
        for target in (source, *(source / name for name in re.findall(r"\w+", names))):
            found |= {target.with_suffix(end) for end in (".py", ".pyx", ".pxd")}
    for header in _HEADER.findall(text):
        found |= set(PACKAGE.rglob(header))
    found |= {folder / "__init__.py" for folder in path.parents}
    return {each for each in found if each.exists() and each.is_relative_to(PACKAGE)}


def vendor(module: str) -> dict[str, str]:
    """Return the text of each file that a module's file needs, by its relative path."""
    files = {"__init__.py": '"""Solvers for ordered labels."""\n'}
    waiting = {PACKAGE / module}
    while waiting:
        path = waiting.pop()
        name = path.relative_to(PACKAGE).as_posix()
        if name not in files:
            files[name] = text_of(path)
            waiting |= _needed_by(path)
    return files


def third_party_requirements(files: dict[str, str]) -> list[str]:
    """Return those of our own requirements that the files import."""
    imported = re.findall(r"(?m)^ *(?:from|import) (\w+)", "\n".join(files.values()))
    names = {name.replace("sklearn", "scikit-learn") for name in imported}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return [each for each in project["dependencies"] if each.split(">")[0] in names]
