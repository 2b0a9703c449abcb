"""Other libraries' models, as classifiers of ranks."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import _safe_indexing
from skordinal.classifiers import POM

import ordinal_dml as od
from ordinal_dml.metrics import get_scorer

NCA_ROWS = 3000
PATIENCE = 50


class Rounded(BaseEstimator):
    """A regressor on the ranks, whose output is rounded to one."""

    def __init__(self, regressor: Any):
        self.regressor = regressor

    def fit(self, X: Any, y: np.ndarray) -> Self:
        """Fit a copy of the regressor."""
        self.regressor_ = clone(self.regressor).fit(X, y)
        self.range_ = y.min(), y.max()
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the nearest rank."""
        return self.regressor_.predict(X).round().clip(*self.range_).astype(int)


class LinkedCatBoost(BaseEstimator):
    """CatBoost with the help that our classifier has: a link, and the median.

    Five models stop early, each on its own fold. The link is fitted to their scores out
    of fold, and a new row gets the mean of their scores.
    """

    def __init__(self, seed: int = 0):
        self.seed = seed

    def fit(self, X: Any, y: np.ndarray) -> Self:
        """Fit the five models and the link."""
        scores, self.models_ = np.empty((len(y), 1)), []
        folds = StratifiedKFold(5, shuffle=True, random_state=self.seed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            splits = list(folds.split(X, y))
        for train, test in splits:
            seen, held_out = _safe_indexing(X, train), _safe_indexing(X, test)
            model = CatBoost(self.seed).fit(seen, y[train], (held_out, y[test]))
            scores[test, 0] = model.predict(held_out)
            self.models_.append(model)
        self.link_ = OrdinalLogistic(alpha=0.1).fit(scores, y)
        self.classes_ = self.link_.classes_
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's probability."""
        return self.link_.predict_proba(self._scores(X))

    def predict(self, X: Any) -> np.ndarray:
        """Return the median class."""
        return self.link_.predict(self._scores(X))

    def _scores(self, X: Any) -> np.ndarray:
        return np.mean([model.predict(X) for model in self.models_], axis=0)[:, None]


class CatBoost(BaseEstimator):
    """CatBoost's regressor at its defaults, given text columns as categories."""

    def __init__(
        self, seed: int = 0, n_trees: int | None = None, monotonic_cst: Any = None
    ):
        self.seed = seed
        self.n_trees = n_trees
        self.monotonic_cst = monotonic_cst

    def fit(self, X: Any, y: np.ndarray, held_out: Any = None) -> Self:
        """Fit on one thread, and stop early if given rows and labels to judge by."""
        self.text_ = list(pd.DataFrame(X).select_dtypes(exclude="number"))
        stopping = {}
        if held_out is not None:
            judged = self._filled(held_out[0]), held_out[1]
            stopping = {"eval_set": judged, "early_stopping_rounds": PATIENCE}
        self.model_ = CatBoostRegressor(
            iterations=self.n_trees,
            monotone_constraints=self.monotonic_cst,
            random_seed=self.seed,
            thread_count=1,
            silent=True,
            allow_writing_files=False,
        ).fit(self._filled(X), y, cat_features=self.text_, **stopping)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the estimated rank."""
        return self.model_.predict(self._filled(X), thread_count=1)

    def _filled(self, X: Any) -> Any:
        if not self.text_:
            return X
        return X.assign(**{name: X[name].map(str) for name in self.text_})


class LightGBM(BaseEstimator):
    """LightGBM's regressor, given text columns as categories."""

    def __init__(self, seed: int = 0, n_trees: int = 100, monotonic_cst: Any = None):
        self.seed = seed
        self.n_trees = n_trees
        self.monotonic_cst = monotonic_cst

    def fit(self, X: Any, y: np.ndarray) -> Self:
        """Fit on one thread."""
        texts = pd.DataFrame(X).select_dtypes(exclude="number")
        self.levels_ = {name: texts[name].dropna().unique() for name in texts}
        self.model_ = LGBMRegressor(
            n_estimators=self.n_trees,
            monotone_constraints=self.monotonic_cst,
            random_state=self.seed,
            n_jobs=1,
            verbose=-1,
        ).fit(self._typed(X), y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the estimated rank."""
        return self.model_.predict(self._typed(X))

    def _typed(self, X: Any) -> pd.DataFrame:
        X = pd.DataFrame(X).copy()
        for name, levels in self.levels_.items():
            X[name] = pd.Categorical(X[name].where(X[name].isin(levels)), levels)
        return X


class Monotone(BaseEstimator):
    """A model held to the direction of the three numeric columns that tell most."""

    def __init__(self, model: Any, parameter: str = "monotonic_cst"):
        self.model = model
        self.parameter = parameter

    def fit(self, X: Any, y: np.ndarray) -> Self:
        """Choose the columns by their rank correlation among the training rows."""
        table = pd.DataFrame(X).reset_index(drop=True)
        numbers = table.select_dtypes("number")
        trends = numbers.loc[:, numbers.nunique() > 1].corrwith(
            pd.Series(y), method="spearman"
        )
        signs = np.sign(trends[trends.abs().nlargest(3).index])
        signs = signs.reindex(table.columns, fill_value=0).astype(int).tolist()
        self.model_ = clone(self.model).set_params(**{self.parameter: signs}).fit(X, y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the model's ranks."""
        return self.model_.predict(X)


class OrdinalLogistic(BaseEstimator):
    """skordinal's proportional odds model on standardised features, at its median."""

    def __init__(self, alpha: float = 1.0):
        self.alpha = alpha

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Fit with a Gaussian prior, by default that of scikit-learn's regression."""
        self.model_ = make_pipeline(StandardScaler(), POM(alpha=self.alpha)).fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return each class's probability."""
        return self.model_.predict_proba(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the median class."""
        below = self.predict_proba(X).cumsum(axis=1)
        return self.classes_[(below < 0.5).sum(axis=1)]


class AtMedian(BaseEstimator):
    """Another library's classifier, which is made to predict its median."""

    def __init__(self, classifier: Any):
        self.classifier = classifier

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Fit a copy on the codes 0, 1, ..."""
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.model_ = clone(self.classifier).fit(X, codes)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return each class's probability."""
        return self.model_.predict_proba(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the median class."""
        return self.classes_[(self.predict_proba(X).cumsum(axis=1) < 0.5).sum(axis=1)]


class TunedWidth(BaseEstimator):
    """Neighbours under a kernel learner, whose ``gamma`` is chosen on two folds."""

    def __init__(self, knn: Any):
        self.knn = knn

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Try three widths by the C-index, and refit."""
        grid = {"dml_algorithm__gamma": np.array([0.03, 0.2, 1]) / X.var(axis=0).sum()}
        folds = KFold(2, shuffle=True, random_state=0)
        search = GridSearchCV(self.knn, grid, scoring=get_scorer("c_index"), cv=folds)
        self.model_ = search.fit(X, y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the neighbours' median."""
        return self.model_.predict(X)


class SampledNCA(NeighborhoodComponentsAnalysis):
    """scikit-learn's NCA on at most 3,000 rows, since it holds N x N matrices."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Fit on a random sample of the rows."""
        rows = np.random.default_rng(0).permutation(len(X))[:NCA_ROWS]
        return super().fit(X[rows], y[rows])


class SampledPydml(TransformerMixin, BaseEstimator):
    """One of pydml's learners, by name, on few rows, since it loops in Python."""

    def __init__(self, name: str, n_rows: int, max_iter: int):
        self.name, self.n_rows, self.max_iter = name, n_rows, max_iter

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Fit on a random sample of the rows, without its smallest classes."""
        rows = np.random.default_rng(0).permutation(len(X))[: self.n_rows]
        rows = rows[np.bincount(y[rows])[y[rows]] > 3]  # LMNN needs three neighbours
        np.random.seed(0)  # noqa: NPY002, as pydml draws from the global generator
        learner = getattr(od.register(), self.name)(max_iter=self.max_iter)
        self.L_ = learner.fit(X[rows], y[rows]).transformer().real
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Apply the learned map."""
        return X @ self.L_.T


class RidgeAndIdentity(TransformerMixin, BaseEstimator):
    """A ridge regression's direction beside the standardised columns.

    The direction has a variance of 1, and the columns together a tenth of that.
    """

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Fit the ridge by leave-one-out error."""
        scaler = StandardScaler().fit(X)
        Z = scaler.transform(X)
        direction = RidgeCV(np.logspace(-2, 4, 13)).fit(Z, y).coef_
        direction /= (Z @ direction).std() or 1.0
        identity = np.eye(X.shape[1]) * np.sqrt(0.1 / X.shape[1])
        self.L_ = np.vstack([direction, identity]) / scaler.scale_
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Apply the map."""
        return X @ self.L_.T


def usual_encoder() -> Any:
    """Return what scikit-learn's users put first: imputing and one-hot codes."""
    levels = OneHotEncoder(
        handle_unknown="infrequent_if_exist", min_frequency=10, sparse_output=False
    )
    return make_column_transformer(
        (
            SimpleImputer(strategy="median", add_indicator=True),
            make_column_selector(dtype_include="number"),
        ),
        remainder=levels,
    )
