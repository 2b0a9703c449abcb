"""Build a prediction's record in the raw table's terms, from the model's parts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from .._utils.typing import Array
from ..encoding._table import Table
from ..encoding._text import FreeTextEncoder
from ..explain import Comparable, Contrast, SampleExplanation
from ..neighbors._record import Decisions, comparable_rows, vote_fields
from ..neighbors._votes import Queries, distance_shares
from ._attribution import Attribution
from ._input import Rows
from ._model import CaseModel
from ._novelty import NoveltyScorer

_CONTRASTED_COLUMNS = 3
# Each word that is tried costs a reading of the text, so in a long one only those of
# most weight are.
_TRIED_WORDS, _READ_WORDS = 150, 30_000
_LISTED_WORDS = 8
# A change of score below this is rounding.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class _CellView:
    """Shows the cells of the raw table. ``L`` is the map behind the distances."""

    model: CaseModel
    samples: Table
    L: Array | float | None

    def of_sample(self, decisions: Decisions, i: int) -> Array:
        return self.samples.take([i]).as_objects()[0]

    def of_cases(self, rows: Array) -> Array:
        return self.model.table.take(rows).as_objects()

    def shared(self, rows: Array) -> Array:
        return self.model.shared_table.take(rows).as_objects()

    def differences(self, rows: Array, decisions: Decisions, i: int) -> Array:
        cases, sample = self.model.table.take(rows), self.samples.take([i])
        return self.model.input.encoders.differences(cases, sample)

    def shares(self, gaps: Array, euclidean: bool) -> Array | None:
        L = 1.0 if euclidean else self.L
        if L is None or self.model.input.sources is None:
            return None
        return self.model.by_column(distance_shares(gaps, L))


def explain_cases(
    decisions: Decisions,
    samples: Table,
    attribution: Attribution,
    novelty_scorer: NoveltyScorer,
    L: Array | float | None,
) -> list[SampleExplanation]:
    """Explain each sample of a batch, whose cells are ``samples``."""
    model = attribution.model
    queries = decisions.queries
    names = np.array(decisions.names, object)
    classes, view = decisions.cases.classes.tolist(), _CellView(model, samples, L)
    scores = model.score_model.scores(queries, model.base)
    novelties, beyond, unread = novelty_scorer.measure(samples, queries)
    # A training row's own numbers may be out of fold, unlike those of its cells.
    rows = Rows(samples, queries.X) if queries.own_rows is None else model.rows(samples)
    doubts = np.broadcast_to(decisions.votes.doubt, len(scores))
    score_shares = (1 - model.mixture.case_share) * (1 - doubts)
    full_scores = model.scores(rows.X)

    def explained(i: int) -> SampleExplanation:
        compared = comparable_rows(decisions, model.base, i)
        fields, sample = vote_fields(decisions, view, i, compared), rows.take([i])
        contributions, relevance = attribution.contributions(sample)
        fields["comparables"] = _adjusted(
            fields["comparables"], compared[0], sample, scores[i], attribution, names
        )
        score_vote = model.mixture.score_vote(scores[i : i + 1])
        if score_vote is not None:
            fields["score_vote"] = dict(
                zip(classes, score_vote[0].tolist(), strict=True)
            )
            fields["score_share"] = float(score_shares[i])
        return SampleExplanation(
            **fields,
            relevance=relevance,
            contributions=dict(zip(names, contributions.tolist(), strict=True)),
            score=float(scores[i]),
            baseline=float(scores[i] - contributions.sum()),
            class_scores=dict(
                zip(classes, decisions.cases.class_scores.tolist(), strict=True)
            ),
            thresholds=model.mixture.thresholds,
            words=_words(model, sample, full_scores[i], names),
            novelty=float(novelties[i]),
            unusual=names[beyond[i] | unread[i]].tolist(),
            unread=names[unread[i]].tolist(),
            ignored=names[~model.used].tolist(),
            contrasts=_contrasts(
                model, sample, queries[i : i + 1], decisions.predictions[i], names
            ),
        )

    return list(map(explained, range(len(scores))))


def _differing(model: CaseModel, cases: Rows, sample: Rows) -> Array:
    return (cases.table.as_objects() != sample.table.as_objects()) & model.used


def _adjusted(
    comparables: list[Comparable],
    rows: Array,
    sample: Rows,
    score: float,
    attribution: Attribution,
    names: Array,
) -> list[Comparable]:
    """Add each case's score, and the adjustments that lead from it to this one."""
    if not comparables:
        return []
    model = attribution.model
    cases = model.rows(model.table.take(rows))
    differ = _differing(model, cases, sample)
    adjustments = attribution.adjustments(cases, sample, differ)
    # Holding a training row out moves its score, which the adjustments then share.
    shift, scores = score - model.scores(sample.X)[0], model.scores(cases.X)
    sizes = np.abs(adjustments).sum(axis=1)
    is_copy = np.abs(adjustments.sum(axis=1)) <= _ROUNDING
    adjustments += (
        shift * np.abs(adjustments) / np.where(is_copy, np.inf, sizes)[:, np.newaxis]
    )
    return [
        replace(
            case,
            score=float(own),
            adjustments=dict(zip(names[marks], values[marks].tolist(), strict=True)),
        )
        for case, own, values, marks in zip(
            comparables, scores + shift * is_copy, adjustments, differ, strict=True
        )
    ]


