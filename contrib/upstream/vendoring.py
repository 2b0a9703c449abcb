"""Collect modules of this package, with all that they import, as ``dml.ordinal``."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2] / "ordinal_dml"
_COMPILED_SUFFIXES = (".pyx", ".pxd", ".pyi", ".h")


def _text(path: Path) -> str:
    """Inside pydml the base classes are at hand, and need no loading."""
    text = path.read_text(encoding="utf-8")
    text = text.replace("from ._pydml.host import", "from ..dml_algorithm import")
    return text.replace("ordinal_dml", "dml.ordinal") if path.suffix == ".py" else text


def _imported_files(path: Path) -> set[Path]:
    found = set()
    for node in ast.walk(ast.parse(_text(path))):
        if not isinstance(node, ast.ImportFrom) or not node.level:
            continue
        source = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
        targets = [source / each.name for each in node.names]
        for target in targets if source.is_dir() else [source]:
            if target.with_suffix(".pyx").exists():
                found |= {
                    p for p in target.parent.iterdir() if p.suffix in _COMPILED_SUFFIXES
                }
            elif target.is_relative_to(PACKAGE):
                found.add(target.with_suffix(".py"))
    return found


def vendor(modules: list[str]) -> dict[str, str]:
    """Return the text of each file that the modules need, by its relative path."""
    files = {"__init__.py": '"""Metric learning for ordered labels."""\n'}
    waiting = {PACKAGE / f"{module}.py" for module in modules}
    while waiting:
        path = waiting.pop()
        name = path.relative_to(PACKAGE).as_posix()
        if name not in files:
            files[name] = _text(path)
            waiting.add(path.parent / "__init__.py")
            if path.suffix == ".py":
                waiting |= _imported_files(path)
    return files
