"""
Minimum Class Variance Support Vector Ordinal Regression (MCVSVOR)

"""

import warnings

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y

from .dml_algorithm import DML_Algorithm
from .ordered_labels import rank_labels
from .svor import (
    SMALLEST_GAP,
    Classes,
    Penalty,
    Settings,
    beats_chance,
    cuts_by_share,
    fit_linear,
    fit_standardised,
    has_collapsed,
    softened,
)


class MCVSVOR(ClassifierMixin, DML_Algorithm, auto_wrap_output_keys=None):
    """
    Minimum Class Variance Support Vector Ordinal Regression (MCVSVOR).

    A classifier and DML algorithm for ordered labels. It learns a score and ordered
    thresholds, whose margins are wide compared with the scatter within the classes.
    The learned distance follows that score, and damps the other directions.
    The features are standardized inside, so their units do not matter.

    Parameters
    ----------
    C : float, default=0.3

        The cost of a sample inside a margin.

    shrinkage : float, default=0.5

        How far the scatter is moved towards a multiple of the identity, in (0, 1].

    rho : float, default=None

        If given, the paper's problem is solved, on the features as they are. `rho`
        replaces `shrinkage`, and `C` is on the paper's scale, about N times larger.

    constraints : string, default="auto"

        With "explicit", a threshold answers to the two classes beside it. With
        "implicit", it answers to all classes. "auto" is explicit only with `rho`.

    num_dims : int, default=None

        Dimension desired for the transformed data. If None, that of the data.

    residual_weight : float, default=0.2

        The weight of the directions other than the score in the learned distance.

    tol : float, default=1e-8

        The relative duality gap at which the solver stops.

    max_iter : int, default=None

        Maximum number of iterations. If None, the solver's own limit.

    References
    ----------
        J. Hu, X. Wang and Z. Huang. "A Novel Ordinal Regression Method with Minimum
        Class Variance Support Vector Machine".
    """

    def __init__(
        self,
        C=0.3,
        *,
        shrinkage=0.5,
        rho=None,
        constraints="auto",
        num_dims=None,
        residual_weight=0.2,
        tol=1e-8,
        max_iter=None,
    ):
        self.num_dims = num_dims
        self.C = C
        self.shrinkage = shrinkage
        self.rho = rho
        self.constraints = constraints
        self.residual_weight = residual_weight
        self.tol = tol
        self.max_iter = max_iter

    def metadata(self):
        """
        Obtains algorithm metadata.

        Returns
        -------
        meta : A dictionary with the following metadata:
            - 'num_dims' : Dimension of the transformed data.

            - 'num_iters' : Number of iterations that the solver took.

            - 'final_objective' : Value of the objective function at the solution.

            - 'duality_gap' : A bound on that value's relative excess over the optimum.
        """
        check_is_fitted(self)
        return self.metadata_

    def transformer(self):
        """
        Obtains the learned projection.

        Returns
        -------
        L : (d' x d) matrix, whose first row is the direction of the score.
        """
        check_is_fitted(self)
        return self.L_

    def fit(self, X, y):
        """
        Fit the model from the data in X and the labels in y.

        Parameters
        ----------
        X : array-like, shape (N x d)
            Training vector, with N samples and d features.

        y : array-like, shape (N)
            Labels vector: numbers, or an ordered Categorical.

        Returns
        -------
        self : object
            Returns the instance itself.
        """
        rows, classes = self._sort_by_class(X, y)
        fit = fit_standardised if self.rho is None else fit_linear
        settings = self._settings(self.X_.shape[1])
        self.coef_, self.L_ = self._solve(
            lambda *problem: fit(self.X_[rows], *problem), classes, settings
        )
        return self

    def predict(self, X):
        """
        Predicts the labels for the given data.

        Parameters
        ----------
        X : array-like, shape (N x d)
            The data to classify.

        Returns
        -------
        y : array, shape (N)
            The classes between whose thresholds the scores lie.
        """
        scores = self._scores(self._check(X))
        return self.label_order_[np.searchsorted(self.thresholds_, scores, "right")]

    def decision_function(self, X):
        """
        Measures how far inside each class's interval the score lies.

        Returns
        -------
        depths : array, shape (N x c), whose columns follow `classes_`. With two
            classes, only the second column.
        """
        scores = self._scores(self._check(X))[:, np.newaxis]
        edges = np.r_[-np.inf, self.thresholds_, np.inf]
        depths = np.minimum(scores - edges[:-1], edges[1:] - scores)
        depths = depths[:, np.argsort(self.label_order_)]
        return depths[:, 1] if len(self.classes_) == 2 else depths

    def transform(self, X=None):
        """Applies the learned map to X or, by default, to the training data."""
        check_is_fitted(self)
        return super().transform(None if X is None else self._check(X))

    def __sklearn_tags__(self):
        # DML_Algorithm lists BaseEstimator first, which hides a transformer's tags.
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags()
        return tags

    def _check(self, X):
        check_is_fitted(self)
        names = list(getattr(X, "columns", []))
        if names and self._columns and names != self._columns:
            raise ValueError(f"X must have the columns {self._columns}, in that order.")
        X = check_array(X)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return X

    def _scores(self, X):
        return X.dot(self.coef_)

    def _sort_by_class(self, X, y):
        self.X_, _ = check_X_y(X, y, dtype=float)
        self._columns = list(getattr(X, "columns", []))
        self.n_features_in_ = self.X_.shape[1]
        labels, ranks = rank_labels(y)
        if labels.dtype.kind == "f" and (2 * labels % 1).any():
            raise ValueError("y is continuous. Cut it into classes with pandas.qcut.")
        if len(labels) < 2:
            raise ValueError("At least two classes are needed; y has one class.")
        self.label_order_, self.classes_, self.y_ = (
            labels,
            np.sort(labels),
            labels[ranks],
        )
        classes = Classes(np.bincount(ranks), np.ones(len(ranks)))
        return np.argsort(ranks, kind="stable"), classes

    def _settings(self, max_dims):
        if self.constraints not in ("auto", "explicit", "implicit"):
            raise ValueError("constraints must be 'auto', 'explicit' or 'implicit'.")
        if self.C <= 0 or not 0 < self.shrinkage <= 1 or (self.rho or 0) < 0:
            raise ValueError("C > 0, 0 < shrinkage <= 1 and rho >= 0 must hold.")
        is_papers = self.constraints == "auto" and self.rho is not None
        return Settings(
            penalty=Penalty(self.C, self.shrinkage, self.rho),
            explicit=is_papers or self.constraints == "explicit",
            tol=self.tol,
            max_iter=self.max_iter,
            residual_weight=self.residual_weight,
            n_dims=min(self.num_dims or self.X_.shape[1], max_dims),
        )

    def _solve(self, fit, classes, settings):
        model = fit(classes, settings)
        thresholds, L = model.solution.thresholds, model.L
        if self.rho is None and has_collapsed(model.solution, classes):
            balanced = fit(classes.balanced(), softened(settings))
            L = balanced.L  # a constant score has no direction to give
            if beats_chance(balanced.solution.scores, classes, self.X_.shape[1]):
                model, settings = balanced, softened(settings)
                thresholds = cuts_by_share(model.solution.scores, classes)
        solution, self.thresholds_ = model.solution, thresholds + model.shift
        self.n_iter_ = solution.n_iter
        self.metadata_ = {
            "num_dims": len(model.L),
            "num_iters": solution.n_iter,
            "final_objective": solution.objective * settings.penalty.C / model.cost,
            "duality_gap": solution.gap,
        }
        if solution.gap > max(self.tol, SMALLEST_GAP):
            warnings.warn(
                f"The solver stopped at a duality gap of {solution.gap:.2g}, above "
                f"tol={self.tol:g}. Raise max_iter, or lower C.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return model.coefficients, L
