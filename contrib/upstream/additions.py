"""The patches that bring our code into pydml. One may return a remark for its text."""

import re

from tree import DOCS, Tree, template
from vendoring import PACKAGE, FlatModule, compiled_source

_OWN_CMOML = "dml/cmoml.pyx"
_REPLACED = "_count_ordered_chains|numOfIncSubseq|_get_fastest"
# Swap the tree's own count for ours, and drop the race that chose its fastest.
_SPEED_UP = [
    (
        r"distance_matrix = pairwise_distances\(X=(\w+).*\n\s+chains = .*\n\s+obj = .*",
        r"obj = count_chains(\1, y, k, neigh_size, n_jobs=n_jobs)",
    ),
    (r"from sklearn.metrics import pairwise_distances\n", ""),
    (r"from \.dml_utils .*\n", r"\g<0>from .chains import count_chains\n"),
    (r"from \.chains .*\n", r"\g<0>from .ordered_labels import rank_labels\n"),
    (r"( +)X, y = check_X_y", r"\1ranks = rank_labels(y)[1]\n\g<0>"),
    (r"(?m)^((?! *#).*[XK]), y, self\.k_", r"\1, ranks, self.k_"),
    (r"(?s) +nclasses = len.*?nclasses\)\n", ""),
    (rf"(?s)\n +@staticmethod\s+def ({_REPLACED})\w*\(.*?\n {{8}}return .*?\n", ""),
    (r"def _CMOML_numOf.*\n.*\n+", ""),
    (r"(?m)^(import time|from scipy.special .*|from collections .*\n)\n", ""),
    (r"(?m)^((?! *#).*), counting_function", r"\1"),
]


_USABLE_KCMOML = [
    (r" +# print\(self\.L_\)\n", "\n        return self\n"),
    (r"(class KCMOML.*\n)\n", r"\1" + template("kcmoml.txt")),
]
_FAST_SEARCH = [
    (r"from \.chains .*\n", r"from .chain_search import check_solver, search\n\g<0>"),
    (r"(workers=1, n_jobs=-1)\)", r'\1, solver="de")'),
    (
        r"( +)self\.n_jobs = n_jobs\n",
        r"\g<0>\1self.solver = solver\n",
    ),
    (
        r" +bounds = .*n_dims \* self\.d_\)\]\n",
        template("solver.txt").format("") + r"\g<0>",
    ),
    (
        r" +bounds = .*n_dims \* self\.n_\)\]\n",
        template("solver.txt").format(", K=K") + r"\g<0>",
    ),
    (r'(class CMOML.*\n)\s+"""\s+"""\n', r"\1" + template("cmoml.txt")),
    (
        r"(n_dims, chain_size, neighborhood_size, workers, n_jobs)\n",
        r"\1, solver\n",
    ),
]
# What the learners call, by the file that defines it.
_SOLVERS = {
    "svor": {
        "model.py": "Settings fit_linear fit_standardised",
        "linear.py": "SMALLEST_GAP",
        "collapse.py": "beats_chance cuts_by_share has_collapsed softened",
    },
    "svor_kernel": {"kernel.py": "solve_kernel kernel_map"},
}
_PROBABILITIES = [
    (
        r"from \.ordered_labels .*\n",
        r"\g<0>from .ordinal_link import fit_link, link_probabilities\n",
    ),
    (r"    def _scores\(", template("predict_proba.txt") + r"\n\g<0>"),
    (
        r"( +)self\.metadata_ = ",
        r"\1self.link_ = fit_link(solution.scores + model.shift, classes.codes)\n\g<0>",
    ),
]


def _copy_flat(tree: Tree, module: str, name: str) -> None:
    """Copy a module that imports nothing of the package."""
    tree.write(f"dml/{name}", (PACKAGE / module).read_text(encoding="utf-8"))


def _document(tree: Tree, module: str, place: int = -1) -> None:
    """Add a page after the index's entry at this place."""
    tree.write(f"{DOCS}/dml.{module}.rst", template(f"dml.{module}.rst"))
    if index := tree.read(f"{DOCS}/index.rst"):
        before = list(re.finditer(r"(?m)^( +dml\.)\w+(\r?\n)", index))[place]
        entry, end = before[1] + module + before[2], before.end()
        tree.write(f"{DOCS}/index.rst", index[:end] + entry + index[end:])


