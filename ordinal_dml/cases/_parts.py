"""Fit the score and the metric: on all rows and, where rows are few, on folds."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._input.nested import embed_with
from .._input.training import TrainingSet
from .._stats.link import Link
from .._utils.memory import require_memory, times_affordable
from .._utils.messages import muted
from .._utils.threads import ThreadTeam, both, thread_count
from .._utils.typing import Array
from ..neighbors._cases import HeldOutNeighbors, cases_of
from ._constraints import Constraints
from ._metric import fit_metric
from ._rows import rescreened
from ._scores.joint import (
    JointScore,
    fit_curves,
    fit_score_model,
    fit_unscreened_kernel,
    recalibrated,
)

# With fewer rows for each feature, the metric and the choice of columns learn labels by
# heart, so only refits tell how new rows fare. With many rows, they cost too much.
_ROWS_PER_FEATURE, _MOST_REFITTED_ROWS = 10, 2000
# More folds come closer to leaving one row out, and each costs a fit.
_N_FOLDS = 5
_LISTED_NEIGHBORS = 100
# At its peak, a thread holds about this many copies of the rows that its part sees.
_WORKING_COPIES, _MOST_SEEN_ROWS = 12, 20_000


@dataclass(frozen=True)
class Parts:
    """Any score with its link, and the metric with the rows' points."""

    linked: tuple[JointScore, Link] | None
    learner: Any
    points: Array
    held_out: HeldOutNeighbors | None = None


@dataclass(frozen=True)
class Recipe:
    """What the parameters ask for, and how many columns were screened, if any."""

    guide: Any
    learner: Any
    allowed: Constraints
    n_voters: int
    n_jobs: int | None
    n_screened: int = 0

    def fit(
        self, training: TrainingSet, team: ThreadTeam, rng: np.random.Generator
    ) -> Parts:
        """Return the parts, with estimates that are truly held out."""
        parts = self._fit_once(training, team, rng)
        if not (folds := _folds_to_refit(training, rng)):
            return parts
        # A user's learner may have threads of its own, or draw on a global seed.
        pool = team if self.learner is None else ThreadTeam()
        jobs = zip(folds, rng.spawn(len(folds)), strict=True)
        found = pool.map(lambda job: self._refit(training, *job[0], job[1]), jobs)
        scores, distances, rows = zip(*found, strict=True)
        order = np.argsort(np.concatenate([test for _, test in folds]))
        width = min(each.shape[1] for each in rows)
        held_out = HeldOutNeighbors(
            *(
                np.vstack([each[:, :width] for each in lists])[order]
                for lists in (distances, rows)
            )
        )
        linked = parts.linked and recalibrated(
            parts.linked[0], np.concatenate(scores)[order], training
        )
        return replace(parts, linked=linked, held_out=held_out)

    def _fit_once(
        self, training: TrainingSet, team: ThreadTeam, rng: np.random.Generator
    ) -> Parts:
        guide, allowed, (metric_rng, curves_rng) = (
            self.guide,
            self.allowed,
            rng.spawn(2),
        )
        if self.n_screened:
            is_kept = rescreened(training, self.n_screened) | (allowed.signs != 0)
            allowed = replace(allowed, units=allowed.units * is_kept)
        additive, kernel = both(
            partial(fit_curves, training, allowed, team, curves_rng),
            partial(fit_unscreened_kernel, guide, training, allowed, team, rng),
        )
        score = partial(
            fit_score_model, guide, training, additive, kernel, allowed, team, rng
        )
        metric = partial(
            fit_metric,
            self.learner,
            training,
            additive,
            allowed.blocks,
            self.n_jobs,
            metric_rng,
        )
        is_ours = self.learner is None
        linked, learner = both(score, metric) if is_ours else (score(), metric())
        return Parts(linked, learner, embed_with(learner, training.names, training.X))

    def _refit(
        self, training: TrainingSet, train: Array, test: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Return the held-out rows' scores, and their distances to which cases."""
        weights = np.zeros(len(training))
        weights[train] = training.relative_weights[train]
        names = None if self.learner is None else training.names  # slow to check
        fold = replace(training, weights=weights, names=names)
        with muted():  # the whole fit has said what the data deserves
            parts = self._fit_once(fold, ThreadTeam(), rng)
        scores = (
            parts.linked[0].predict(training.X[test]) if parts.linked else test * 0.0
        )
        index = cases_of(fold).index_of(parts.points)
        return scores, *index.query(
            parts.points[test], max(self.n_voters, _LISTED_NEIGHBORS)
        )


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


def _folds_to_refit(
    training: TrainingSet, rng: np.random.Generator
) -> list[tuple[Array, Array]]:
    """Return folds that hold out every row; none if they are needless or too small."""
    n_rows, codes = len(training.weighted_rows), training.labels.codes
    if n_rows >= min(_ROWS_PER_FEATURE * training.X.shape[1], _MOST_REFITTED_ROWS):
        return []
    folds, groups = training.folds(_N_FOLDS, rng), training.groups
    for train, _ in folds:
        if not np.ptp(codes[train]) or not (groups is None or np.ptp(groups[train])):
            return []
    absent = np.delete(np.arange(len(training)), training.weighted_rows)
    return [(folds[0][0], np.r_[folds[0][1], absent]), *folds[1:]]
