"""The patches that bring our code into pydml. Each returns a remark for its text."""

import re

from tree import DOCS, Tree, template
from vendoring import third_party_requirements, vendor

# These have no short form in pydml's style, and come with the package's own bases.
WHOLE_LEARNERS = {"cmoml": ["CMOML", "KCMOML"], "odml": ["LODML", "KODML"]}
_OWN_CMOML = "dml/cmoml.pyx"
# Swap the tree's own count for ours, and drop the race that chose its fastest.
_SPEED_UP = [
    (
        r"distance_matrix = pairwise_distances\(X=(\w+).*\n\s+chains = .*\n\s+obj = .*",
        r"obj = count_chains(\1, y, k, neigh_size, n_jobs=n_jobs)",
    ),
    (r"from sklearn.metrics import pairwise_distances\n", ""),
    (r"from \.dml_utils .*\n", r"\g<0>from .chains import count_chains\n"),
    (r"(?s) +nclasses = len.*?nclasses\)\n", ""),
    (r"(?s)\n +@staticmethod\s+def _get_fastest.*?return functions.*?\n", ""),
    (r"def _CMOML_numOf.*\n.*\n+", ""),
    (r"(?m)^import time\n", ""),
    (r"(?m)^((?!.*_count_ordered_chains)(?! *#).*), counting_function", r"\1"),
]


def _copy_in(tree: Tree, module: str) -> dict[str, str]:
    files = vendor(module)
    for path, text in files.items():
        tree.write(f"dml/ordinal/{path}", text)
    return files


def _export(tree: Tree, module: str, names: str) -> None:
    """List a new module in the package, and give it a page."""
    tree.add_line("dml/__init__.py", f"from .{module} import {names}")
    tree.write(f"{DOCS}/dml.{module}.rst", template(f"dml.{module}.rst"))
    if index := tree.read(f"{DOCS}/index.rst"):
        *_, last = re.finditer(r"(?m)^( +dml\.)\w+(\r?\n)", index)
        entry, end = last[1] + module + last[2], last.end()
        tree.write(f"{DOCS}/index.rst", index[:end] + entry + index[end:])


def add_count(tree: Tree, replace: bool) -> str:
    """Add the compiled count, and let the tree's own CMOML use it."""
    _copy_in(tree, "_chains/_tally.pxd")
    tree.write("dml/chains.pyx", template("chains.pyx"))
    _export(tree, "chains", "count_chains")
    tree.add_line("MANIFEST.in", "global-include *.pxd")
    if replace or not tree.read(_OWN_CMOML):
        return ""
    for edit in _SPEED_UP:
        tree.substitute(_OWN_CMOML, *edit)
    tree.write("test/test_count_in_cmoml.py", template("test_count_in_cmoml.py"))
    return template("count_in_cmoml.md")


def add_linear_solver(tree: Tree) -> None:
    """Add the solver that MCVSVOR rests on, and build it."""
    _copy_in(tree, "_svor/solver/linear.py")
    tree.substitute(
        "setup.py", r"(?m)^setup\(", template("extensions.txt") + "\nsetup("
    )
    tree.substitute("setup.py", r"ext_modules=", "ext_modules=ordinal_extensions + ")
    # It declares SciPy's BLAS, which pydml already needs to run.
    if '"scipy"' not in tree.read("pyproject.toml"):
        tree.substitute("pyproject.toml", r"(?m)^requires *= *\[", r'\g<0>"scipy", ')


def add_threshold_learner(tree: Tree, module: str, solver: str) -> None:
    """Add a class in pydml's style, and what it lacks of its solver."""
    _copy_in(tree, solver)
    tree.write(f"dml/{module}.py", template(f"{module}.py"))
    _export(tree, module, module.upper())


def add_whole_learners(tree: Tree, module: str, replace: bool) -> str:
    """Add two of the package's own learners, unless the tree has its own."""
    own, remark = tree.root / f"dml/{module}.pyx", template("whole.md")
    if own.exists():
        if not (replace and module == "cmoml"):
            return ""
        own.unlink()
        tree.substitute("dml/__init__.py", r"(?m)^from \.cmoml import .*\n", "")
        remark += "\n" + template("cmoml_replaced.md")
    tree.require(*third_party_requirements(_copy_in(tree, f"{module}.py")))
    if "python_requires" not in tree.read("setup.py"):
        tree.substitute(
            "setup.py", r"( +)install_requires", r"\1python_requires='>=3.11',\n\g<0>"
        )
        tree.substitute(
            "setup.py", r"(?m)^setup\(", template("headers.txt") + "\nsetup("
        )
        tree.add_line("MANIFEST.in", "recursive-include dml/ordinal *.h")
        for name in ("setup.py", ".travis.yml"):
            if text := tree.read(name):
                tree.write(name, re.sub(r"""(:: |")3\.6(?=['"])""", r"\g<1>3.11", text))
    names = WHOLE_LEARNERS[module]
    tree.write(
        f"dml/{module}.py",
        f'"""{" and ".join(names)}."""\n\n'
        f"from .ordinal.{module} import {', '.join(names)}\n\n__all__ = {names}\n",
    )
    _export(tree, module, ", ".join(names))
    return remark
