"""Gather what pydml needs of this package's solvers into flat modules."""

import ast
import re
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2] / "ordinal_dml"
# Checks of memory and of cancellation, which serve this package's threads alone.
_PLUGIN_ONLY = re.compile(
    r"(?m)^( +)(require_\w+|check_cancelled)\((.*\)|\n(\1 .*\n)+\1\))\n"
)
_DIRECTIVES = (
    "# cython: language_level=3, boundscheck=False, wraparound=False\n"
    "# cython: initializedcheck=False, cdivision=True\n"
)


def compiled_source(name: str) -> str:
    """Return a Cython file of the threshold solvers, to stand in ``dml`` itself."""
    text = (PACKAGE / "mcvsvor/_solver" / name).read_text(encoding="utf-8")
    return _DIRECTIVES + text.replace("from ._dense ", "from .svor_dense ")


class FlatModule:
    """Some definitions and all that they use, but for what ``base`` holds already."""

    def __init__(self, name: str, base: "FlatModule | None" = None):
        self.name, self.base = name, base
        self.definitions: list[str] = []
        self.imports: dict[str, set[str]] = {}
        self.seen: dict[str, Path] = {}

    def add(self, path: Path, name: str) -> None:
        """Add the definition or the import that binds a name in this file, if any."""
        source, statements = _parsed(path)
        for node in statements:
            if name not in _bound_by(node):
                continue
            if isinstance(node, ast.Import | ast.ImportFrom):
                self._add_import(path, node, name)
            elif self.base and self.base.seen.get(name) == path:
                self._import(f"from .{self.base.name} import ", name)
            elif name not in self.seen:
                self.seen |= dict.fromkeys(_bound_by(node), path)
                for used in ast.walk(node):
                    if isinstance(used, ast.Name):
                        self.add(path, used.id)
                self.definitions.append(_with_comments(source, node))
            elif self.seen[name] != path:
                raise SystemExit(f"{path} and {self.seen[name]} both define {name}.")

    def _add_import(
        self, path: Path, node: ast.Import | ast.ImportFrom, name: str
    ) -> None:
        if isinstance(node, ast.Import):
            self._import(ast.unparse(node), "")
        elif not node.level:
            self._import(f"from {node.module} import ", name)
        else:
            origin = path.parents[node.level - 1].joinpath(*node.module.split("."))
            if origin.with_suffix(".pyx").exists():
                self._import(f"from .svor{origin.name} import ", name)
            else:
                self.add(origin.with_suffix(".py"), name)

    def _import(self, opening: str, name: str) -> None:
        self.imports.setdefault(opening, set()).add(name)

    def text(self, docstring: str) -> str:
        """Return the module's source: imports, constants, then all else."""
        order = sorted(self.imports, key=lambda o: (o[5] == ".", o[0] == "f", o))
        imports = [each + ", ".join(sorted(self.imports[each])) for each in order]
        is_code = re.compile(r"(?m)^(def|class) ").search
        constants = [each for each in self.definitions if not is_code(each)]
        head = [f'"""{docstring}"""', "from __future__ import annotations"]
        head += ["\n".join(imports), "\n".join(constants)]
        parts = ["\n\n".join(head), *filter(is_code, self.definitions)]
        return "\n\n\n".join(parts) + "\n"


@cache
def _parsed(path: Path) -> tuple[str, list[ast.stmt]]:
    source = _PLUGIN_ONLY.sub("", path.read_text(encoding="utf-8"))
    return source, ast.parse(source).body


def _bound_by(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name for alias in node.names}
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    targets = (each for t in getattr(node, "targets", []) for each in ast.walk(t))
    return {each.id for each in targets if isinstance(each, ast.Name)}


def _with_comments(source: str, node: ast.stmt) -> str:
    lines = source.splitlines()
    first = (
        min(each.lineno for each in [node, *getattr(node, "decorator_list", [])]) - 1
    )
    while lines[first - 1].startswith("#"):
        first -= 1
    return "\n".join(lines[first : node.end_lineno])
