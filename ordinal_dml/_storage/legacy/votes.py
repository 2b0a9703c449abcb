"""How models of earlier formats score and vote.

In format 2, a score was corrected by its errors on the nearest cases, and then tilted
the vote until its mean met that score.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._utils.typing import Array
from ...cases._model import CaseVote, LinkedMixture, ScoreModel, VoteScore, scores_of
from ...ensemble._members import View
from ...explain import Neighbors
from ...neighbors._cases import CaseBase, Cases
from ...neighbors._votes import Queries, Votes
from ..packing import stored_as

_N_LOCAL_CASES = 15
# Keeps the tilt finite where the score lies beyond every case. A larger value would
# leave the vote's mean farther from the score.
STIFFNESS = 1e-4
_MOST_STEPS = 100
_TOLERANCE = 1e-13


@stored_as("unclipped view")
@dataclass(frozen=True)
class UnclippedView(View):
    """A member of format 1 sees values beyond the training range as they are."""

    def _within_range(self, X: Array, low: Array, high: Array) -> Array:
        return X


@stored_as("unrounded vote guide")
@dataclass(frozen=True)
class UnroundedVoteScore(VoteScore):
    """Before format 5, the last bit decided the order of rows that tie."""

    def scores(self, queries: Queries, base: CaseBase) -> Array:
        return base.cases.tally(base.votes(queries)) @ base.cases.class_scores


@stored_as("linked mix")
@dataclass(frozen=True)
class CopiesFirstMixture(LinkedMixture):
    """A sample's copies get ``copies_share``, whatever else their class gets."""

    def _with_copies_ahead(self, votes: Votes, cases: Cases) -> Votes:
        return votes.favouring_copies(min(self.copies_share / self.case_share, 1))


@dataclass(frozen=True)
class UndoubtedVotes(Votes):
    """Votes that no unread cell moves."""

    def doubted(self, doubt: Array, frequencies: Array) -> Votes:
        return self


@dataclass(frozen=True, kw_only=True)
class TiltedVotes(UndoubtedVotes):
    """Votes that also know their weights before the tilt."""

    untilted: Array

    def of_sample(self, i: int) -> Votes:
        assert self.distances is not None
        order = np.argsort(-self.weights[i], kind="stable")
        parts = (each[i, order] for each in (self.rows, self.weights, self.distances))
        return TiltedVotes(*parts, untilted=self.untilted[i, order])

    def listed(self, **fields: Any) -> Neighbors:
        return super().listed(**fields, _plain_weights=self.untilted)


@stored_as("corrected guide")
@dataclass(frozen=True)
class CorrectedScore:
    """A regressor, plus a share of its mean residual on the nearest cases."""

    regressor: Any
    left_out: Array
    residuals: Array
    correction_share: float
    curves = None

    def joint_features(self, n_features: int) -> Array:
        return np.ones(n_features, dtype=bool)

    def scores(self, queries: Queries, base: CaseBase) -> Array:
        if queries.own_rows is None:
            scores = scores_of(self.regressor, queries.X)
        else:
            scores = self.left_out[queries.own_rows]
        if not self.correction_share:
            return scores
        votes = base.cases.weighed(*base.nearest(queries, _N_LOCAL_CASES))
        corrections = (votes.weights * self.residuals[votes.rows]).sum(axis=1)
        return scores + self.correction_share * corrections


@stored_as("tilted mix")
@dataclass(frozen=True)
class TiltedMixture(CaseVote):
    """The cases' vote, with the weights of each class multiplied by one factor."""

    is_tilted: bool

    def votes(self, queries: Queries, base: CaseBase, score_model: ScoreModel) -> Votes:
        plain, cases = super().votes(queries, base, score_model), base.cases
        if not self.is_tilted:
            return UndoubtedVotes(**vars(plain))
        shares = cases.tally(plain) / plain.weights.sum(axis=1, keepdims=True)
        wanted = tilted(shares, cases.class_scores, score_model.scores(queries, base))
        factors = wanted / np.where(shares > 0, shares, 1.0)
        of_voters = np.take_along_axis(factors, cases.codes[plain.rows], axis=1)
        moved = replace(plain, weights=plain.weights * of_voters)
        return TiltedVotes(**vars(moved), untilted=plain.weights)


def tilted(shares: Array, class_scores: Array, targets: Array) -> Array:
    """Return each row of class shares times exp(θ class_scores), normalised.

    θ solves  mean score - target + STIFFNESS θ = 0,  which rises with θ. So Newton's
    steps are safe within a bracket that each of them narrows.
    """
    with np.errstate(divide="ignore"):
        logs = np.log(shares.T)
    scores, result = class_scores[:, np.newaxis], np.empty_like(logs)
    low = (targets - class_scores.max()) / STIFFNESS
    high = (targets - class_scores.min()) / STIFFNESS
    tilts, open_rows = np.zeros(len(targets)).clip(low, high), np.arange(len(targets))
    for _ in range(_MOST_STEPS):
        logits = logs + scores * tilts
        weights = np.exp(logits - logits.max(axis=0))
        weights /= weights.sum(axis=0)
        result[:, open_rows] = weights
        means = (scores * weights).sum(axis=0)
        excess = means - targets + STIFFNESS * tilts
        gradients = ((scores - means) ** 2 * weights).sum(axis=0) + STIFFNESS
        low, high = np.where(excess < 0, tilts, low), np.where(excess > 0, tilts, high)
        newton = tilts - excess / gradients
        tilts = np.where((low < newton) & (newton < high), newton, (low + high) / 2)

        unsolved = np.abs(excess) > _TOLERANCE
        if not unsolved.any():
            break
        open_rows, tilts, targets, low, high = (
            values[unsolved] for values in (open_rows, tilts, targets, low, high)
        )
        logs = logs[:, unsolved]
    return result.T
