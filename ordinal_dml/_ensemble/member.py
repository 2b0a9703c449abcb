"""One fitted member, and how much say each one gets."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data.training import TrainingSet
from .._neighbors.index import NeighborIndex
from .._nested.fitting import embed_with, fit_nested
from .._stats.sampling import sample_rows
from .._storage.packing import stored_as
from .._utils.typing import Array
from .._voting.votes import CANDIDATE_SIZES, HeldOutVotes
from .view import View

# More rows judge a member more surely, and each costs a query of 50 neighbours.
_SUBSAMPLE_ROWS = 2000
# Pooling steadies the votes, so on many rows a member may have this much more error for
# fewer voters. More predicts sooner, and costs log loss.
_SIZE_TOLERANCE, _MANY_ROWS = 0.02, 15_000


@stored_as("member")
@dataclass(frozen=True)
class Member:
    """A metric under which all training rows vote.

    Attributes
    ----------
    learner : learner
        Maps what ``view`` gives.
    view : View
        The features that it sees.
    names : ndarray or None
        Their names, for a learner that asks for columns by name.
    rows : ndarray or None
        The training rows that it learned from, if they are known.
    n_neighbors : int
        How many rows vote.
    """

    learner: Any
    view: View
    names: Array | None
    rows: Array | None
    n_neighbors: int = 0

    def embed(self, X: Array) -> Array:
        """Map samples into this member's space."""
        return embed_with(self.learner, self.names, self.view.of(X))

    def without_own_rows(self, X: Array) -> "Member":
        """Return a twin whose learner lacks the rows that ``X`` can give back."""
        held = vars(self.learner).get("X_") if hasattr(self.learner, "L_") else None
        if self.rows is None or not np.array_equal(held, self.view.of(X[self.rows])):  # type: ignore[arg-type]
            return self
        learner = copy.copy(self.learner)
        learner.X_ = None
        return replace(self, learner=learner)

    def restore_own_rows(self, X: Array) -> None:
        """Undo ``without_own_rows``."""
        if self.rows is not None and getattr(self.learner, "X_", X) is None:
            self.learner.X_ = self.view.of(X[self.rows])


def fit_member(
    member: Member, training: TrainingSet, rng: np.random.Generator
) -> tuple[Member, NeighborIndex, float]:
    """Return the fitted member, its index, and its error on the rows it left out."""
    rows, codes = member.rows, training.labels.codes
    assert rows is not None
    seen = member.view.of(training.X[rows])
    fit_nested(member.learner, training.part(rows, seen, member.names))
    points = member.embed(training.X)
    index = NeighborIndex(points, codes, training.weights, training.groups)

    weighted = training.weighted_rows
    groups = np.arange(len(codes)) if training.groups is None else training.groups
    left_out = weighted[~np.isin(groups[weighted], groups[rows])]
    left_out = left_out[sample_rows(len(left_out), _SUBSAMPLE_ROWS, rng)]
    judged = np.union1d(
        left_out, weighted[sample_rows(len(weighted), _SUBSAMPLE_ROWS, rng)]
    )
    found = index.query_others(judged, max(CANDIDATE_SIZES))
    votes = HeldOutVotes(judged, *found, codes, training.relative_weights, "kernel")
    k = votes.best_size(_SIZE_TOLERANCE * min(len(weighted) / _MANY_ROWS, 1) ** 2)
    error = votes.mean_error(k, np.isin(judged, left_out if len(left_out) else judged))
    return replace(member, n_neighbors=k), index, error


def member_shares(errors: Array, n_rows: int) -> Array:
    """Favour members of low held-out error, the more so the more rows measured it."""
    errors = errors + 1e-3 / n_rows
    shares = (errors.min() / errors) ** (2 * np.sqrt(min(n_rows, 10_000) / 500))
    return shares / shares.sum()
