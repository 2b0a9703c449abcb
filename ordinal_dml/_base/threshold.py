"""What the two threshold classifiers share: weights, decisions and probabilities."""

from typing import ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._data.labels import Labels
from .._data.training import TrainingSet
from .._data.weights import with_class_weights
from .._svor.linear import MAX_ITER, SMALLEST_GAP, solve_linear
from .._svor.link import Link, fit_link
from .._svor.problem import Hinges, Solution
from .._svor.scatter import Classes, Penalty, learned_map, whiten
from .._utils.blas import single_threaded_blas
from .._utils.params import MAPPING, NONE, NUM_DIMS, Rule, integer, one_of, real
from .._utils.typing import Array, Data
from .._utils.warn import warn_caller
from .classifier import OrdinalClassifierMixin
from .learner import Learner


class ThresholdLearner(OrdinalClassifierMixin, Learner):
    """Base of the learners that cut a latent score at ordered thresholds."""

    _rules: ClassVar[dict[str, Rule]] = {
        "C": real(0),
        "shrinkage": real(0, 1, closed="right"),
        "rho": real(0, closed="left") | NONE,
        "constraints": one_of("explicit", "implicit"),
        "num_dims": NUM_DIMS,
        "residual_weight": real(0, 1, closed="both"),
        "class_weight": one_of("balanced") | MAPPING | NONE,
        "tol": real(0),
        "max_iter": integer(1) | NONE,
    }

    def _latent(self, X: Array) -> Array:
        raise NotImplementedError

    def _sort_by_class(self, training: TrainingSet) -> tuple[Array, Classes]:
        """Return the rows that have weight, by class; a class with none is dropped."""
        labels = training.labels
        weights = (
            np.ones(len(training.X)) if training.weights is None else training.weights
        )
        weights = with_class_weights(labels, weights, self.class_weight)
        codes = labels.codes.astype(np.min_scalar_type(len(labels.order)))
        rows = np.argsort(codes, kind="stable")  # a radix sort, for narrow integers
        if not weights.all():
            rows = rows[weights[rows] > 0]
        sizes = np.bincount(codes[rows], minlength=len(labels.order))
        present = sizes > 0
        self._store_labels(
            Labels(
                labels.scale,
                labels.order[present],
                labels.order_ranks[present],
                codes[:0],
            )
        )
        return rows, Classes(sizes[present], weights[rows])

    def _penalty(self) -> Penalty:
        return Penalty(self.C, self.shrinkage, self.rho)

    def _fit_features(
        self, F: Array, classes: Classes, n_dims: int
    ) -> tuple[Array, Array]:
        """Fit the linear model, overwriting F; return its weights and its map."""
        whitened = whiten(F, classes, self._penalty())
        hinges = Hinges(
            classes.sizes,
            whitened.cost * classes.weights,
            self.constraints == "explicit",
        )
        solution = solve_linear(whitened.Z, hinges, self.tol, self.max_iter or MAX_ITER)
        weights = whitened.root @ solution.coefficients
        self._store_solution(
            solution, classes, whitened.cost, whitened.centre @ weights
        )
        return weights, learned_map(
            whitened, solution.coefficients, self.residual_weight, n_dims
        )

    def _store_solution(
        self, solution: Solution, classes: Classes, cost: float, shift: float
    ) -> None:
        """Store a solution whose scores are the model's minus ``shift``."""
        link = fit_link(solution.scores, classes)
        self.thresholds_ = solution.thresholds + shift
        self.link_centre_ = link.centre + float(shift)
        self.link_slope_, self.link_cutpoints_ = link.slope, link.cutpoints
        self.n_iter_ = solution.n_iter
        hinges = Hinges(classes.sizes, classes.weights, self.constraints == "explicit")
        self.metadata_ = {
            "initial_objective": self.C * hinges.total_cost(),
            "final_objective": solution.objective * self.C / cost,
            "duality_gap": solution.gap,
        }
        if solution.gap > max(self.tol, SMALLEST_GAP):
            warn_caller(
                f"{type(self).__name__} stopped after {solution.n_iter} iterations "
                f"at a relative duality gap of {solution.gap:.2g}, above the tolerance "
                f"tol={self.tol:g}. Raise max_iter, or lower C.",
                ConvergenceWarning,
            )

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
        check_is_fitted(self)
        with single_threaded_blas():
            return self._latent(self.X_ if X is None else self._read_samples(X))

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
        codes = self._codes(self.predict_latent(X))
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
        scores = self.predict_latent(X)
        edges = np.concatenate([[-np.inf], self.thresholds_, [np.inf]])
        depths = np.minimum(scores[:, None] - edges[:-1], edges[1:] - scores[:, None])
        predicted = np.arange(len(scores)), self._codes(scores)
        depths[predicted] = np.maximum(depths[predicted], np.finfo(np.float64).tiny)
        depths = self._in_class_order(depths)
        return depths[:, 1] if depths.shape[1] == 2 else depths

    def _distribution(self, X: Data) -> Array:
        scores = self.predict_latent(X)
        return Link(
            self.link_centre_, self.link_slope_, self.link_cutpoints_
        ).distribution(scores)
