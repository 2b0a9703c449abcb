"""The untuned contenders, by the names in the results."""

from collections.abc import Callable
from typing import Any

import numpy as np
from ebnc import EBNC
from interpret.glassbox import ExplainableBoostingRegressor
from kelmor import KELMOR
from ogboost import GradientBoostingOrdinal
from peers import (
    AtMedian,
    CatBoost,
    LightGBM,
    LinkedCatBoost,
    Monotone,
    OrdinalLogistic,
    RidgeAndIdentity,
    Rounded,
    SampledNCA,
    SampledPydml,
    TunedWidth,
    usual_encoder,
)
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from skordinal.classifiers import REDSVM, SVOR

import ordinal_dml as od


def _cases(**settings: Any) -> Callable[[int], Any]:
    return lambda seed: od.OrdinalCaseClassifier(random_state=seed, **settings)


def _knn(learner: type, **settings: Any) -> Callable[[int], Any]:
    return lambda seed: od.OrdinalKNN(7, learner(random_state=seed, **settings))


def _default_vote(learner: type) -> Callable[[int], Any]:
    return lambda seed: od.OrdinalKNN(
        "auto", learner(random_state=seed), weights="kernel"
    )


def _monotone(booster: type) -> Callable[[int], Any]:
    return lambda seed: Monotone(
        Rounded(booster(seed, n_trees=300)), "regressor__monotonic_cst"
    )


def _realmlp(seed: int) -> Any:
    from pytabkit import RealMLP_TD_Regressor  # only now, because it loads PyTorch

    return Rounded(RealMLP_TD_Regressor(device="cpu", n_threads=1, random_state=seed))


_SQUARE = {"kernel": "poly", "degree": 2, "coef0": 0}
LEARNERS = ["cmoml", "kcmoml", "mcvsvor", "kmcvsvor"]
_SVM = {"C": 10, "kernel": "rbf", "gamma": "scale"}

METHODS: dict[str, Callable[[int], Any]] = {
    "euclidean": lambda seed: od.OrdinalKNN(7),
    "cases": _cases(),
    "cases_additive": _cases(guide="additive"),
    "cases_monotone": lambda seed: Monotone(_cases()(seed)),
    "cases_euclidean": _cases(dml_algorithm=FunctionTransformer()),
    "vote_euclidean": _cases(guide=None, dml_algorithm=FunctionTransformer()),
    "vote_cmoml": _cases(guide=None, dml_algorithm=od.CMOML()),
    "cases_unguided": _cases(guide=None),
    "additive_alone": _cases(guide="additive", case_share=0),
    "link_alone": _cases(case_share=0),
    "ensemble": lambda seed: od.OrdinalMetricEnsemble(random_state=seed),
    "cmoml": _default_vote(od.CMOML),
    "random_forest": lambda seed: Rounded(
        RandomForestRegressor(min_samples_leaf=2, max_features=0.5, random_state=seed)
    ),
    "catboost": lambda seed: Rounded(CatBoost(seed)),
    "catboost_linked": LinkedCatBoost,
    "ogboost": lambda seed: AtMedian(GradientBoostingOrdinal(random_state=seed)),
    "realmlp": _realmlp,
    "catboost_monotone": _monotone(CatBoost),
    "lightgbm_monotone": _monotone(LightGBM),
    "ebm": lambda seed: Rounded(
        ExplainableBoostingRegressor(interactions=0, n_jobs=1, random_state=seed)
    ),
    "logistic": lambda seed: OrdinalLogistic(),
    "ridge": lambda seed: Rounded(RidgeCV(np.logspace(-2, 2, 9))),
    "svorex": lambda seed: SVOR(constraints="explicit", **_SVM),
    "redsvm": lambda seed: REDSVM(**_SVM),
    "kelmor": lambda seed: KELMOR(),
    "ebnc": lambda seed: EBNC(random_state=seed),
    "nca": _knn(SampledNCA),
    "lmnn": lambda seed: od.OrdinalKNN(7, SampledPydml("LMNN", 200, 10)),
    "itml": lambda seed: od.OrdinalKNN(7, SampledPydml("ITML", 1000, 5000)),
    "ridge_metric": lambda seed: od.OrdinalKNN(7, RidgeAndIdentity()),
    "cmoml_de": _knn(od.CMOML, solver="de"),
    "cmoml_3d": _knn(od.CMOML, num_dims=3),
    "cmoml_2d": _knn(od.CMOML, num_dims=2),
    "cmoml_de_3d": _knn(od.CMOML, num_dims=3, solver="de"),
    "cmoml_de_2d": _knn(od.CMOML, num_dims=2, solver="de"),
    "kcmoml": _default_vote(od.KCMOML),
    "kcmoml_rbf": lambda seed: TunedWidth(_knn(od.KCMOML, kernel="rbf")(seed)),
    "kodml_rbf": lambda seed: TunedWidth(
        _knn(od.KODML, kernel="rbf", alpha=0.01)(seed)
    ),
    "lodml_paper": lambda seed: od.OrdinalKNN(7, od.LODML(alpha=0.01)),
    "kcmoml_poly2": _knn(od.KCMOML, **_SQUARE),
    "mcvsvor": lambda seed: od.MCVSVOR(),
    "kmcvsvor": lambda seed: od.KMCVSVOR(random_state=seed),
    "lodml": lambda seed: od.OrdinalKNN(7, od.LODML()),
    "kodml": _knn(od.KODML),
    "kodml_poly2": _knn(od.KODML, alpha=0.01, **_SQUARE),
}
# These get columns scaled to 0 to 1, as in the CMOML paper. Ours at their defaults get
# the columns as they come.
ON_SCALED = {
    *(
        "euclidean",
        "nca",
        "lmnn",
        "itml",
        "svorex",
        "redsvm",
        "kelmor",
        "ebnc",
        "logistic",
    ),
    *("catboost", "catboost_monotone", "lightgbm_monotone", "random_forest"),
    *("cmoml_de", "cmoml_de_3d", "cmoml_de_2d", "lodml_paper"),
    *("kcmoml_rbf", "kcmoml_poly2", "kodml_rbf", "kodml_poly2"),
}


def contender(method: str, suite: str, seed: int) -> Any:
    """Return a method, with the encoder that it needs for this suite."""
    model = METHODS[method](seed)
    if suite == "text":
        words = make_column_transformer(
            (TfidfVectorizer(min_df=2, sublinear_tf=True), "text")
        )
        if method == "ridge":
            return make_pipeline(words, model)
        return model.set_params(encoder=words)
    if suite == "raw" and method in ("random_forest", "logistic"):
        return make_pipeline(usual_encoder(), model)
    if suite == "raw" and method in ("ensemble", *LEARNERS):
        return make_pipeline(od.TableEncoder(), model)
    return model
