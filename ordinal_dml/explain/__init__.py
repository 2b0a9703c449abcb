"""Explanations as plain data: the training cases behind each prediction."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._utils.typing import Array, Data
from ._account import account_of
from ._export import as_frames, as_json
from ._page import as_page
from ._redaction import redacted_fields
from ._text import as_sentence, as_text

__all__ = [
    "Comparable",
    "Contrast",
    "Counterfactual",
    "Explanation",
    "Neighbors",
    "SampleExplanation",
]

_SHOWN_SAMPLES = 10


@dataclass(frozen=True, eq=False)
class Neighbors:
    """The training rows that vote on one sample, nearest first.

    In an ensemble, and in a case classifier of format 2, the heaviest come first.

    Attributes
    ----------
    indices : ndarray of shape (k,)
        Their positions in the training set.
    row_labels : ndarray of shape (k,)
        Their labels in the training DataFrame's index, else their positions.
    classes : ndarray of shape (k,)
        Their classes.
    weights : ndarray of shape (k,)
        Their votes, which together with the sample's ``background`` sum to 1.
    distances : ndarray of shape (k,) or None
        Their distances; None in an ensemble, whose members each have their own.
    values : ndarray of shape (k, n_features)
        Their features, as given to ``fit``. In a raw table a gap is None.
    shares : ndarray of shape (k, n_features) or None
        For a linear map, each feature's share of the squared distance. A row sums to
        1, or to 0 at distance zero. A negative share offsets other differences.
    plain_weights : ndarray of shape (k,) or None
        In a case classifier, the same as ``weights``. In one stored in format 2, the
        votes before its guide adapted them.
    differences : ndarray of shape (k, n_features) or None
        How far each cell is from the sample's: 0 if alike, up to 1 across the column.
    has_labels : bool
        Whether ``row_labels`` are labels, and not just positions.
    """

    indices: Array
    row_labels: Array
    classes: Array
    weights: Array
    distances: Array | None
    values: Array
    shares: Array | None
    # Explanations stored in format 1 lack these, and so read the defaults.
    plain_weights: Array | None = None
    differences: Array | None = None
    has_labels: bool = True

    def __len__(self) -> int:
        return len(self.indices)


@dataclass(frozen=True, eq=False)
class Comparable:
    """One of the nearest cases, set beside a sample as an appraiser would.

    Attributes
    ----------
    index : int or None
        Its position in the training set. None once redacted.
    row_label : object
        Its label in the training DataFrame's index, else its position. None once
        redacted.
    label : object
        Its class.
    distance : float or None
        Its learned distance from the sample; None in an ensemble.
    values : ndarray of shape (n_features,)
        Its cells. A gap and a hidden cell are None.
    score : float or None
        Its own score, where the model has one.
    adjustments : dict or None
        For each column that the model reads and in which the two differ, what the
        sample's cell adds to the score. ``score`` plus these is the sample's score.
    voted : bool
        Whether it had a vote. One that lies beyond the voters is only for comparison.
    """

    index: int | None
    row_label: Any
    label: Any
    distance: float | None
    values: Array
    score: float | None = None
    adjustments: dict[str, float] | None = None
    voted: bool = True


@dataclass(frozen=True, eq=False)
class Contrast:
    """The nearest training row of a higher or a lower class than the predicted one.

    It is a real row, and no claim that changing the sample would change its class.

    Attributes
    ----------
    index : int
        Its position in the training set.
    row_label : object
        Its label in the training DataFrame's index, else its position.
    label : object
        Its class.
    distance : float
        Its learned distance from the sample.
    values : ndarray of shape (n_features,)
        Its cells.
    differences : dict
        The sample's cell and its own, in up to three columns in which its cell would
        move the sample's score towards its class. The strongest come first.
    """

    index: int
    row_label: Any
    label: Any
    distance: float
    values: Array
    differences: dict[str, tuple[Any, Any]]


@dataclass(frozen=True, eq=False)
class Counterfactual:
    """Changes under which the model predicts another class. It prints as a sentence.

    It is a fact about the model, and no claim about causes.

    Attributes
    ----------
    changes : dict
        The old and the new cell, for each column that changes.
    prediction : object
        The class that is then predicted.
    distribution : dict
        Each class's probability then, lowest class first.
    """

    changes: dict[str, tuple[Any, Any]]
    prediction: Any
    distribution: dict[Any, float]

    def __repr__(self) -> str:
        return as_sentence(self)


@dataclass(frozen=True, eq=False, repr=False)
class SampleExplanation:
    """One prediction and its cases.

    What a model does not have, such as a score outside
    :class:`~ordinal_dml.OrdinalCaseClassifier`, is None.

    Attributes
    ----------
    label : object
        The sample's label in its DataFrame's index, else its position.
    values : ndarray of shape (n_features,)
        Its features.
    feature_names : list of str
        Their names.
    prediction : object
        The predicted class.
    distribution : dict
        Each class's probability, lowest class first.
    neighbors : Neighbors
        The rows that voted; none once redacted.
    euclidean : Neighbors or None
        If asked for, the rows that would vote under the Euclidean distance.
    background : dict
        The part of each class's probability that no case gave: the score's, and that
        of the class frequencies.
    relevance : ndarray of shape (n_features,)
        How much each column matters, by which the columns to show are chosen.
    has_label : bool
        Whether ``label`` is a label, and not just a position.
    contributions : dict
        Each column's Shapley value. They add up to ``score - baseline``.
    score, baseline : float
        The guide's score for the sample, and its mean over training rows.
    class_scores : dict
        Where each class stands on the scale of those scores.
    novelty : float
        From 0 to 1; near 1, nothing like the sample was seen.
    unusual : list of str
        The columns that are ``unread``, or hold a value well beyond the training range.
    contrasts : dict
        A :class:`Contrast` under "higher" and under "lower", where there is such a
        class.
    comparables : list of Comparable
        The nearest cases, one from a group at most.
    thresholds : ndarray of shape (n_classes - 1,)
        The cuts between the classes, on the scale of the score.
    interval, coverage : tuple, float
        From a conformal model: the lowest and the highest label that cannot be ruled
        out, and the share of such intervals that hold the true one.
    rule : {"l1", "balanced", "zero_one", "costs"}
        The penalty that chose the prediction.
    case_share, score_share : float
        The two witnesses' shares of the probabilities. The class frequencies have any
        that is left.
    case_vote, score_vote : dict
        The probabilities that each would give alone; None for one without a say.
    case_counts : dict
        How many of the neighbours are of each class.
    words : dict
        For each column of prose, what its most telling words add to the score, each
        measured by leaving it out.
    unread, ignored, hidden : list of str
        The columns whose cell is of a kind that the fit never met, those that the model
        never reads, and those that :meth:`redacted` took from the comparables.
    """

    label: Any
    values: Array
    feature_names: list[str]
    prediction: Any
    distribution: dict[Any, float]
    neighbors: Neighbors
    euclidean: Neighbors | None
    background: dict[Any, float] | None = None
    relevance: Array | None = None
    has_label: bool = True
    contributions: dict[str, float] | None = None
    score: float | None = None
    baseline: float | None = None
    class_scores: dict[Any, float] | None = None
    novelty: float | None = None
    unusual: list[str] | None = None
    contrasts: dict[str, Contrast] | None = None
    comparables: list[Comparable] | None = None
    thresholds: Array | None = None
    interval: tuple[Any, Any] | None = None
    coverage: float | None = None
    rule: str | None = None
    case_share: float | None = None
    case_vote: dict[Any, float] | None = None
    case_counts: dict[Any, int] | None = None
    score_share: float | None = None
    score_vote: dict[Any, float] | None = None
    words: dict[str, dict[str, float]] | None = None
    unread: list[str] | None = None
    ignored: list[str] | None = None
    hidden: list[str] | None = None

    def __post_init__(self) -> None:
        """Derive from the neighbours what records of earlier formats lack."""
        if self.comparables is not None:
            return
        cases, classes = self.neighbors, self.neighbors.classes.tolist()
        distances = (
            [None] * len(cases) if cases.distances is None else cases.distances.tolist()
        )
        order = np.argsort([each or 0 for each in distances], kind="stable")[:5]
        total = float(cases.weights.sum())
        marks = {
            c: np.array([c == each for each in classes]) for c in self.distribution
        }
        vars(self).update(
            comparables=[
                Comparable(
                    int(cases.indices[i]),
                    cases.row_labels[i],
                    classes[i],
                    distances[i],
                    cases.values[i],
                )
                for i in order
            ],
            case_share=min(total, 1.0),
            case_vote={c: float(cases.weights @ m) / total for c, m in marks.items()},
            case_counts={c: int(m.sum()) for c, m in marks.items()},
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def redacted(self, columns: Data = ()) -> "SampleExplanation":
        """Return a copy to hand to the person concerned.

        It holds no training row but the comparables, and those without their positions,
        their labels in the index, and the columns that the model ignores. The sample's
        own cells all stay. The cells that are left can still identify someone.

        Parameters
        ----------
        columns : list of str, default=()
            Columns to take from the comparables. Their scores and distances then go
            too, since those would give the hidden cells away.

        Returns
        -------
        SampleExplanation
            The copy.
        """
        return replace(self, **redacted_fields(self, columns))

    def to_frame(self) -> pd.DataFrame:
        """Return one row per neighbour; once redacted, per comparable.

        Returns
        -------
        DataFrame
            The columns of :meth:`Explanation.to_frame`.
        """
        return Explanation([self]).to_frame()

    def to_dict(self) -> dict[str, Any]:
        """Return all attributes as plain JSON data.

        Returns
        -------
        dict
            Keys are strings, a gap is None, and dates are in ISO 8601. Under "totals"
            are the sums and counts that the page works out.
        """
        return as_json(self) | {"totals": as_json(account_of(self).totals)}

    def to_html(self) -> str:
        """Return a page that any browser shows, with no script or outside resource.

        Returns
        -------
        str
            A whole document. It holds cells of the training rows that it shows.
        """
        return as_page([self])

    def _groups(self) -> list[tuple[str, Neighbors]]:
        euclidean = [] if self.euclidean is None else [("euclidean", self.euclidean)]
        return [("learned", self.neighbors), *euclidean]

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return self.to_html()


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The result of ``explain``: a sequence of :class:`SampleExplanation`.

    Printing it, or showing it in a notebook, gives the first ten samples.

    Attributes
    ----------
    samples : list of SampleExplanation
        One per row of X.
    """

    samples: list[SampleExplanation]

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[SampleExplanation]:
        return iter(self.samples)

    def __getitem__(self, position: int | slice) -> "SampleExplanation | Explanation":
        if isinstance(position, slice):
            return Explanation(self.samples[position])
        return self.samples[position]

    def to_frame(self) -> pd.DataFrame:
        """Return one row per sample and neighbour.

        Returns
        -------
        DataFrame
            With ``sample``, ``prediction``, ``metric`` ("learned" or "euclidean"),
            ``neighbor`` (from 1), ``row``, ``class``, ``weight`` and ``value:NAME``
            for each feature; where they exist, also ``distance``, ``plain_weight`` and
            ``share:NAME``.
        """
        frames = [frame for each in self for frame in as_frames(each)]
        frame = pd.concat(frames, ignore_index=True)
        cells = [name for name in frame if name.startswith("value:")]
        frame[cells] = frame[cells].infer_objects()
        return frame

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON data.

        Returns
        -------
        dict
            Under "samples", the :meth:`SampleExplanation.to_dict` of each.
        """
        return {"samples": [each.to_dict() for each in self]}

    def redacted(self, columns: Data = ()) -> "Explanation":
        """Return a copy to hand on; see :meth:`SampleExplanation.redacted`.

        Parameters
        ----------
        columns : list of str, default=()
            Columns to take from the comparables.

        Returns
        -------
        Explanation
            The copy, which still holds every sample's own cells.
        """
        columns = [columns] if isinstance(columns, str) else list(columns)
        return Explanation([each.redacted(columns) for each in self])

    def to_html(self) -> str:
        """Return one page of all samples, with no script or outside resource.

        Returns
        -------
        str
            A whole document. It holds cells of the training rows that it shows.
        """
        return as_page(self.samples)

    def _remainder(self) -> str:
        hidden = len(self) - _SHOWN_SAMPLES
        return f"... and {hidden} more samples; see to_frame()." if hidden > 0 else ""

    def __repr__(self) -> str:
        texts = [*map(repr, self.samples[:_SHOWN_SAMPLES]), self._remainder()]
        return "\n\n".join(filter(None, texts))

    def _repr_html_(self) -> str:
        return as_page(self.samples[:_SHOWN_SAMPLES], self._remainder())
