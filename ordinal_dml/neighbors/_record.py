"""What every voting classifier can say of a prediction: who voted, and for what."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from .._display.disclosure import rounded, rounding_steps
from .._stats.relevance import explained_shares
from .._stats.scaling import clip_outliers
from .._utils.typing import Array
from ..explain import Comparable, Neighbors, SampleExplanation
from ._cases import CaseBase, Cases
from ._votes import Queries, Votes, distance_shares

# A longer search finds more of a few large groups, whose rows are then not near.
_MOST_LISTED = 4000


@dataclass(frozen=True, kw_only=True)
class Decisions:
    """The votes on a batch of samples, and what was decided from them.

    ``predictions`` are places in ``cases.classes``, ``rule`` names the penalty that
    chose them, ``labels`` are the samples' own, ``names`` the columns', and
    ``outcome`` is y's. ``sureness`` ranks each answer's probability among those of the
    training rows' left-out answers, from 0 to 1.
    """

    cases: Cases
    queries: Queries
    votes: Votes
    euclidean: Votes | None
    euclidean_predictions: Array | None
    distribution: Array
    predictions: Array
    sureness: Array
    rule: str
    labels: Array | None
    names: list[str]
    column_labels: list[Any] | None
    outcome: Any
    n_comparables: int


class View(Protocol):
    """How samples and cases are shown: as numbers, or as a raw table's cells."""

    def of_sample(self, decisions: Decisions, i: int) -> Array:
        """Return the values of a batch's sample."""

    def of_cases(self, rows: Array) -> Array:
        """Return the values of training rows."""

    def shared(self, rows: Array) -> Array:
        """Return them as a page that is passed on may show them."""

    def differences(self, rows: Array, decisions: Decisions, i: int) -> Array:
        """Return how far those rows' values are from the sample's, from 0 to 1."""

    def shares(self, gaps: Array, euclidean: bool) -> Array | None:
        """Split the squared lengths of gaps in ``cases.X`` over the columns shown."""


@dataclass(frozen=True)
class NumberView:
    """Shows the numbers themselves. ``L`` is the map behind the distances, if any."""

    cases: Cases
    L: Array | float | None

    def of_sample(self, decisions: Decisions, i: int) -> Array:
        return decisions.queries.X[i].copy()

    def of_cases(self, rows: Array) -> Array:
        return self.cases.X[rows]

    def shared(self, rows: Array) -> Array:
        return rounded(self.cases.X[rows], self._steps)

    @cached_property
    def _steps(self) -> Array:
        return rounding_steps(self.cases.X[self.cases.subsample])

    def differences(self, rows: Array, decisions: Decisions, i: int) -> Array:
        gaps = np.abs(self.cases.X[rows] - decisions.queries.X[i])
        return np.minimum(gaps / self._ranges, 1.0)

    def shares(self, gaps: Array, euclidean: bool) -> Array | None:
        L = 1.0 if euclidean else self.L
        return None if L is None else distance_shares(gaps, L)

    @cached_property
    def _ranges(self) -> Array:
        ranges = np.ptp(clip_outliers(self.cases.X[self.cases.subsample]), axis=0)
        return np.where(ranges > 0, ranges, 1.0)

    @cached_property
    def relevance(self) -> Array:
        """How far each column moves a learned map, else what it tells of the label."""
        cases, X = self.cases, self.cases.X[self.cases.subsample]
        if isinstance(self.L, np.ndarray):
            return np.linalg.norm(self.L, axis=0) * clip_outliers(X).std(axis=0)
        return explained_shares(
            X, cases.codes[cases.subsample], cases.weights_of(cases.subsample)
        )


def explain_votes(
    decisions: Decisions, view: NumberView, base: CaseBase | None = None
) -> list[SampleExplanation]:
    """Explain a classifier of numbers, which has nothing but its votes."""
    return [
        SampleExplanation(
            **vote_fields(decisions, view, i, comparable_rows(decisions, base, i)),
            relevance=view.relevance,
        )
        for i in range(len(decisions.predictions))
    ]


