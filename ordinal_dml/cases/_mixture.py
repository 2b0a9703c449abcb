"""The mixture: from the cases' vote and the score to probabilities."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from .._stats.link import Link
from .._stats.sampling import subsample_rows
from .._storage.packing import stored_as
from .._utils.typing import Array
from .._voting.cases import CaseBase, Cases
from .._voting.votes import Queries, Votes
from ._scores.joint import JointScore, ScoreModel, VoteScore

# The class frequencies vote as this many cases. It keeps every probability above zero.
_BACKGROUND_CASES = 0.5
# More cases steady the vote on noisy labels, and lengthen its explanation.
_CANDIDATE_SIZES = (5, 10, 20, 40, 100)
# Each component keeps a real say.
_SHARE_RANGE = (0.2, 0.8)
# The metric has seen the labels by which the share is chosen, which flatters the cases.
# So with this many rows a feature, they can earn only half the range.
_HALFWAY_ROWS_PER_FEATURE = 12
# Unlike ours, a user's learner sees all features however few the rows, and can learn a
# row's very nearest by heart. More cases dilute those, and blur sharp boundaries.
_FEWEST_IF_FLATTERED = 20
_JUDGED_ROWS = 3000
# Fewer cases are nearer and found sooner, so they win within this share of the error.
_SIZE_TOLERANCE = 0.002


class Mixture(Protocol):
    """The one interface before every way of mixing."""

    @property
    def case_share(self) -> float:
        """The share that is not the score's."""

    @property
    def thresholds(self) -> Array | None:
        """The scores at which the median passes from one class to the next."""

    @property
    def doubts_unread_cells(self) -> bool:
        """Whether such cells move the probabilities towards the class frequencies."""

    def votes(self, queries: Queries, base: CaseBase, score_model: ScoreModel) -> Votes:
        """Return the cases' weights, and as their background all else that counts."""

    def score_vote(self, scores: Array) -> Array | None:
        """Return the probabilities that the score alone gives, if it has a vote."""


@stored_as("case vote")
@dataclass(frozen=True)
class CaseVote:
    """The cases alone, without any score."""

    case_share = 1.0
    thresholds = None
    doubts_unread_cells = True

    def votes(self, queries: Queries, base: CaseBase, score_model: ScoreModel) -> Votes:
        votes, share = (
            base.votes(queries),
            _BACKGROUND_CASES / (base.k + _BACKGROUND_CASES),
        )
        weights, background = (
            votes.weights * (1 - share),
            share * base.cases.frequencies,
        )
        return replace(votes, weights=weights, background=background)

    def score_vote(self, scores: Array) -> None:
        return None


@stored_as("linked mix")
@dataclass(frozen=True)
class LinkedMixture:
    """``case_share`` of the cases' plain vote, and the rest from the score's link."""

    case_share: float
    link: Link
    doubts_unread_cells = True

    @property
    def thresholds(self) -> Array:
        return self.link.thresholds

    def votes(self, queries: Queries, base: CaseBase, score_model: ScoreModel) -> Votes:
        votes = base.votes(queries)
        weights = self.case_share * votes.weights
        rest = (1 - self.case_share) * self.score_vote(
            score_model.scores(queries, base)
        )
        return replace(votes, weights=weights, background=rest)

    def score_vote(self, scores: Array) -> Array:
        return self.link.distribution(scores)


def fit_mixture(
    cases: Cases,
    points: Array,
    linked: tuple[JointScore, Link] | None,
    *,
    size: int | str,
    share: float | str,
    is_own_metric: bool,
    n_threads: int,
) -> tuple[ScoreModel, Mixture, int]:
    """Return the score model, the mixture and the number of voters."""
    n_rows = len(cases.weighted_rows)
    fixed = None if isinstance(size, str) else min(int(size), n_rows)
    if linked is None:  # no score steadies the vote, so it needs many cases
        many = int(min(2 * math.sqrt(n_rows), max(_CANDIDATE_SIZES), n_rows))
        return VoteScore(), CaseVote(), fixed or many
    score_model, link = linked
    n_neighbors, mixture = _choose_mixture(
        cases,
        points,
        score_model.left_out,
        link,
        size=fixed,
        share=None if isinstance(share, str) else float(share),
        is_own_metric=is_own_metric,
        n_threads=n_threads,
    )
    return score_model, mixture, n_neighbors


def _choose_mixture(
    cases: Cases,
    points: Array,
    left_out: Array,
    link: Link,
    *,
    size: int | None,
    share: float | None,
    is_own_metric: bool,
    n_threads: int,
) -> tuple[int, LinkedMixture]:
    """Settle whichever of the vote's size and share is None.

    The measure is the ranked probability score of rows that are held out.
    """
    if size is None or share is None:
        rows = cases.weighted_rows[
            subsample_rows(len(cases.weighted_rows), _JUDGED_ROWS)
        ]
        distances, found = cases.index_of(points).query_others(
            rows, size or max(_CANDIDATE_SIZES), n_threads
        )
        truth = cases.codes[rows, np.newaxis] <= np.arange(len(cases.classes))
        weights = cases.weights_of(rows)
        of_score = link.distribution(left_out[rows]).cumsum(axis=1)

        plenty = len(cases.weighted_rows) / (
            len(cases.weighted_rows) + _HALFWAY_ROWS_PER_FEATURE * cases.X.shape[1]
        )
        highest = np.interp(plenty, [0, 1], _SHARE_RANGE)

        def judged(k: int) -> tuple[float, int, float]:
            of_cases = cases.tally(
                cases.weighed(distances[:, :k], found[:, :k])
            ).cumsum(axis=1)
            errors, pulls = of_score - truth, of_cases - of_score
            best = (
                -weights
                @ (errors * pulls).sum(axis=1)
                / (weights @ (pulls**2).sum(axis=1) or 1.0)
            )
            chosen = (
                round(float(np.clip(best, _SHARE_RANGE[0], highest)), 2)
                if share is None
                else share
            )
            # Cases without a vote are still shown, as many as would vote best alone.
            error = weights @ ((errors + (chosen or 1.0) * pulls) ** 2).sum(axis=1)
            return round(error / weights.sum(), 12), k, chosen

        fewest = 0 if is_own_metric or plenty > 2 / 3 else _FEWEST_IF_FLATTERED
        candidates = (max(k, fewest) for k in _CANDIDATE_SIZES)
        sizes = [size] if size else {min(k, found.shape[1]) for k in candidates}
        trials = sorted(map(judged, sizes), key=lambda trial: trial[1])
        least = min(trials)[0]
        _, size, share = next(
            t for t in trials if t[0] <= least * (1 + _SIZE_TOLERANCE)
        )
    return size, LinkedMixture(share, link)
