"""What the two threshold classifiers share: weights, decisions and probabilities."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._base.classifier import OrdinalClassifier
from .._base.learner import Learner
from .._data.features import warn_of_outliers
from .._data.training import TrainingSet
from .._data.weights import with_class_weights
from .._stats.linalg import require_square_matrices
from .._storage.estimator import fitting
from .._utils.blas import single_threaded_blas
from .._utils.params import MAPPING, NONE, NUM_DIMS, Rule, integer, one_of, real
from .._utils.typing import Array, Data
from .._utils.warn import warn_caller
from .link import fit_link
from .pilot import Pilot, linear_scores
from .solver.collapse import beats_chance, cuts_by_share, has_collapsed, softened
from .solver.linear import SMALLEST_GAP
from .solver.model import Model, Settings
from .solver.problem import Hinges
from .solver.scatter import Classes, Penalty, scatter_scale

# What C="auto" means where no pilot fit has measured the noise.
_PLAIN_C = 0.3


class ThresholdLearner(OrdinalClassifier, Learner):
    """Base of the learners that cut a latent score at ordered thresholds."""

    _coefficient_name: ClassVar[str]
    _rules: ClassVar[dict[str, Rule]] = {
        "C": real(0),
        "shrinkage": real(0, 1, closed="right"),
        "rho": real(0, closed="left") | NONE,
        "constraints": one_of("auto", "explicit", "implicit"),
        "num_dims": NUM_DIMS,
        "residual_weight": real(0, 1, closed="both"),
        "class_weight": one_of("balanced") | MAPPING | NONE,
        "tol": real(0),
        "max_iter": integer(1) | NONE,
    }

    @fitting
    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn the score, the thresholds and the map.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows, or with a precomputed kernel their kernel matrix.
        y : array-like of shape (n_samples,)
            Their ordered labels.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 equals a repeated row, and 0 drops the row. A class whose
            rows are all dropped keeps its column, and is never predicted.

        Returns
        -------
        self
            The fitted model.
        """
        training = self._read_training_set(X, y, sample_weight)
        rows, classes = self._sort_by_class(training)
        pilot = self._fit_map(rows, classes)
        settings = self._settings(rows, classes, pilot)
        model = informative = self._solve(rows, classes, settings)
        self._store_optimum(model, classes, settings)

        if has_collapsed(model.solution, classes):
            balanced, softer = classes.balanced(), softened(settings)
            informative = self._solve(rows, balanced, softer)
            scores = informative.solution.scores
            if self.rho is not None:
                warn_caller(
                    f"The paper's problem makes {type(self).__name__} predict one "
                    "class for nearly every row, as its hinge loss does on imbalanced "
                    "classes. The probabilities and the map come from a balanced fit. "
                    'Leave rho unset, or set class_weight="balanced".',
                    UserWarning,
                )
            elif self._has_signal(scores, classes, pilot):
                cuts = cuts_by_share(scores, classes)
                solution = replace(informative.solution, thresholds=cuts)
                self._store_optimum(
                    replace(informative, solution=solution), balanced, softer
                )
        scores = informative.solution.scores
        ridge = pilot.scores if pilot else None
        if ridge is None and self._scales_columns:
            ridge = linear_scores(self.X_, rows, classes)
        link = fit_link(*(ridge.held_out(scores) if ridge else (scores, classes)))
        self._link = replace(link, level=link.level + informative.shift)
        self._link_coef, self.L_ = informative.coefficients, informative.L
        return self

    def _fit_map(self, rows: Array, classes: Classes) -> Pilot | None:
        """Settle what the coefficients act on, where that is not just the features."""

    def _has_signal(self, scores: Array, classes: Classes, pilot: Pilot | None) -> bool:
        """Tell a score from noise, for which one class is the right answer."""
        if pilot is None:
            return beats_chance(scores, classes, self.n_features_in_)
        return beats_chance(*pilot.scores.held_out(scores), 1)

    def _solve(self, rows: Array, classes: Classes, settings: Settings) -> Model:
        raise NotImplementedError

    def _sort_by_class(self, training: TrainingSet) -> tuple[Array, Classes]:
        """Return the rows that have weight, by class, and note their classes."""
        labels, weights = training.labels, training.weights
        weights = np.ones(len(training.X)) if weights is None else weights
        weights = with_class_weights(labels, weights, self.class_weight)
        codes = labels.codes.astype(np.min_scalar_type(len(labels.order)))
        rows = np.argsort(codes, kind="stable")  # a radix sort, for narrow integers
        if not weights.all():
            rows = rows[weights[rows] > 0]
        sizes = np.bincount(codes[rows], minlength=len(labels.order))
        self._has_weight = sizes > 0
        return rows, Classes(sizes[self._has_weight], weights[rows])

    def _settings(self, rows: Array, classes: Classes, pilot: Pilot | None) -> Settings:
        C = self.C
        if C == "auto":
            C = _PLAIN_C if pilot is None else pilot.cost * self.shrinkage
        is_papers = self.constraints == "auto" and self.rho is not None
        return Settings(
            penalty=Penalty(
                C, self.shrinkage, self.rho, self._inlier_tau(rows, classes)
            ),
            explicit=is_papers or self.constraints == "explicit",
            tol=self.tol,
            max_iter=self.max_iter,
            residual_weight=self.residual_weight,
            n_dims=self._output_dims(),
        )

    def _inlier_tau(self, rows: Array, classes: Classes) -> float | None:
        """Warn of outliers in columns that stay as given; return tau without them."""
        kernel = getattr(self, "kernel", "linear")
        # The other kernels are bounded.
        if self._scales_columns or kernel not in ("linear", "poly", "polynomial"):
            return None
        X = self.X_[rows]
        clipped = warn_of_outliers(X, self._names(), type(self).__name__, rows)
        if clipped is X or kernel != "linear":
            return None
        require_square_matrices(X.shape[1], 10)
        return scatter_scale(clipped, classes)

    def _store_optimum(
        self, model: Model, classes: Classes, settings: Settings
    ) -> None:
        solution, C = model.solution, settings.penalty.C
        # A class without weight gets an empty interval.
        edges = np.r_[-np.inf, solution.thresholds + model.shift, np.inf]
        self.thresholds_ = edges[np.cumsum(self._has_weight)[:-1]]
        setattr(self, self._coefficient_name, model.coefficients)
        self.n_iter_ = solution.n_iter
        hinges = Hinges(classes.sizes, classes.weights, settings.explicit)
        self._metadata = {
            "initial_objective": C * hinges.total_cost(),
            "final_objective": solution.objective * C / model.cost,
            "duality_gap": solution.gap,
        }
        if solution.gap > max(self.tol, SMALLEST_GAP):
            warn_caller(
                f"{type(self).__name__} stopped after {solution.n_iter} iterations "
                f"at a relative duality gap of {solution.gap:.2g}, above the tolerance "
                f"tol={self.tol:g}. Raise max_iter, or lower C.",
                ConvergenceWarning,
            )

    def _scores(self, X: Data, coefficients: str) -> Array:
        """Score samples, or the training rows, by the coefficients of this name."""
        check_is_fitted(self)
        X = self.X_ if X is None else self._read_samples(X)
        with single_threaded_blas():
            return self._map.apply(X, getattr(self, coefficients)[np.newaxis])[:, 0]

    def predict_latent(self, X: Data = None) -> Array:
        """Compute the score that the thresholds cut into classes.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), default=None
            The samples; by default the training rows.

        Returns
        -------
        ndarray of shape (n_queries,)
            The score f, which rises with the rank.
        """
        scores = self._scores(X, self._coefficient_name)
        self._warn_if_order_matters()
        return scores

    def _codes(self, scores: Array) -> Array:
        return np.searchsorted(self.thresholds_, scores, side="right")

    def predict(self, X: Data = None) -> Array:
        """Predict the class between whose thresholds the score lies.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), default=None
            The samples; by default the training rows.

        Returns
        -------
        ndarray of shape (n_queries,)
            Labels, as they were given to ``fit``. A score exactly on a threshold
            goes to the higher class, and equal thresholds skip a class.
        """
        codes = self._codes(self._scores(X, self._coefficient_name))
        return self.label_order_[codes]

    def decision_function(self, X: Data) -> Array:
        """Measure how far inside each class's interval the score lies.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_queries, n_classes) or (n_queries,)
            Columns follow ``classes_``, and only the predicted one is positive. With
            two classes, the column of ``classes_[1]``.
        """
        scores = self._scores(X, self._coefficient_name)
        edges = np.concatenate([[-np.inf], self.thresholds_, [np.inf]])
        depths = np.minimum(scores[:, None] - edges[:-1], edges[1:] - scores[:, None])
        predicted = np.arange(len(scores)), self._codes(scores)
        depths[predicted] = np.maximum(depths[predicted], np.finfo(np.float64).tiny)
        # Finite, so that an ensemble can average it, and below every other class.
        depths[:, ~self._has_weight] = -1 - np.abs(depths[:, self._has_weight]).max(
            1, keepdims=True
        )
        depths = self._in_class_order(depths)
        return depths[:, 1] if depths.shape[1] == 2 else depths

    def _distribution(self, X: Data) -> Array:
        scores = self._scores(X, "_link_coef")
        distribution = np.zeros((len(scores), len(self.classes_)))
        distribution[:, self._has_weight] = self._link.distribution(scores)
        return distribution
