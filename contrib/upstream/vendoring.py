"""Collect a module of this package, with all that it imports, as ``dml.ordinal``."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "ordinal_dml"
_RELATIVE_IMPORT = re.compile(r"(?m)^ *from (\.+)([\w.]*) c?import (\([^)]*\)|.*)")
# Functions in those modules that nothing upstream would call.
_PLUGIN_ONLY = re.compile(
    r"\n\ndef (row_coordinates|inlier_range|scatter_scale)\(.*\n( {4}.*\n|\n(?= ))+"
)
_HEADER = re.compile(r'(?:extern from|#include) "<?(\w+\.h)>?"')


def _needed_by(path: Path) -> set[Path]:
    text, found = path.read_text(encoding="utf-8"), set()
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
            files[name] = _PLUGIN_ONLY.sub("", path.read_text(encoding="utf-8"))
            waiting |= _needed_by(path)
    return files
