"""Read the per-fold accuracy results, and compare methods on the folds they share."""

from pathlib import Path

import numpy as np
import pandas as pd
from baycomp import SignTest
from data import SMALL_ROWS

ROPE = 0.01
LABELS = {
    "euclidean": "Euclidean",
    "lodml": "LODML",
    "lodml_paper": "LODML, `alpha=0.01`",
    "cmoml": "CMOML",
    "cmoml_de": 'CMOML "de"',
    "lmnn": "LMNN",
    "itml": "ITML",
    "ridge_metric": "Ridge direction and scaled identity",
    "nca": "NCA",
    "kodml": "KODML",
    "kodml_poly2": "KODML deg. 2",
    "kodml_rbf": "KODML RBF, tuned",
    "kcmoml": "KCMOML",
    "kcmoml_poly2": "KCMOML deg. 2",
    "kcmoml_rbf": "KCMOML RBF, tuned",
    "redsvm": "REDSVM",
    "svorex": "SVOREX",
    "kelmor": "KELMOR",
    "ebnc": "EBNC",
    "mcvsvor": "MCVSVOR",
    "kmcvsvor": "KMCVSVOR",
    "cases": "Case classifier",
    "cases_additive": 'Case classifier, `guide="additive"`',
    "cases_euclidean": "Case classifier, Euclidean cases",
    "cases_monotone": "Case classifier, monotone",
    "cases_unguided": "Vote alone, joined metric (`guide=None`)",
    "vote_cmoml": "Vote alone, CMOML's metric",
    "vote_euclidean": "Vote alone, Euclidean",
    "additive_alone": "Additive score alone",
    "link_alone": "Link alone (`case_share=0`)",
    "ebm": "EBM",
    "catboost_monotone": "CatBoost, monotone",
    "lightgbm_monotone": "LightGBM, monotone",
    "ensemble": "Ensemble",
    "catboost_linked": "CatBoost with a link and the median",
    "catboost": "CatBoost",
    "ogboost": "OGBoost",
    "realmlp": "RealMLP",
    "logistic": "Ordinal logistic regression",
    "ridge": "Ridge regression",
    "random_forest": "Random forest",
}
SIGN_TESTS = [
    ("cmoml_de", "euclidean"),
    ("cmoml_de", "lodml_paper"),
    ("kcmoml_rbf", "kodml_rbf"),
    ("cmoml_de", "svorex"),
    ("cmoml_de", "redsvm"),
    ("cmoml_de", "kelmor"),
    ("cmoml_de", "ebnc"),
    ("cmoml", "cmoml_de"),
    ("kcmoml", "svorex"),
    ("kcmoml", "catboost"),
    ("kmcvsvor", "catboost_linked"),
    ("cases", "catboost_linked"),
]


class Scores:
    """The rows of ``accuracy.csv`` on the CMOML paper's sets, with their sizes."""

    def __init__(self, results: Path):
        self.folds = pd.read_csv(results / "accuracy.csv").query("suite == 'ordinal'")
        # The paper's protocol is seven equal votes.
        self.folds["c_index"] = self.folds.paper_c_index.fillna(self.folds.c_index)
        self.sets = pd.read_csv(results / "sets.csv", index_col="dataset")
        self.small = self.sets.index[self.sets.rows <= SMALL_ROWS]

    def by_set(self, measure: str = "c_index", how: str = "mean") -> pd.DataFrame:
        """Return one row per set, smallest first, and one column per method."""
        table = self.folds.pivot_table(measure, "dataset", "method", aggfunc=how)
        return table.reindex(self.sets.index)

    def shared(self, methods: list[str], measure: str = "c_index") -> pd.DataFrame:
        """Return the methods' mean measure per set, on the folds that all ran."""
        table = self.folds.pivot_table(measure, ["dataset", "seed", "fold"], "method")
        return table[methods].dropna().groupby("dataset").mean()

    def sign_test(self, first: str, second: str) -> SignTest:
        """Return the Bayesian sign test of two methods over the sets."""
        return SignTest(
            *np.transpose(self.shared([first, second]).to_numpy()),
            rope=ROPE,
            random_state=0,
        )
