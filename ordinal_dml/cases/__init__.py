"""Predict from a raw table by similar cases, whose votes a smooth score adapts."""

import math
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base.stored import fitting
from .._base.tabular import read_table
from .._base.voting import PENALTY, CaseBasedClassifier, NeighborsMixin
from .._data.handover import embed_with, fit_apart, linear_map_of
from .._data.training import TrainingSet
from .._guide.regressor import fit_regressor
from .._guide.smooth import fit_smooth_guide
from .._neighbors.cases import CaseBase
from .._neighbors.votes import Queries, Votes
from .._reasons.voters import Poll
from .._tables.table import Table
from .._utils.bar import progress_bar
from .._utils.blas import single_threaded_blas
from .._utils.foreign import fresh_copy, seed_nested, takes_kernel_matrix
from .._utils.linalg import seeded_generator
from .._utils.params import LEARNER, NONE, RUN_RULES, Rule, having, integer, one_of
from .._utils.threads import ThreadTeam
from .._utils.typing import Array, Data, Seed
from ..cmoml import CMOML
from ..explain import SampleExplanation
from . import _format_2
from ._attribution import Attribution
from ._guides import VoteGuide
from ._input import fit_input, is_foreign
from ._mix import CaseVote
from ._model import CaseModel
from ._novelty import Yardstick
from ._reasons import explain_cases


class OrdinalCaseClassifier(NeighborsMixin, CaseBasedClassifier):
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
    def fit(
        self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None
    ) -> Self:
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
        groups : array-like of shape (n_samples,), default=None
            The person, firm or other unit of each row. Whatever is held out is held out
            by whole groups. By default, copies of a row are a group, with a warning.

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
        self._table = self._read_table(X, reset=True)
        training = TrainingSet.checked(
            X,
            np.empty((len(self._table), 0)),
            None,
            y,
            self._declared_order(y),
            sample_weight,
        ).grouped(groups, [cells.values for cells in self._table.columns])
        with (
            progress_bar(self.verbose, 6, "step") as advance,
            ThreadTeam(self.n_jobs) as team,
        ):
            self._input, encoded = fit_input(
                self.encoder, self._table, training, self, rng
            )
            training = replace(training, X=encoded, names=self._names())
            self._store_training_set(training)
            self.class_scores_ = self._cases.class_scores
            advance()
            n_rows = len(training.present)
            wanted = min(2 * math.sqrt(n_rows), 100)
            self.n_neighbors_ = min(
                int(wanted if isinstance(self.n_neighbors, str) else self.n_neighbors),
                n_rows,
            )
            learner = (
                CMOML(n_jobs=self.n_jobs)
                if self.dml_algorithm is None
                else fresh_copy(self.dml_algorithm)
            )
            seed_nested(learner, int(rng.integers(2**31)), overwrite=False)
            fit_apart(learner, training, rng)
            self.dml_algorithm_, self._joining = learner, None
            self.embedding_ = embed_with(learner, training.names, self.X_)
            advance()
            self._guide, self._mix = VoteGuide(), CaseVote()
            if self.guide is not None:
                target = self.class_scores_[self.codes_]
                if isinstance(self.guide, str):
                    units = self._input.units(self.X_[training.present])
                    guide, left_out = fit_smooth_guide(
                        self.X_,
                        target,
                        training.relative_weights,
                        units,
                        team,
                        rng,
                        advance,
                    )
                else:
                    guide, left_out = fit_regressor(
                        self.guide, training, target, team, rng
                    )
                self._guide = _format_2.CorrectedGuide(
                    guide, left_out, target - left_out, 0.0
                )
                self._mix = _format_2.TiltedMix(is_tilted=True)
            advance()
        self._derive("_case_base")
        return self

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
        queries, base = self._queries(X), self._case_base
        with single_threaded_blas():
            blocks = (queries[rows] for rows in queries.blocks(base.k))
            scores = np.concatenate([self._guide.scores(each, base) for each in blocks])
        self._warn_if_order_matters()
        return scores

    def novelty(self, X: Data = None) -> Array:
        """Give the share of training rows that lie nearer to their cases than a sample.

        Values beyond the training range count too, and so do unseen levels and other
        cells that the model cannot read.

        Parameters
        ----------
        X : table of shape (n_queries, n_features), default=None
            The samples. By default the training rows, each among the other groups.

        Returns
        -------
        ndarray of shape (n_queries,)
            From 0 to 1, evenly spread for rows like the training rows. Near 1, nothing
            like the sample was seen.
        """
        queries = self._queries(X)
        return self._yardstick.measure(self._cells_of(X), queries)[0]

    @cached_property
    def feature_importances_(self) -> Array:
        """Each column's mean contribution, up or down, as a share of all columns'."""
        check_is_fitted(self)
        with single_threaded_blas():
            return self._attribution.importances()

    @property
    def encoder_(self) -> Any:
        """The fitted encoder, if there is one."""
        return self._input.encoder

    @property
    def ignored_columns_(self) -> list[Any]:
        """The columns that the table encoder found nothing in."""
        return getattr(self.encoder_, "ignored_columns_", [])

    @cached_property
    def _case_base(self) -> CaseBase:
        embed = partial(embed_with, self.dml_algorithm_, self._names())
        return CaseBase(self._cases, embed, self.embedding_, self.n_neighbors_)

    @cached_property
    def _model(self) -> CaseModel:
        return CaseModel(
            self._table, self._input, self._case_base, self._guide, self._mix
        )

    @cached_property
    def _attribution(self) -> Attribution:
        return Attribution(self._model)

    @cached_property
    def _yardstick(self) -> Yardstick:
        return Yardstick(self._model)

    def _names(self) -> Array | None:
        return self._input.names(super()._names())

    def _read_table(self, X: Data, reset: bool = False) -> Table:
        return read_table(self, X, reset=reset, allow_column=is_foreign(self.encoder))

    def _cells_of(self, X: Data) -> Table:
        return self._table if X is None else self._read_table(X)

    def _read_samples(self, X: Data) -> Array:
        return self._queries(X).X

    def _new_queries(self, X: Data, n_threads: int) -> Queries:
        encoded, unread = self._input.read(self._read_table(X), X)
        return Queries(encoded, None, unread, n_threads)

    def _votes(self, queries: Queries) -> Votes:
        votes = self._mix.votes(queries, self._case_base, self._guide)
        if queries.unread is None or not self._mix.doubts_unread_cells:
            return votes
        doubt = np.minimum(queries.unread @ self.feature_importances_, 1.0)
        return votes.doubted(doubt, self._cases.frequencies)

    def _n_votes(self) -> int:
        return self.n_neighbors_

    def _euclidean_rule(self) -> tuple[int, str]:
        return self.n_neighbors_, "kernel"

    def _explain(self, X: Data, poll: Poll) -> list[SampleExplanation]:
        L = linear_map_of(self.dml_algorithm_, self.X_, self.embedding_)
        cells = self._cells_of(X)
        return explain_cases(poll, cells, self._attribution, self._yardstick, L)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = self.encoder is not None
        return tags