def vote_fields(
    decisions: Decisions, view: View, i: int, compared: tuple[Array, list[Any]]
) -> dict[str, Any]:
    """Return those fields of a sample's explanation that follow from the votes."""
    cases, votes = decisions.cases, decisions.votes.of_sample(i)
    classes, codes = cases.classes.tolist(), cases.codes[votes.rows]
    indications = cases.indications_of(decisions.votes, i, votes.rows)
    given, X = votes.weights @ indications, cases.met_by(decisions.queries)

    def by_class(values: Array) -> dict[Any, Any]:
        return dict(zip(classes, values.tolist(), strict=True))

    def listed(votes: Votes, euclidean: bool) -> Neighbors:
        rows = votes.rows
        answers = decisions.euclidean_predictions if euclidean else None
        return votes.listed(
            indices=cases.positions_of(rows),
            row_labels=cases.labels_of(rows),
            has_labels=cases.row_labels is not None,
            classes=cases.classes[cases.codes[rows]],
            indications=cases.indications_of(votes, i, rows)
            if euclidean
            else indications,
            values=view.of_cases(rows),
            shares=view.shares(X[rows] - decisions.queries.X[i], euclidean),
            differences=view.differences(rows, decisions, i),
            _answer=None if answers is None else classes[answers[i]],
        )

    rows, distances = compared
    return {
        "label": i if decisions.labels is None else decisions.labels[i],
        "has_label": decisions.labels is not None,
        "values": view.of_sample(decisions, i),
        "feature_names": decisions.names,
        "prediction": classes[decisions.predictions[i]],
        "rule": decisions.rule,
        "distribution": by_class(decisions.distribution[i]),
        "background": by_class(
            np.broadcast_to(decisions.votes.background, decisions.distribution.shape)[i]
        ),
        "case_share": min(float(given.sum()), 1.0),
        "case_vote": by_class(given / given.sum()) if given.any() else None,
        "case_counts": by_class(np.bincount(codes, minlength=len(classes))),
        "neighbors": listed(votes, False),
        "euclidean": decisions.euclidean
        and listed(decisions.euclidean.of_sample(i), True),
        "_column_labels": decisions.column_labels,
        "_outcome": decisions.outcome,
        "_sureness": float(decisions.sureness[i]),
        "_is_adjusted": decisions.votes.adjustment is not None,
        "comparables": [
            Comparable(
                index=int(position),
                row_label=cases.label_of(row),
                label=classes[cases.codes[row]],
                distance=distance,
                values=values,
                voted=bool(given.any() and row in votes.rows),
                weight=float(
                    votes.weights[cases.positions_of(votes.rows) == position].sum()
                ),
                indication=by_class(indication),
                _shared=shared,
            )
            for row, position, distance, values, shared, indication in zip(
                rows.tolist(),
                cases.positions_of(rows),
                distances,
                view.of_cases(rows),
                view.shared(rows),
                cases.indications_of(decisions.votes, i, rows),
                strict=True,
            )
        ],
    }


def comparable_rows(
    decisions: Decisions, base: CaseBase | None, i: int
) -> tuple[Array, list[Any]]:
    """Return the nearest rows, one from a group at most, and their distances.

    Without a single metric they are the heaviest voters, which have no distance.
    """
    votes = decisions.votes.of_sample(i)
    groups, rows, distances = decisions.cases.groups, votes.rows, votes.distances
    n_listed = len(rows)
    while True:
        order = np.arange(len(rows))
        if distances is not None:
            order = np.argsort(distances, kind="stable")
        units = (
            decisions.cases.positions_of(rows[order])
            if groups is None
            else groups[rows[order]]
        )
        firsts = np.sort(np.unique(units, return_index=True)[1])
        places = order[firsts[: decisions.n_comparables]]
        if (
            base is None
            or len(places) == decisions.n_comparables
            or len(rows) < n_listed
        ):
            found = (
                [None] * len(places)
                if distances is None
                else distances[places].tolist()
            )
            return rows[places], found
        n_listed *= 4
        if n_listed > max(_MOST_LISTED, 4 * decisions.n_comparables):
            base = None
        else:
            (distances,), (rows,) = base.nearest(decisions.queries[i : i + 1], n_listed)
