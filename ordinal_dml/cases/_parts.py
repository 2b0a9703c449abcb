"""Fit the score, the metric and the mixture; where rows are few, also on folds."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._input.nested import embed_with
from .._input.training import TrainingSet
from .._stats.link import Link
from .._stats.sampling import subsample_rows
from .._utils.blocks import row_blocks
from .._utils.memory import require_memory, times_affordable
from .._utils.threads import both, spread, thread_count
from .._utils.typing import Array
from ..neighbors._cases import CaseBase, HeldOutNeighbors, refit_on_folds
from ..neighbors._votes import COPIES_SHARE, JUDGED_ROWS, Queries, ScoredCases, Votes
from ._constraints import Constraints
from ._input import rescreened
from ._metric import as_learner, fit_learner, fit_map
from ._model import CaseVote, JointScore, LinkedMixture, Mixture, ScoreModel, VoteScore
from ._scores.additive import fit_additive
from ._scores.joint import fit_score_model, recalibrated

_LISTED_NEIGHBORS = 100
# At its peak, a thread holds about this many copies of the rows that its part sees.
_WORKING_COPIES, _MOST_SEEN_ROWS = 12, 20_000
# More cases steady the vote on noisy labels, and lengthen its explanation.
_CANDIDATE_SIZES = (10, 20, 50)
_MOST_UNGUIDED = 100
# The cases decide, and the score keeps every class possible.
_SHARE_RANGE = (0.5, 0.9)
_SCORED_ROWS = 2000


def fit_parts(
    training: TrainingSet,
    allowed: Constraints,
    rng: np.random.Generator,
    *,
    guide: Any,
    learner: Any,
    n_voters: int,
    n_screened: int,
) -> tuple[tuple[JointScore, Link] | None, Any, HeldOutNeighbors | None]:
    """Return any score with its link, the metric, and any neighbours from refits.

    ``n_screened`` is the number of columns from which these were screened, or 0.
    """

    def fit_once(
        training: TrainingSet, rng: np.random.Generator
    ) -> tuple[tuple[JointScore, Link] | None, Any]:
        own, (metric_rng, curves_rng) = allowed, rng.spawn(2)
        if n_screened:
            is_kept = rescreened(training, n_screened) | (own.signs != 0)
            own = replace(own, units=own.units * is_kept)
        additive = fit_additive(training, own.blocks, own.units, own.signs, curves_rng)
        score = partial(fit_score_model, guide, training, additive, own, rng)
        if learner is not None:
            return score(), fit_learner(learner, training, metric_rng)
        return both(score, partial(fit_map, training, additive, own.blocks, metric_rng))

    def fit_fold(
        fold: TrainingSet, rng: np.random.Generator
    ) -> tuple[Array, Array | None]:
        linked, metric = fit_once(fold, rng)
        is_map = learner is None
        points = fold.X @ metric.T if is_map else embed_with(metric, fold.names, fold.X)
        return points, linked[0].predict(fold.X) if linked else None

    linked, metric = fit_once(training, rng)
    if learner is None:
        metric = as_learner(metric, training, rng)
    # A user's learner may have threads of its own, or draw on a global seed.
    map_folds = spread if learner is None else map
    n_listed = max(n_voters, _LISTED_NEIGHBORS)
    held_out, scores = refit_on_folds(training, fit_fold, n_listed, rng, map_folds)
    if linked and scores is not None:
        linked = recalibrated(linked[0], scores, training)
    return linked, metric, held_out


def affordable_jobs(n_jobs: int | None, training: TrainingSet) -> int | None:
    """Lower ``n_jobs`` to the threads that memory holds; refuse if one is too many."""
    n_rows, width = training.X.shape
    each = float(_WORKING_COPIES * min(n_rows, _MOST_SEEN_ROWS) * width)
    require_memory(
        each,
        f"A fit on {n_rows:,} rows of {width:,} numbers",
        "Set encoder to one that gives fewer, such as PCA(100).",
    )
    most = times_affordable(each, n_threads := thread_count(n_jobs))
    return n_jobs if most == n_threads else max(most, 1)


def fit_mixture(
    base: CaseBase,
    linked: tuple[JointScore, Link] | None,
    size: int | str,
    share: float | str,
    has_copies: bool,
) -> tuple[ScoreModel, Mixture, int]:
    """Return the score model, the mixture and the number of voters."""
    cases, n_rows = base.cases, len(base.cases.weighted_rows)
    sizes = _CANDIDATE_SIZES if isinstance(size, str) else (min(int(size), n_rows),)
    if linked is None:  # no score steadies the vote, so it needs many cases
        many = int(min(2 * math.sqrt(n_rows), _MOST_UNGUIDED, n_rows))
        return VoteScore(), CaseVote(), many if isinstance(size, str) else sizes[0]
    score_model, link = linked
    X = cases.X if cases.as_new is None else cases.as_new
    blocks = row_blocks(len(X), _SCORED_ROWS)
    case_scores = np.concatenate(
        spread(lambda rows: score_model.predict(X[rows]), blocks)
    )
    mixture = LinkedMixture(1.0, link, ScoredCases(link, cases.codes, case_scores))
    rows = cases.weighted_rows[subsample_rows(n_rows, JUDGED_ROWS)]
    queries, scores = Queries(cases.X[rows], rows), score_model.left_out[rows]
    distances, neighbors = found = replace(base, k=max(sizes)).nearest(queries)
    adjustment = mixture.adjustment(queries, scores)
    of_score = link.distribution(scores)
    errors = (np.eye(len(cases.classes))[cases.codes[rows]] - of_score).cumsum(axis=1)
    allowed = _SHARE_RANGE if isinstance(share, str) else (float(share),) * 2

    def mixed(votes: Votes) -> tuple[Array, float]:
        """Give the cases the share of least ranked probability score."""
        pulls = cases.tally(replace(votes, adjustment=adjustment)) - of_score
        moves, weights = pulls.cumsum(axis=1), cases.weights_of(rows)
        gain, length = (
            weights @ (each * moves).sum(axis=1) for each in (errors, moves)
        )
        best = float(np.clip(round(gain / (length or 1.0), 2), *allowed))
        # Cases without a vote are still shown, as many as would vote best alone.
        return of_score + (best or 1.0) * pulls, best

    k, _ = cases.best_size(rows, found, sizes, distribution_of=lambda v: mixed(v)[0])
    share = mixed(cases.weighed(distances[:, :k], neighbors[:, :k]))[1]
    mixture = replace(mixture, case_share=share, copies_share=COPIES_SHARE * has_copies)
    return score_model, mixture, k if len(sizes) > 1 else sizes[0]
