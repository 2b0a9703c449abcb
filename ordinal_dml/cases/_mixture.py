"""The mixture: from the cases' vote and the score to probabilities."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from .._stats.link import Link
from .._stats.sampling import subsample_rows
from .._storage.packing import stored_as
from .._utils.blocks import row_blocks
from .._utils.threads import ThreadTeam
from .._utils.typing import Array
from ..neighbors._adjustment import Ballots, ScoredCases
from ..neighbors._cases import CaseBase
from ..neighbors._votes import SIZE_TOLERANCE, Queries, Votes
from ._scores.joint import JointScore, ScoreModel, VoteScore

# The class frequencies vote as this many cases. It keeps every probability above zero.
_BACKGROUND_CASES = 0.5
# More cases steady the vote on noisy labels, and lengthen its explanation.
_CANDIDATE_SIZES = (10, 20, 50)
_MOST_UNGUIDED = 100
# The cases decide, and the score keeps every class possible.
_SHARE_RANGE = (0.5, 0.9)
_JUDGED_ROWS, _SCORED_ROWS = 3000, 2000


class Mixture(Protocol):
    """The one interface before every way of mixing."""

    @property
    def case_share(self) -> float:
        """The share that is not the score's."""

    @property
    def thresholds(self) -> Array | None:
        """The scores at which the median passes from one class to the next."""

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
    """``case_share`` of the cases' vote, and the rest from the score's link.

    Each of the ``adjusted`` cases is moved from its own score to the sample's. Without
    them, a case votes for its own class. If ``twins_decide``, as where
    the training rows have copies, a sample's exact twins have the cases' whole say.
    """

    case_share: float
    link: Link
    adjusted: ScoredCases | None = None
    twins_decide: bool = False

    @property
    def thresholds(self) -> Array:
        return self.link.thresholds

    def votes(self, queries: Queries, base: CaseBase, score_model: ScoreModel) -> Votes:
        votes, scores = base.votes(queries), score_model.scores(queries, base)
        if self.twins_decide and queries.own_rows is None:
            votes = votes.of_twins()
        return replace(
            votes,
            weights=self.case_share * votes.weights,
            background=(1 - self.case_share) * self.score_vote(scores),
            ballots=self.ballots(queries, scores),
        )

    def ballots(self, queries: Queries, scores: Array) -> Ballots | None:
        """Return what adjusts the cases to these samples, if they are adjusted."""
        if self.adjusted is None:
            return None
        own = queries.own_rows
        return Ballots(
            self.adjusted, scores, scores if own is None else self.adjusted.scores[own]
        )

    def score_vote(self, scores: Array) -> Array:
        return self.link.distribution(scores)


def fit_mixture(
    base: CaseBase,
    linked: tuple[JointScore, Link] | None,
    size: int | str,
    share: float | str,
    team: ThreadTeam,
    has_copies: bool,
) -> tuple[ScoreModel, Mixture, int]:
    """Return the score model, the mixture and the number of voters."""
    cases, n_rows = base.cases, len(base.cases.weighted_rows)
    sizes = _CANDIDATE_SIZES if isinstance(size, str) else (min(int(size), n_rows),)
    if linked is None:  # no score steadies the vote, so it needs many cases
        many = int(min(2 * math.sqrt(n_rows), _MOST_UNGUIDED, n_rows))
        return (
            VoteScore(),
            CaseVote(),
            many if isinstance(size, str) else sizes[0],
        )
    score_model, link = linked
    X = cases.X if cases.as_new is None else cases.as_new
    blocks = row_blocks(len(X), _SCORED_ROWS)
    case_scores = np.concatenate(
        team.map(lambda rows: score_model.predict(X[rows]), blocks)
    )
    mixture = LinkedMixture(1.0, link, ScoredCases(link, cases.codes, case_scores))
    rows = cases.weighted_rows[subsample_rows(n_rows, _JUDGED_ROWS)]
    queries = Queries(cases.X[rows], rows, n_threads=team.n_threads)
    shares = _SHARE_RANGE if isinstance(share, str) else (float(share),) * 2
    k, share = _best_vote(
        mixture, replace(base, k=max(sizes)), queries, score_model, sizes, shares
    )
    return (
        score_model,
        replace(mixture, case_share=share, twins_decide=has_copies),
        k if len(sizes) > 1 else sizes[0],
    )


def _best_vote(
    mixture: LinkedMixture,
    base: CaseBase,
    queries: Queries,
    score_model: JointScore,
    sizes: tuple[int, ...],
    shares: tuple[float, float],
) -> tuple[int, float]:
    """Choose a size and a share by the ranked probability score of held-out rows."""
    cases, rows = base.cases, queries.own_rows
    assert rows is not None
    distances, found = base.nearest(queries)
    scores, weights = score_model.left_out[rows], cases.weights_of(rows)
    ballots = mixture.ballots(queries, scores)
    of_score = mixture.score_vote(scores).cumsum(axis=1)
    errors = of_score - (cases.codes[rows, np.newaxis] <= np.arange(len(cases.classes)))

    def judged(k: int) -> tuple[float, int, float]:
        votes = replace(cases.weighed(distances[:, :k], found[:, :k]), ballots=ballots)
        pulls = cases.tally(votes).cumsum(axis=1) - of_score
        gain, size = (weights @ (each * pulls).sum(axis=1) for each in (-errors, pulls))
        share = float(np.clip(round(gain / (size or 1.0), 2), *shares))
        # Cases without a vote are still shown, as many as would vote best alone.
        error = weights @ ((errors + (share or 1.0) * pulls) ** 2).sum(axis=1)
        return round(error / weights.sum(), 12), k, share

    trials = [judged(k) for k in sorted({min(k, found.shape[1]) for k in sizes})]
    enough = min(trials)[0] * (1 + SIZE_TOLERANCE)
    return next((k, share) for error, k, share in trials if error <= enough)