def add_count(tree: Tree) -> str:
    """Add the compiled count, and let the tree's own CMOML use it."""
    _copy_flat(tree, "cmoml/_tally.pxd", "chain_tally.pxd")
    for name in ("chains.pyx", "ordered_labels.py"):
        tree.write(f"dml/{name}", template(name))
    tree.add_line("dml/__init__.py", "from .chains import count_chains")
    _document(tree, "chains")
    tree.add_line("MANIFEST.in", "global-include *.pxd")
    if not tree.read(_OWN_CMOML):
        return ""
    for edit in _SPEED_UP:
        tree.substitute(_OWN_CMOML, *edit)
    tree.write("test/test_count_in_cmoml.py", template("test_count_in_cmoml.py"))
    return template("count_in_cmoml.md")


def export_kcmoml(tree: Tree) -> None:
    """Make the tree's own KCMOML usable, if it has one."""
    if tree.read(_OWN_CMOML):
        for edit in _USABLE_KCMOML:
            tree.substitute(_OWN_CMOML, *edit)
        tree.substitute("dml/__init__.py", r"import CMOML", "import CMOML, KCMOML")


def add_search(tree: Tree) -> None:
    """Offer our search in the tree's own CMOML and KCMOML, if it has them."""
    if not tree.read(_OWN_CMOML):
        return
    _copy_flat(tree, "cmoml/_gains.pxd", "swap_gains.pxd")
    _copy_flat(tree, "cmoml/_gradient.py", "chain_ascent.py")
    tree.write("dml/chain_search.pyx", template("chain_search.pyx"))
    for edit in _FAST_SEARCH:
        tree.substitute(_OWN_CMOML, *edit)
    _document(tree, "cmoml", 0)  # apart from the entries of the next request


def _flat_solver(name: str, base: FlatModule | None = None) -> FlatModule:
    module = FlatModule(name, base)
    for path, names in _SOLVERS[name].items():
        for each in names.split():
            module.add(PACKAGE / "mcvsvor/_solver" / path, each)
    return module


def _copy_compiled(tree: Tree, *names: str) -> None:
    for name in names:
        tree.write(f"dml/svor{name}", compiled_source(name))


def add_solver(tree: Tree) -> None:
    """Add the linear threshold solver."""
    docstring = "An exact solver for a linear score with ordered thresholds."
    tree.write("dml/svor.py", _flat_solver("svor").text(docstring))
    _copy_compiled(tree, "_dense.pxd", "_newton.pyx", "_interior.pyx")
    # The solver declares SciPy's BLAS, which pydml already needs to run.
    if '"scipy"' not in tree.read("pyproject.toml"):
        tree.substitute("pyproject.toml", r"(?m)^requires *= *\[", r'\g<0>"scipy", ')


def add_learner(tree: Tree, module: str) -> None:
    """Add a threshold learner in pydml's style."""
    tree.write(f"dml/{module}.py", template(f"{module}.py"))
    # At the top, apart from the search's edit.
    line, text = (
        f"from .{module} import {module.upper()}\n",
        tree.read("dml/__init__.py"),
    )
    tree.write("dml/__init__.py", text.replace("from .", f"{line}from .", 1))
    _document(tree, module)


def add_kernel_learner(tree: Tree) -> None:
    """Add KMCVSVOR, with its solver."""
    solver = _flat_solver("svor_kernel", base=_flat_solver("svor"))
    docstring = "An exact solver for a kernel score with ordered thresholds."
    tree.write("dml/svor_kernel.py", solver.text(docstring))
    _copy_compiled(tree, "_smo.pyx")
    add_learner(tree, "kmcvsvor")


def add_probabilities(tree: Tree) -> None:
    """Give the threshold learners ``predict_proba``."""
    tree.write("dml/ordinal_link.py", template("ordinal_link.py"))
    for edit in _PROBABILITIES:
        tree.substitute("dml/mcvsvor.py", *edit)