def _words(
    model: CaseModel, sample: Rows, score: float, names: Array
) -> dict[str, dict[str, float]]:
    """For each free-text column, return the effect of removing each word."""
    found = {}
    for column in model.input.encoders.free_text_columns():
        text = sample.table.columns[column].values[0]
        if not isinstance(text, str):
            continue
        encoder = model.input.encoders.by_column[column]
        assert isinstance(encoder, FreeTextEncoder)
        every = encoder.words(text)
        count = int(
            np.clip(_READ_WORDS // max(len(every), 1), _LISTED_WORDS, _TRIED_WORDS)
        )
        if not (words := encoder.strongest_words(text, count)):
            continue
        texts = [" ".join(each for each in every if each != word) for word in words]
        trials = sample.table.take([0] * len(words)).with_values(
            column, np.array(texts, dtype=object)
        )
        losses = score - model.scores(model.input.read(trials)[0])
        order = np.argsort(-np.abs(losses), kind="stable")[:_LISTED_WORDS]
        found[names[column]] = {
            words[j]: float(losses[j]) for j in order if abs(losses[j]) > _ROUNDING
        }
    return found


def _contrasts(
    model: CaseModel, sample: Rows, query: Queries, predicted: int, names: Array
) -> dict[str, Contrast]:
    """Return the nearest case of a higher class than predicted, and of a lower one."""
    base, cases = model.base, model.base.cases
    rows = cases.others(query.own_rows)
    point = (
        base.embed(query.X) if query.own_rows is None else base.points[query.own_rows]
    )
    distances = cdist(point, base.met_by(query))[0]
    sides, found = np.sign(cases.codes[rows] - predicted), {}
    for name, side in (("higher", 1), ("lower", -1)):
        if len(candidates := rows[sides == side]):
            row = int(candidates[distances[candidates].argmin()])
            case = model.rows(model.table.take([row]))
            found[name] = Contrast(
                index=int(cases.positions_of(np.array(row))),
                row_label=cases.label_of(row),
                label=cases.classes.tolist()[cases.codes[row]],
                distance=float(distances[row]),
                values=case.table.as_objects()[0],
                differences=_moving_differences(model, case, sample, side, names),
            )
    return found


def _moving_differences(
    model: CaseModel, case: Rows, sample: Rows, side: int, names: Array
) -> dict[str, tuple[Any, Any]]:
    """List the case's cells that would move the sample's score most to its side."""
    ours, theirs = sample.table.as_objects()[0], case.table.as_objects()[0]
    columns = np.flatnonzero(_differing(model, case, sample)[0])
    # Each trial keeps one of the case's cells, and the last keeps none.
    taken = np.append(columns, -1)[:, np.newaxis] != np.arange(len(names))
    scores = model.scores(
        model.input.mixed(case, np.zeros(len(taken), int), sample, taken)
    )
    gains = side * (scores[:-1] - scores[-1])
    order = np.argsort(-gains, kind="stable")[:_CONTRASTED_COLUMNS]
    moving = columns[order[gains[order] > _ROUNDING]]
    return {names[column]: (ours[column], theirs[column]) for column in moving}
