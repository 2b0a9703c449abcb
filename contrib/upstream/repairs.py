"""The patches that mend pydml's own code: its build, and one fault each."""

import re

from tree import Tree, template

_TUNE, _PLOT = "dml/tune.py", "dml/dml_plot.py"
_KNN, _MULTI = "dml/knn.py", "dml/multidml_knn.py"
_LOO_PREDICTIONS = r"(?s)loo = LeaveOneOut\(\)\s+preds = .*?return preds\b"
_LOO_PROBABILITIES = r"(?s)loo = LeaveOneOut\(\)\s+probs = .*?return probs\b"
_LOO = (
    "knn = neighbors.KNeighborsClassifier(self.nn_)\n        "
    "return cross_val_predict(knn, X, np.asarray(self.y_), cv=LeaveOneOut(){})"
)
_BY_PROBABILITY = ', method="predict_proba"'
_WITH_TRANSFORM = {
    "dml/dml_algorithm.py": "DML_Algorithm|KernelDML_Algorithm",
    "dml/base.py": "Euclidean",
    "dml/lda.pyx": "LDA",
    "dml/pca.pyx": "PCA",
}

# Each edit is a file, a pattern and its replacement. The first one finds the fault.
EDITS: dict[str, list[tuple[str, str, str]]] = {
    "transform": [
        (name, rf"(class ({classes})\([\w, ]+)\):", r"\1, auto_wrap_output_keys=None):")
        for name, classes in _WITH_TRANSFORM.items()
    ],
    "tune_best": [(_TUNE, r"\.argmax\(\)", ".idxmax()")],
    "fold_rows": [
        (_TUNE, r"\b([Xy])\[(\w+_index)(, :)?\]", r"_safe_indexing(\1, \2)"),
        (
            _TUNE,
            r"import Pipeline\n",
            r"\g<0>from sklearn.utils import _safe_indexing\n",
        ),
    ],
    "leave_one_out": [
        (_KNN, _LOO_PREDICTIONS, _LOO.format("")),
        (_KNN, _LOO_PROBABILITIES, _LOO.format(_BY_PROBABILITY)),
        (_MULTI, _LOO_PREDICTIONS, _LOO.format("")),
        *(
            edit
            for name in (_KNN, _MULTI)
            for edit in [
                (name, r"import LeaveOneOut", r"\g<0>, cross_val_predict"),
                (name, r"== self\.y_\b", "== np.asarray(self.y_)"),
            ]
        ),
    ],
    "probabilities": [
        (_MULTI, r"(?s)(def predict_proba_all.*?self\._predict)\(", r"\1_proba("),
        (
            _MULTI,
            r"def _loo_score\(",
            "def _loo_prob(self, X):\n        "
            + _LOO.format(_BY_PROBABILITY)
            + r"\n\n    \g<0>",
        ),
    ],
    "add_list": [(_MULTI, r"(dmls_\.)append(\(dmls\)\s+else)", r"\1extend\2")],
    "colormap": [
        (_PLOT, r"\bcm\.get_cmap", "plt.get_cmap"),
        (_PLOT, r"import matplotlib\.cm as cm\n", ""),
    ],
    "region_colors": [
        (
            _PLOT,
            r"(?m)^( +cont = ax\.contourf\(xx, yy, Z), 20 \* len\(ncls\)",
            r"\1, np.arange(len(ncls) + 1) - 0.5, vmin=0, vmax=len(ncls) - 1",
        )
    ],
    "histogram_rows": [(_PLOT, r"\.loc(\[np\.where)", r".iloc\1")],
    "pairplot_labels": [
        (
            _PLOT,
            r"(?<=\n)(?<!True\n\n)    _, y = check_X_y",
            "    if not fitted:  # While y still has the order of its categories\n"
            "        clf.fit(pd.DataFrame(X), y)\n"
            r"        fitted = True\n\n\g<0>",
        )
    ],
    "default_k": [(_PLOT, r"(k = ks\[i\] .* else) None", r"\1 1")],
    "fitted_learner": [
        (
            _PLOT,
            r"if dml_fitted:(?=\s+.*\s+else:\s+if transform)",
            "if dml_fitted and not transform:  # A pipeline must not fit it again\n"
            "            dml = FunctionTransformer(dml.transform)\n"
            "        elif dml_fitted:",
        ),
        (_PLOT, r"import LabelEncoder", "import FunctionTransformer, LabelEncoder"),
    ],
    "swapped_columns": [
        (
            _PLOT,
            r"(?m)(section = grid)$",
            r"\1[:, np.argsort(X.columns.get_indexer(attrs))]",
        )
    ],
    "upright_boundary": [
        (
            _PLOT,
            r"ax\.plot_trisurf\(.*(alpha=\w+)\)",
            r"_plot_surface(ax, np.c_[border_x, border_y, border_z], \1)",
        ),
        (_PLOT, r"def classifier_plot_3d", template("surface.txt") + r"\n\n\g<0>"),
        (
            _PLOT,
            r"from mpl_toolkits",
            r"from matplotlib.tri import Triangulation\n\g<0>",
        ),
    ],
    "itml": [
        ("dml/itml.pyx", r"(dists\[i\] = .*\.dot\(xij\))(?=\s)", r"\1.item()"),
        ("dml/itml.pyx", r"wtw = v\.T\.dot\(M\)\.dot\(v\)", r"\g<0>.item()"),
        ("dml/itml.pyx", r"(min\(100, n \* \(n - 1\)) / 2", r"\1 // 2"),
    ],
    "lsi": [
        (
            "dml/lsi.pyx",
            r"\((X\[i, :\] - X\[j, :\])\)\.reshape\(1, -1\)(?=\s+d_ij)",
            r"\1",
        )
    ],
    "lsi_copies": [
        (
            "dml/lsi.pyx",
            r"(# d_sum \+= d_ij(\r?\n +))(g_sum \+=)",
            r"\1if d_ij != 0:\2    \3",
        )
    ],
    "dml_eig": [
        ("dml/dml_eig.pyx", r"eigh\(grad, eigvals=", "eigh(grad, subset_by_index=")
    ],
    "real_root": [
        (
            "dml/dml_utils.pyx",
            r"np\.linalg\.eig\(M\)(\r?\n)(?:.*astype\(float\).*\n)+(?=.*\n +sqrt_diag)",
            r"np.linalg.eigh((M + M.T) / 2)\1"
            r"    eigvals, eigvecs = eigvals[::-1], eigvecs[:, ::-1]\1",
        ),
        (
            "dml/dml_utils.pyx",
            r"np\.linalg\.eig\(M\)(\r?\n)(?:.*astype\(float\).*\n)+",
            r"np.linalg.eigh(np.asarray_chkfinite(M + M.T) / 2)\1",
        ),
    ],
    "same_folds": [
        (
            _TUNE,
            r"(?m)^    args = \[\](\r?\n)",
            r"    if not isinstance(seed, int):  # All cases must get the same folds\1"
            r"        seed = check_random_state(seed).randint(2 ** 31 - 1)\1\1\g<0>",
        ),
        (_TUNE, r"import _safe_indexing", r"\g<0>, check_random_state"),
        (_TUNE, r"isinstance\(seed, int\)", "isinstance(seed, (int, np.integer))"),
    ],
    "starting_matrix": [
        edit
        for name in ("itml", "ldml", "lmnn", "lsi", "mcml", "nca", "ncmc", "ncmml")
        for edit in [
            (
                f"dml/{name}.pyx",
                r"(?<=if )[\w.]+(?= == .scale)|(?<= is None or )[\w.]+(?= == .eucl)",
                r"isinstance(\g<0>, str) and \g<0>",
            ),
            (f"dml/{name}.pyx", r"= (self\.(M0_|L0_|initial_))(?=\s)", r"= copy(\1)"),
            (
                f"dml/{name}.pyx",
                r"(?m)^import numpy as np(\r?\n)",
                r"from copy import copy\1\g<0>",
            ),
        ]
    ],
    "precomputed": [
        (
            "dml/dml_algorithm.py",
            r"(?m)^    def _get_kernel",
            template("pairwise.txt") + r"\n\g<0>",
        )
    ],
    "real_kanmm": [("dml/anmm.pyx", r"\beig\b(?=\(S - C\)|\r?\n)", "eigh")],
    "real_kllda": [
        (
            "dml/llda.pyx",
            r"np\.linalg\.eig\(np\.linalg\.inv\(S_w\)\.dot\(S_b\)\)",
            "eigh(S_b, S_w)\n        evecs /= np.linalg.norm(evecs, axis=0)\n"
            "        evals, evecs = evals[::-1], evecs[:, ::-1]",
        ),
        (
            "dml/llda.pyx",
            r"import numpy as np\r?\n",
            r"\g<0>from scipy.linalg import eigh\n",
        ),
    ],
}


