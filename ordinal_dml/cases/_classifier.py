"""The estimator, which holds the parts that the rest of this package builds."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils.validation import check_is_fitted

from .._input.features import feature_names, row_labels
from .._input.fitted_labels import rank_of
from .._input.frames import check_training_pairs, target_name
from .._input.nested import embed_with, linear_map_of, takes_kernel_matrix
from .._input.training import check_supervision
from .._storage.estimator import fitting
from .._utils.memory import require_room_for_fit
from .._utils.messages import progress_bar
from .._utils.params import (
    LEARNER,
    MAPPING,
    MATRIX,
    NONE,
    RUN_RULES,
    Rule,
    check_value,
    having,
    integer,
    one_of,
    real,
    seeded_generator,
)
from .._utils.threads import thread_team
from .._utils.typing import Array, Data, Seed
from ..encoding._encoders import ColumnEncoders
from ..encoding._table import Table, fitted_columns, read_table
from ..explain import Counterfactual, SampleExplanation
from ..neighbors._base import PENALTY, CaseBasedClassifier, NeighborsMixin
from ..neighbors._cases import CaseBase, Cases, cases_of
from ..neighbors._record import Decisions
from ..neighbors._votes import Queries, Votes
from ._attribution import Attribution
from ._constraints import column_signs, constraints_on, refuse_clashes
from ._counterfactuals import Search, wanted_classes
from ._effects import Bands, bands_of, effects_of
from ._input import encoded_as_new, fit_input, is_foreign, reads_tables, training_rows
from ._model import CaseModel, Mixture, ScoreModel
from ._novelty import NoveltyScorer
from ._parts import affordable_jobs, fit_mixture, fit_parts
from ._record import explain_cases
from ._trials import Freedom, Trials, options_for


class OrdinalCaseClassifier(NeighborsMixin, CaseBasedClassifier):
    """Ordinal classification of a raw table by similar training cases.

    A case is a training row. A score model, called the guide, estimates the effect of
    each column. The cases nearest to a sample are adjusted by that score for their
    differences from the sample, and then vote, with weights that fall with distance.
    The probabilities are a mixture of this vote and the guide's own prediction, and the
    predicted class is their median. :meth:`explain` shows this computation in the units
    of the table.

    Parameters
    ----------
    n_neighbors : int or "auto", default="auto"
        How many cases vote. "auto" picks 10, 20 or 50 by held-out error; without a
        guide it is twice the square root of the rows, up to 100.
    dml_algorithm : learner, default=None
        The metric learner, from this package or pydml, that selects the cases. A copy
        is fitted on the encoded rows. None combines :class:`CMOML` with a weighted
        Euclidean distance, so that the cases also resemble the sample column by column.
    encoder : transformer, "auto" or None, default="auto"
        Turns X into numbers. "auto" is :class:`TableEncoder`, and None takes X as it
        is. Sparse output of over 300 columns is reduced to a ridge score and 50
        singular vectors. With a text vectorizer, X may be a single column of texts.
    guide : regressor, "auto", "additive" or None, default="auto"
        The score model. "additive" is a sum of one curve for each column, which
        :meth:`effects` gives in full. "auto" adds a kernel model of the interactions
        between columns. Any regressor can be used instead: it learns to predict
        ``class_scores_``, and is fitted six times, to score the training rows out of
        fold. With None, the cases vote without adjustment.
    case_share : float in [0, 1] or "auto", default="auto"
        The cases' share of the probabilities. "auto" picks from 0.5 to 0.9 by held-out
        error; it is 1 without a guide, and 0 under a monotone constraint.
    monotonic_cst : dict or array-like of shape (n_features,), default=None
        1 for a column that may only raise every P(y > c), -1 for one that may only
        lower them, 0 for a free one. A dict names the columns. It holds for every row,
        and so for the median. The cases are then shown, but do not vote.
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
        The position of each class on the guide's scale, from 0 to 1: the share of
        training rows in lower classes, plus half the share of the class itself.
    case_share_ : float
        The cases' share in use.
    thresholds_ : ndarray of shape (n_classes - 1,) or None
        The cuts between the classes on the scale of ``predict_latent``; infinite if the
        score is uninformative, and None without a guide.
    encoder_ : transformer or None
        The fitted encoder.
    dml_algorithm_ : learner
        The metric that picks the cases, on the encoder's output.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's mean absolute contribution to the score, as a share of all.
    ignored_columns_ : list
        The columns that are empty, constant or identifiers. With more than 3,000
        columns of numbers, and more than ten for each row, only 600 of them are kept.
    n_neighbors_ : int
        The number of cases in use.

    Notes
    -----
    A kind of value that did not occur in training, such as a missing value in a
    complete column, moves the probabilities towards the class frequencies, in
    proportion to that column's importance. Without a guide, the class frequencies also
    get the vote of half a case.

    Examples
    --------
    >>> from ordinal_dml.datasets import make_clinic
    >>> X, y = make_clinic(600, random_state=0)
    >>> model = OrdinalCaseClassifier(random_state=0).fit(X[:500], y[:500])
    >>> model.score(X[500:], y[500:]) > 0.6
    True
    """

    _score_model: ScoreModel
    _mixture: Mixture
    # Only in a fold's copy: the encoders whose verdicts it keeps.
    _like: ColumnEncoders | None = None
    _rules: ClassVar[dict[str, Rule]] = {
        "n_neighbors": integer(1) | one_of("auto"),
        "dml_algorithm": LEARNER | NONE,
        "encoder": one_of("auto") | having("a transformer", "fit", "transform") | NONE,
        "guide": one_of("auto", "additive")
        | having("a regressor", "fit", "predict")
        | NONE,
        "case_share": real(0, 1, closed="both") | one_of("auto"),
        "monotonic_cst": MAPPING
        | Rule("a value for each column", MATRIX.allows)
        | NONE,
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
        case_share: float | str = "auto",
        monotonic_cst: Data = None,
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
        self.case_share = case_share
        self.monotonic_cst = monotonic_cst
        self.penalty = penalty
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.label_order = label_order

    @fitting
    def fit(
        self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None
    ) -> Self:
        """Fit the encoder, the score, the metric and the mix; keep the rows as cases.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            The training rows, from pandas, polars or Arrow, or as an array.
        y : array-like of shape (n_samples,)
            Their ordered labels.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row, in the vote and in every fitted loss. Only the
            ratios matter, and a row of weight 0 is ignored. A frequency table with its
            counts as weights gives the same model as the repeated rows.
        groups : array-like of shape (n_samples,), default=None
            The person, firm or other unit of each row. Rows of one group are always
            held out together. By default, copies and near-copies of a row form a group,
            and a warning says so.

        Returns
        -------
        self
            The fitted classifier.
        """
        if takes_kernel_matrix(self.dml_algorithm):
            raise ValueError(
                "This model needs features. For a precomputed kernel, use OrdinalKNN."
            )
        rng = seeded_generator(self.random_state)
        check_training_pairs(X, y, sample_weight=sample_weight, groups=groups)
        if not issparse(X):  # which gets its own advice
            require_room_for_fit(X)
        table = self._read_table(X, reset=True)
        signs = column_signs(self.monotonic_cst, table)
        refuse_clashes(signs, table, self.guide, self.encoder, self.case_share)
        known = check_supervision(y, self._declared_order(y), sample_weight, len(table))
        is_ours = reads_tables(self.encoder)
        plain = np.flatnonzero(signs).tolist() if is_ours else range(len(signs))
        rows = training_rows(X, table, known, groups, plain=plain, like=self._like)

        with progress_bar(self.verbose, 3, "step") as advance:
            source, encoded = fit_input(self.encoder, rows, rng)
            training = rows.known.with_columns(encoded, source.names(super()._names()))
            as_new = encoded_as_new(source, rows.table, encoded)
            cases = replace(cases_of(training), as_new=as_new)
            advance()
            allowed = constraints_on(signs, rows.table, source, training)
            n_voters = 0 if isinstance(self.n_neighbors, str) else self.n_neighbors
            share = 0.0 if signs.any() else self.case_share
            has_copies = groups is None and cases.groups is not None
            with thread_team(affordable_jobs(self.n_jobs, training)):
                linked, learner, held_out = fit_parts(
                    training,
                    allowed,
                    rng,
                    guide=self.guide,
                    learner=self.dml_algorithm,
                    n_voters=n_voters,
                    n_screened=rows.is_screened * len(signs),
                )
                advance()
                embed = partial(embed_with, learner, training.names)
                base = CaseBase(cases, embed, embed(training.X), 1, held_out=held_out)
                self._score_model, self._mixture, self.n_neighbors_ = fit_mixture(
                    base, linked, self.n_neighbors, share, has_copies
                )
            advance()

        self._table = rows.table.without_cells(
            rows.encoders.identifiers if is_ours else []
        )
        self._input, self._outcome = source, target_name(y)
        self.dml_algorithm_, self._embedding = learner, base.points
        self._as_new, self._held_out = as_new, held_out
        is_unbiased = self.dml_algorithm is None or held_out is not None
        self._left_out_flaw = None if is_unbiased else super()._flaw_of_left_out()
        self._positions, self._row_labels = training.positions, row_labels(X)
        self.X_ = replace(cases, positions=training.positions).own_queries().X
        self.y_ = known.labels.order[known.labels.codes]
        self.class_scores_ = cases.class_scores
        self._store_labels(known.labels)
        self._store_cases(cases)
        self._derive("_case_base")
        return self

    def _inherit(self, whole: "OrdinalCaseClassifier") -> None:
        """Read the rows of a fold as this fit on all rows read them."""
        self._like = whole._input.encoders

    def predict_latent(self, X: Data = None) -> Array:
        """Compute the guide's score; without a guide, the cases' mean class score.

        Parameters
        ----------
        X : table of shape (n_queries, n_features), default=None
            The samples. By default the training rows, each left out with its group.

        Returns
        -------
        ndarray of shape (n_queries,)
            On the scale of ``class_scores_``, which it can overshoot a little.
        """
        queries, base = self._queries(X), self._case_base
        with thread_team(self.n_jobs):
            blocks = (queries[rows] for rows in queries.blocks(base.k))
            scores = np.concatenate(
                [self._score_model.scores(each, base) for each in blocks]
            )
        self._warn_if_order_matters()
        return scores

    def novelty(self, X: Data = None) -> Array:
        """Give the share of training rows that lie nearer to their cases than a sample.

        Values beyond the training range count too, and so do unseen levels and other
        cells that the model cannot read.

        Parameters
        ----------
        X : table of shape (n_queries, n_features), default=None
            The samples. By default the training rows, each with its own group left out.

        Returns
        -------
        ndarray of shape (n_queries,)
            From 0 to 1, evenly spread for rows like the training rows. Near 1, nothing
            like the sample was seen.
        """
        queries = self._queries(X)
        with thread_team(self.n_jobs):
            return self._novelty_scorer.measure(self._cells_of(X), queries)[0]

    def effects(self) -> pd.DataFrame:
        """Give each column's effect on the score, at values in the table's own terms.

        It is the centred partial dependence. With ``guide="additive"`` it is the whole
        score: a row's is the mean score plus the effects of its cells.

        Returns
        -------
        DataFrame
            With ``column``, ``value``, ``effect``, and ``rows``: how many training rows
            lie nearest that value. Missing cells have a line with no ``value``. All
            values are cells of training rows. ``low`` and ``high`` are a 95% band for
            the effect at each value. ``log_odds`` is the effect on the log odds of a
            higher class. Those three are missing if the model has no linked score, as
            with ``guide=None``.

        Notes
        -----
        The band shows the noise of the training sample. It leaves out any error in the
        form of the model, and says nothing about causes.
        """
        check_is_fitted(self)
        return self._effects(range(self.n_features_in_))

    def _effects(self, columns: Iterable[int], shared: bool = False) -> pd.DataFrame:
        self._warn_if_order_matters()
        names = feature_names(self, self.n_features_in_)
        with thread_team(self.n_jobs):
            return effects_of(self._attribution, self._bands, names, columns, shared)

    def counterfactuals(
        self,
        X: Data,
        vary: Data,
        *,
        direction: str = "higher",
        to: Any = None,
        bounds: Data = None,
        max_changes: int = 3,
    ) -> list[Counterfactual | None]:
        """Find the fewest, and then the smallest, changes that alter each prediction.

        A change is measured in percentiles, and goes to a value that a training row
        has. In columns that depend on each other, the changed row must resemble real
        rows. The new prediction must also hold for slightly larger changes. The result
        describes the model, and says nothing about causes.

        Parameters
        ----------
        X : table of shape (n_queries, n_features)
            The samples.
        vary : list
            The columns that may change.
        direction : {"higher", "lower"}, default="higher"
            Which way the predicted class is to move.
        to : label, default=None
            A class to reach or pass, in place of ``direction``. A row that is already
            there needs no changes.
        bounds : dict, default=None
            For a column, a tuple ``(low, high)`` of which either may be None, or a list
            of its allowed levels.
        max_changes : int, default=3
            The most columns that change together.

        Returns
        -------
        list of ordinal_dml.explain.Counterfactual or None
            One for each row, confirmed by ``predict``. None means that the search found
            none, and not that none exists.
        """
        check_value("direction", direction, one_of("higher", "lower"))
        check_value("max_changes", max_changes, integer(1))
        check_is_fitted(self)
        rank = None if to is None else rank_of(to, self._label_scale, "to")
        table, options = self._read_table(X), options_for(self._model, vary, bounds)
        queries, names = self._queries(X), feature_names(self, self.n_features_in_)
        self._warn_if_order_matters()

        def predict(queries: Queries) -> tuple[Array, Array]:
            distribution = self._distribution_of(queries)
            return distribution, self._decide(distribution)

        freedom = Freedom(self._model, options, max_changes)
        with thread_team(self.n_jobs):
            return [
                Search(
                    Trials(freedom, table.take([i]), queries[i : i + 1]),
                    predict,
                    wanted_classes(self._label_ranks, now, direction, rank),
                ).run(names)
                for i, now in enumerate(predict(queries)[1])
            ]

    @cached_property
    def feature_importances_(self) -> Array:
        """Each column's mean contribution, up or down, as a share of all columns'."""
        check_is_fitted(self)
        with thread_team(self.n_jobs):
            return self._attribution.importances()

    @property
    def case_share_(self) -> float:
        """The cases' share of the probabilities."""
        return self._mixture.case_share

    @property
    def thresholds_(self) -> Array | None:
        """The cuts between the classes, on the scale of ``predict_latent``."""
        return self._mixture.thresholds

    @property
    def encoder_(self) -> Any:
        """The fitted encoder, if there is one."""
        return self._input.encoder

    @property
    def ignored_columns_(self) -> list[Any]:
        """The columns that the model does not use."""
        return getattr(self.encoder_, "ignored_columns_", [])

    @cached_property
    def _cases(self) -> Cases:
        return replace(self._stored_cases(), as_new=self._as_new)

    @cached_property
    def _case_base(self) -> CaseBase:
        embed = partial(embed_with, self.dml_algorithm_, self._names())
        new_points = None if self._as_new is None else embed(self._as_new)
        return CaseBase(
            self._cases,
            embed,
            self._embedding,
            self.n_neighbors_,
            new_points,
            self._held_out,
            # A user's encoder, or the score of its words, may know each case by heart.
            for_copies_only=new_points is not None and self._input.sources is None,
        )

    @cached_property
    def _model(self) -> CaseModel:
        return CaseModel(
            self._table, self._input, self._case_base, self._score_model, self._mixture
        )

    @cached_property
    def _attribution(self) -> Attribution:
        return Attribution(self._model)

    @cached_property
    def _bands(self) -> Bands | None:
        return bands_of(self._model)

    @cached_property
    def _novelty_scorer(self) -> NoveltyScorer:
        return NoveltyScorer(self._model)

    def _names(self) -> Array | None:
        return self._input.names(super()._names())

    def _read_table(self, X: Data, reset: bool = False) -> Table:
        return read_table(self, X, reset=reset, allow_column=is_foreign(self.encoder))

    def _cells_of(self, X: Data) -> Table:
        if X is None:
            return self._table.take(np.asarray(self._cases.own_queries().own_rows))
        return self._read_table(X)

    def _read_samples(self, X: Data) -> Array:
        return self._queries(X).X

    def _new_queries(self, X: Data) -> Queries:
        X = fitted_columns(self, X)
        encoded, unread = self._input.read(self._read_table(X), X)
        return Queries(encoded, None, unread)

    def _votes(self, queries: Queries) -> Votes:
        votes = self._mixture.votes(queries, self._case_base, self._score_model)
        if queries.unread is None:
            return votes
        doubt = np.minimum(queries.unread @ self.feature_importances_, 1.0)
        return votes.doubted(doubt, self._cases.frequencies)

    def _flaw_of_left_out(self) -> str | None:
        return self._left_out_flaw

    def _explain(self, X: Data, decisions: Decisions) -> list[SampleExplanation]:
        base, new = self._case_base, Queries(self.X_)
        L = linear_map_of(self.dml_algorithm_, base.cases.met_by(new), base.met_by(new))
        cells = self._cells_of(X)
        return explain_cases(
            decisions, cells, self._attribution, self._novelty_scorer, L
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = self.encoder is not None
        tags.input_tags.sparse = False
        return tags
