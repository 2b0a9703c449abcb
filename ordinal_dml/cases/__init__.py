"""Predict from a raw table by similar cases, whose votes a smooth score adapts."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from .._base.stored import fitting
from .._base.voting import PENALTY
from .._data.training import TrainingSet
from .._guide.adapt import tilted
from .._guide.local import N_LOCAL_CASES, correction_share, local_correction
from .._guide.regressor import fit_regressor, scores_of
from .._guide.smooth import fit_smooth_guide
from .._neighbors.votes import Queries, Votes, tally
from .._utils.bar import progress_bar
from .._utils.blas import single_threaded_blas
from .._utils.foreign import fresh_copy, seed_nested, takes_kernel_matrix
from .._utils.linalg import sample_rows, seeded_generator, stratified_rows
from .._utils.params import LEARNER, NONE, RUN_RULES, Rule, having, integer, one_of
from .._utils.ridge import class_quantiles
from .._utils.threads import ThreadTeam
from .._utils.typing import Array, Data, Seed
from ..cmoml import CMOML
from ..encoding import TableEncoder
from ._reasons import ReasoningClassifier

# More cases steady the vote on noisy labels, and lengthen its explanation.
_MOST_CASES = 100
# The class frequencies vote as this many cases. It keeps every probability above zero.
_BACKGROUND_CASES = 0.5
# CMOML searches no more rows than these; the rest would only cost it memory.
_LEARNER_ROWS = 20_000
_PROBED_ROWS = 3000


class OrdinalCaseClassifier(ReasoningClassifier):
    """Ordinal classification of a raw table by similar training cases.

    A learned distance picks a sample's cases. A smooth score, the *guide*, then shifts
    the vote among them, as an appraiser adjusts comparable houses for how this one
    differs. The prediction is the median of that vote, and :meth:`explain` shows it in
    the table's own terms.

    Parameters
    ----------
    n_neighbors : int or "auto", default="auto"
        How many cases vote. "auto" is twice the square root of the rows, up to 100.
    dml_algorithm : learner, default=None
        The metric learner, ours or pydml's, of which a copy is fitted on the encoded
        rows. None is :class:`CMOML`.
    encoder : transformer, "auto" or None, default="auto"
        Turns X into numbers. "auto" is :class:`TableEncoder`, and None takes X as it
        is. Sparse output of over 300 columns is reduced to a ridge score and 50
        singular vectors. With a text vectorizer, X may be a single column of texts.
    guide : regressor, "auto" or None, default="auto"
        Predicts ``class_scores_`` from the encoded rows. "auto" is kernel ridge
        regression, corrected by its errors on the nearest cases. Another regressor is
        fitted six times, to score the training rows out of fold. None is plain votes.
    penalty : {"l1", "balanced", "zero_one"} or array-like, default="l1"
        The cost of an error, as in :class:`OrdinalKNN`.
    n_jobs : int, default=None
        Number of threads; it does not change the result.
    random_state : int or RandomState, default=None
        Seed of the fit, and of nested estimators that have none of their own.
    verbose : bool, default=False
        Whether to show a progress bar.
    label_order : array-like, default=None
        The labels from lowest to highest; see :func:`to_ranks`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted; the columns of ``predict_proba``.
    label_order_ : ndarray of shape (n_classes,)
        The classes, lowest first.
    class_scores_ : ndarray of shape (n_classes,)
        Where each of those stands on the guide's scale: its mid-quantile among the
        training rows, from 0 to 1.
    encoder_, dml_algorithm_ : estimator or None
        The fitted encoder and learner.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's mean push on the score, as a share of all columns'.
    ignored_columns_ : list
        The columns that :class:`TableEncoder` found nothing in.
    n_neighbors_ : int
        The number of cases in use.

    Notes
    -----
    The guide has a real say: it multiplies the weights of each class's cases by one
    factor, so that their mean class score meets its own. Explanations show each case's
    weight before and after. The class frequencies get the vote of half a case.

    Examples
    --------
    >>> from ordinal_dml.datasets import make_clinic
    >>> X, y = make_clinic(600, random_state=0)
    >>> model = OrdinalCaseClassifier(random_state=0).fit(X[:500], y[:500])
    >>> model.score(X[500:], y[500:]) > 0.6
    True
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "n_neighbors": integer(1) | one_of("auto"),
        "dml_algorithm": LEARNER | NONE,
        "encoder": one_of("auto") | having("a transformer", "fit", "transform") | NONE,
        "guide": one_of("auto") | having("a regressor", "fit", "predict") | NONE,
        "penalty": PENALTY,
        **RUN_RULES,
    }

    def __init__(
        self,
        n_neighbors: int | str = "auto",
        dml_algorithm: Any = None,
        *,
        encoder: Any = "auto",
        guide: Any = "auto",
        penalty: Data = "l1",
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
        label_order: Data = None,
    ):
        self.n_neighbors = n_neighbors
        self.dml_algorithm = dml_algorithm
        self.encoder = encoder
        self.guide = guide
        self.penalty = penalty
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.label_order = label_order

    @fitting
    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit the encoder, the metric and the guide, and keep the rows as cases.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            The training rows, from pandas, polars or Arrow, or as an array.
        y : array-like of shape (n_samples,)
            Their ordered labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Multiplies a row's vote and its part in every fitted loss. Only the ratios
            matter, and a row of weight 0 is absent.

        Returns
        -------
        self
            The fitted classifier.
        """
        if takes_kernel_matrix(self.dml_algorithm):
            raise ValueError(
                "A precomputed kernel is no table of cases; use OrdinalKNN."
            )
        rng = seeded_generator(self.random_state)
        with progress_bar(self.verbose, 6, "step") as advance:
            training = self._read_raw_training_set(X, y, sample_weight, rng)
            self._costs()
            n_rows = len(training.present)
            wanted = min(2 * math.sqrt(n_rows), _MOST_CASES)
            self.n_neighbors_ = min(
                int(wanted if isinstance(self.n_neighbors, str) else self.n_neighbors),
                n_rows,
            )
            advance()
            self._fit_cases(training, rng)
            advance()
            self._fit_guide(training, rng, advance)
        return self

    def _fit_cases(self, training: TrainingSet, rng: np.random.Generator) -> None:
        if self.dml_algorithm is None:
            learner, present = CMOML(n_jobs=self.n_jobs), training.present
            if len(present) > _LEARNER_ROWS:
                codes = training.labels.codes[present]
                rows = present[
                    stratified_rows(codes, _LEARNER_ROWS / len(present), rng)
                ]
                training = training.part(rows, training.X[rows], training.names)
        else:
            learner = fresh_copy(self.dml_algorithm)
        seed_nested(learner, int(rng.integers(2**31)), overwrite=False)
        self._fit_metric(learner, training)

    def _fit_guide(
        self,
        training: TrainingSet,
        rng: np.random.Generator,
        advance: Callable[[], object],
    ) -> None:
        weights, present = training.relative_weights, training.present
        self.class_scores_ = class_quantiles(self.codes_, weights, len(self.classes_))
        target = self.class_scores_[self.codes_]
        self._guide, self._correction_share = None, 0.0
        if self.guide is None:
            return
        with ThreadTeam(self.n_jobs) as team:
            if isinstance(self.guide, str):
                units = self._column_units(present)
                self._guide, left_out = fit_smooth_guide(
                    self.X_, target, weights, units, team, rng, advance
                )
            else:
                self._guide, left_out = fit_regressor(
                    self.guide, self.X_, target, self._row_weights, team, rng
                )
        self._left_out, self._residuals = left_out, target - left_out
        if isinstance(self.guide, str):
            rows = present[sample_rows(len(present), _PROBED_ROWS, rng)]
            found = self._nearest(Queries(self.X_[rows], rows), N_LOCAL_CASES)
            corrections = local_correction(*found, self._residuals, self._row_weights)
            self._correction_share = correction_share(
                corrections,
                self._residuals[rows],
                target[rows],
                weights[rows],
                len(present),
            )
        advance()

    def predict_latent(self, X: Data = None) -> Array:
        """Compute the guide's score; without a guide, the cases' mean class score.

        Parameters
        ----------
        X : table of shape (n_queries, n_features), default=None
            The samples. By default the training rows, each left out of its own score.

        Returns
        -------
        ndarray of shape (n_queries,)
            On the scale of ``class_scores_``, which it can overshoot a little.
        """
        scores = self._latent(self._queries(X))
        self._warn_if_order_matters()
        return scores

    def _latent(self, queries: Queries) -> Array:
        scores = np.empty(len(queries.X))
        for rows in self._blocks(queries, self.n_neighbors_):
            if self._guide is None:
                votes = self._weighed(*self._nearest(queries[rows]), "kernel")
                scores[rows] = self._class_shares(votes) @ self.class_scores_
            else:
                scores[rows] = self._guide_scores(queries[rows])
        return scores

    def _guide_scores(
        self, queries: Queries, found: tuple[Array, Array] | None = None
    ) -> Array:
        """Return the guide's scores; ``found`` are the nearest cases, if at hand."""
        if queries.own_rows is not None:
            scores = self._left_out[queries.own_rows]
        else:
            with single_threaded_blas():
                scores = scores_of(self._guide, queries.X)
        if not self._correction_share:
            return scores
        found = found or self._nearest(queries, N_LOCAL_CASES)
        corrections = local_correction(*found, self._residuals, self._row_weights)
        return scores + self._correction_share * corrections

    def _class_shares(self, votes: Votes) -> Array:
        return tally(self.codes_[votes.rows], votes.weights, len(self.classes_))

    def _votes(self, queries: Queries) -> Votes:
        k = self.n_neighbors_
        distances, rows = self._nearest(queries, max(k, N_LOCAL_CASES))
        plain = self._weighed(distances[:, :k], rows[:, :k], "kernel")
        background = _BACKGROUND_CASES / (k + _BACKGROUND_CASES)
        weights = adapted = plain.weights * (1 - background)
        if self._guide is not None:
            shares = self._class_shares(plain)
            scores = self._guide_scores(queries, (distances, rows))
            factors = tilted(shares, self.class_scores_, scores) / np.where(
                shares > 0, shares, 1.0
            )
            adapted = weights * np.take_along_axis(
                factors, self.codes_[plain.rows], axis=1
            )
        return replace(
            plain,
            weights=adapted,
            plain_weights=weights,
            background=background * self._frequencies,
        )

    def _euclidean_rule(self) -> tuple[int, str]:
        return self.n_neighbors_, "kernel"

    @property
    def ignored_columns_(self) -> list[Any]:
        """The columns that the table encoder found nothing in."""
        return (
            self.encoder_.ignored_columns_
            if isinstance(self.encoder_, TableEncoder)
            else []
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = self.encoder is not None
        return tags