def mend_the_build(tree: Tree) -> None:
    """Make plain ``pip install`` and ``import dml`` work."""
    project = tree.read("pyproject.toml")
    if "[build-system]" not in project:
        tree.write("pyproject.toml", template("build-system.toml") + project)
    tree.require("six")
    # Cython 3.1 no longer runs on the Python 3.6 that the tree names.
    tree.substitute(
        "setup.py", r"( +)install_requires", r"\1python_requires='>=3.9',\n\g<0>"
    )
    for name in ("setup.py", ".travis.yml"):
        if text := tree.read(name):
            tree.write(name, re.sub(r'(Python :: |- ")3\.6', r"\g<1>3.9", text))
    for path in sorted((tree.root / "dml").glob("*.py*")):
        if path.suffix in (".py", ".pyx"):
            name = f"dml/{path.name}"
            tree.write(name, re.sub(r"\bnp\.(float|int)\b", r"\1", tree.read(name)))


def mend(tree: Tree, fault: str) -> None:
    """Make a fault's edits, unless the tree does not have that fault."""
    name, pattern, _ = EDITS[fault][0]
    if not re.search(pattern, tree.read(name)):
        return
    for edit in EDITS[fault]:
        tree.substitute(*edit)
    if fault == "transform":
        tree.require("scikit-learn>=1.3")
