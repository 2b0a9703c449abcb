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
    "cmoml": "CMOML",
    "cmoml_de": 'CMOML "de"',
    "nca": "NCA",
    "kodml_poly2": "KODML deg. 2",
    "kodml": "KODML RBF",
    "kcmoml_poly2": "KCMOML deg. 2",
    "kcmoml": "KCMOML RBF",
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
    "catboost": "CatBoost",
    "logistic": "Ordinal logistic regression",
    "ridge": "Ridge regression",
    "random_forest": "Random forest",
    "boosting_regressor": "Boosted regressor",
    "boosting_classifier": "Boosted classifier",
}
SIGN_TESTS = [
    ("cmoml_de", "euclidean"),
    ("cmoml_de", "lodml"),
    ("cmoml", "cmoml_de"),
    ("cmoml", "nca"),
    ("kcmoml", "kodml"),
    ("kcmoml", "svorex"),
    ("kcmoml", "redsvm"),
    ("kcmoml", "kelmor"),
    ("kcmoml", "ebnc"),
    ("cases", "catboost"),
    ("cases", "random_forest"),
    ("ensemble", "random_forest"),
]


class Scores:
    """The rows of ``accuracy.csv`` on the CMOML paper's sets, with their sizes."""

    def __init__(self, results: Path):
        self.folds = pd.read_csv(results / "accuracy.csv").query("suite == 'ordinal'")
        self.sets = pd.read_csv(results / "sets.csv", index_col="dataset")
        self.small = self.sets.index[self.sets.rows <= SMALL_ROWS]

    def by_set(self, measure: str = "c_index", how: str = "mean") -> pd.DataFrame:
        """Return one row per set, smallest first, and one column per method."""
        table = self.folds.pivot_table(measure, "dataset", "method", aggfunc=how)
        return table.reindex(self.sets.index)

    def paired(self, first: str, second: str, measure: str = "c_index") -> pd.DataFrame:
        """Return two methods' mean measure per set, on the folds that both ran."""
        table = self.folds.pivot_table(measure, ["dataset", "seed", "fold"], "method")
        both = pd.DataFrame({"first": table[first], "second": table[second]}).dropna()
        return both.groupby("dataset").mean()

    def gains(self, method: str) -> pd.Series:
        """Return the C-index gain over the Euclidean distance, per set."""
        both = self.paired(method, "euclidean")
        return (both["first"] - both["second"]).reindex(self.sets.index)

    def sign_test(self, first: str, second: str) -> SignTest:
        """Return the Bayesian sign test of two methods over the sets."""
        return SignTest(
            *np.transpose(self.paired(first, second).to_numpy()),
            rope=ROPE,
            random_state=0,
        )
