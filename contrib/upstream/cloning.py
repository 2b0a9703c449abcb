"""The patches that make pydml's learners store their arguments as scikit-learn does.

An attribute that only the constructor sets takes its argument's name. One that is
derived from an argument, or that ``fit`` changes, is set at the start of ``fit``.
"""

import re

from tree import Tree, template

_LEARNER = re.compile(r"(?ms)^class \w+\((?:Kernel)?DML_Algorithm\b.*?(?=^class |\Z)")
_CONSTRUCTOR = re.compile(
    r"(?s)def __init__\((.*?)\):[^\n]*\n(.*?)(?=\n    (?:def |@))"
)
_START_OF_FIT = re.compile(r'(?s)def fit\([^)]*\):[^\n]*\n(\s*""".*?""" *\n)?')
_AFTER_SHAPE = re.compile(r"= X\.shape\n\n")
_ASSIGNMENT = re.compile(r" {8}((?:self\.\w+ = )+)(\w+) *(#.*)?")
_BASE = "dml/dml_algorithm.py"
# The kernel base class reads these, as subclasses outside pydml expect.
_FITTED_KERNEL = {"kernel_", "gamma_", "degree_", "coef0_", "kernel_params_"}
_SET_KERNEL = """\
    def _set_kernel(self):
        self.kernel_, self.kernel_params_ = self.kernel, self.kernel_params
        self.gamma_, self.degree_, self.coef0_ = self.gamma, self.degree, self.coef0
"""
# Their one argument has the name of a method.
_GIVEN_MATRICES = {"Metric": "M_", "Transformer": "L_"}
_CENTROIDS = "dml/ncmc.pyx"
_CENTROID_CLASSIFIER = [
    (
        r"self\.centroids_num_ = centroids_num\s+"
        r"self\.kmeans_args_ = kmeans_kwargs\r?\n",
        template("centroid_classifier.txt"),
    ),
    (
        r"(?m)^( +)self\.le_ = LabelEncoder\(\)(\r?\n)"
        r"(?=(.*\n)+.*\*\*self\.kmeans_args_)",
        r"\1self.centroids_num_ = self.centroids_num\2\g<0>",
    ),
]


def store_basic_arguments(tree: Tree) -> None:
    """Mend the basic transformers and the centroid classifier, which rename little."""
    if "base" in _exported(tree):
        _rewrite(tree, "dml/base.py")
        tree.substitute(
            "dml/base.py", r"( +)self\.I_ = eye\(d\)(\r?\n)", r"\g<0>\1return self\2"
        )
    if tree.read(_CENTROIDS):
        for edit in _CENTROID_CLASSIFIER:
            tree.substitute(_CENTROIDS, *edit)


def store_linear_arguments(tree: Tree) -> None:
    """Rewrite the constructors in the modules that have no kernel learner."""
    for name in _compiled_modules(tree):
        if "(KernelDML_Algorithm" not in tree.read(name):
            _rewrite(tree, name)


def store_kernel_arguments(tree: Tree) -> None:
    """Rewrite the constructors in the other modules."""
    tree.substitute(
        _BASE,
        r'self\.kernel_ == "precomputed"',
        'getattr(self, "kernel", None) == "precomputed"',
    )
    tree.substitute(_BASE, r"    @property\s+def _pairwise", _SET_KERNEL + r"\n\g<0>")
    for name in _compiled_modules(tree):
        if "(KernelDML_Algorithm" in tree.read(name):
            _rewrite(tree, name)


def _exported(tree: Tree) -> list[str]:
    return re.findall(r"(?m)^from \.(\w+) ", tree.read("dml/__init__.py"))


def _compiled_modules(tree: Tree) -> list[str]:
    names = sorted({f"dml/{module}.pyx" for module in _exported(tree)})
    return list(filter(tree.read, names))


def _rewrite(tree: Tree, name: str) -> None:
    text = tree.read(name)
    line_end = "\r\n" if "\r\n" in text else "\n"
    stored = _LEARNER.sub(
        lambda match: _with_stored_arguments(match[0]), text.replace(line_end, "\n")
    )
    tree.write(name, stored.replace("\n", line_end))


def _with_stored_arguments(source: str) -> str:
    """Return the source of one class, rewritten."""
    constructor, name = _CONSTRUCTOR.search(source), re.match(r"class (\w+)", source)[1]
    before, after = source[: constructor.start(2)], source[constructor.end(2) :]
    arguments = re.findall(r",\s*\**(\w+)", constructor[1])
    if name in _GIVEN_MATRICES:
        methods = template("given_matrix.txt") % {
            "argument": arguments[0],
            "attribute": _GIVEN_MATRICES[name],
        }
        return before + constructor[2] + methods + after
    if not arguments:
        return source

    # The count's patch edits the fit of CMOML, so this one must keep clear of it.
    may_rename = "CMOML" not in name
    for argument in arguments:
        if _is_assigned(argument, after):  # a fitted value that has the name already
            after = re.sub(rf"self\.{argument}\b", r"\g<0>_", after)
    kept, derived, renamed = [], [], {}
    for line in constructor[2].splitlines():
        plain = _ASSIGNMENT.fullmatch(line)
        if plain and plain[2] in arguments:
            for attribute in re.findall(r"self\.(\w+)", plain[1]):
                is_fitted = _is_assigned(attribute, after)
                if attribute in _FITTED_KERNEL and "KernelDML" in before:
                    derived += ["        self._set_kernel()"] * (attribute == "kernel_")
                elif attribute == plain[2] or (may_rename and not is_fitted):
                    renamed[attribute] = plain[2]
                else:
                    derived.append(f"        self.{attribute} = self.{plain[2]}")
        elif plain or re.fullmatch(r"\s*(#.*|self\.\w+ = [\d.e-]+)?\s*", line):
            kept.append(line)
        else:
            mentioned = rf"(?<![\w.])({'|'.join(arguments)})\b(?!=)(?!$)"
            derived.append(re.sub(mentioned, r"self.\1", line))

    stored = [f"        self.{argument} = {argument}" for argument in arguments]
    body = "\n".join(stored + kept) + "\n"
    if "**" in constructor[1]:
        body += template("keywords.txt") % arguments[-1]
    # Most fits already reset their learning rate.
    if re.search(r"(?m)^ +self\.eta_ = self\.eta0_$", after):
        derived = [line for line in derived if "self.eta_ =" not in line]
    if derived:
        start = (_START_OF_FIT if may_rename else _AFTER_SHAPE).search(after).end()
        after = after[:start] + "\n".join(derived) + "\n\n" + after[start:]
    return before + re.sub(
        r"(?<=self\.)\w+", lambda match: renamed.get(match[0], match[0]), body + after
    )


def _is_assigned(attribute: str, source: str) -> bool:
    target = rf"(?m)^ +([\w.]+, )*self\.{attribute}(, [\w.]+)* [-+*/]?= "
    return bool(re.search(target + rf"|= self\.{attribute} = ", source))
