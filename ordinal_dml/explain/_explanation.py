"""What ``explain`` and ``counterfactuals`` return, with their views as methods."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._display.wording import cell_text, label_text, percent
from .._utils.typing import Data
from ._account import account_of
from ._export import as_frames, as_json
from ._page import as_page, as_text
from ._records import SampleRecord
from ._redaction import redacted_fields
from ._wording import listed

_SHOWN_SAMPLES = 10


@dataclass(frozen=True, eq=False, repr=False)
class SampleExplanation(SampleRecord):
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
        The cases' and the score's shares of the probabilities. The class frequencies
        have any that is left.
    case_vote, score_vote : dict
        The probabilities that each would give alone; None if its share is 0.
    case_counts : dict
        How many of the neighbours are of each class.
    words : dict
        For each free-text column, the words of largest effect on the score. A word's
        effect is the change in the score when it is removed.
    unread, ignored, hidden : list of str
        The columns that hold a kind of value that did not occur in training, those that
        the model never reads, and those that :meth:`redacted` took from the
        comparables.
    """

    def redacted(self, columns: Data = ()) -> "SampleExplanation":
        """Return a copy to hand to the person concerned.

        It holds no training row but the comparables, and those without their positions,
        their labels in the index, and the columns that the model ignores. Their numbers
        and dates are rounded to about a hundredth of the column's range, and text that
        fewer than ten training rows or groups have is withheld. The sample's own cells
        all stay. Together, the cells that are left can still identify someone.

        Parameters
        ----------
        columns : list, default=()
            Columns to take from the comparables. If the model reads one, the cases'
            scores, distances, adjustments, weights and indications go too, since those
            would give the hidden cells away.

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
            Keys are strings, a missing value is None, and dates are in ISO 8601. Under
            "totals" are the sums and counts that the page works out.
        """
        return as_json(self) | {"totals": as_json(account_of(self).totals)}

    def to_html(self, *, row_labels: bool = False, column_names: Data = None) -> str:
        """Return a page that any browser shows, with no script or outside resource.

        Parameters
        ----------
        row_labels : bool, default=False
            Whether to name the training rows, by their index or their position.
        column_names : dict, default=None
            The name that a reader should see for each column. Others keep their own.

        Returns
        -------
        str
            A whole document. It holds cells of the training rows that it shows.
        """
        return as_page([self], row_labels, column_names=column_names)

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return self.to_html(row_labels=True)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The result of ``explain``: a sequence of :class:`SampleExplanation`.

    Printing it, or showing it in a notebook, gives the first ten samples.

    Attributes
    ----------
    samples : list of SampleExplanation
        One per row of X.
    contributions : DataFrame or None
        Each column's contribution to each sample's score, with a row for each sample.
        None if the model has no score.
    """

    samples: list[SampleExplanation]

    @property
    def contributions(self) -> pd.DataFrame | None:
        """Each column's contribution to each sample's score."""
        if not self.samples or any(each.contributions is None for each in self):
            return None
        frame = pd.DataFrame(
            [each.contributions for each in self], [each.label for each in self]
        )
        return frame.set_axis(self.samples[0]._column_labels or frame.columns, axis=1)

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
            for each feature; where they exist, also ``distance`` and ``share:NAME``.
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
        columns : list, default=()
            Columns to take from the comparables.

        Returns
        -------
        Explanation
            The copy, which still holds every sample's own cells.
        """
        columns = [columns] if np.isscalar(columns) else list(columns)
        return Explanation([each.redacted(columns) for each in self])

    def to_html(self, *, row_labels: bool = False, column_names: Data = None) -> str:
        """Return one page of all samples, with no script or outside resource.

        Parameters
        ----------
        row_labels : bool, default=False
            Whether to name the training rows, by their index or their position.
        column_names : dict, default=None
            The name that a reader should see for each column. Others keep their own.

        Returns
        -------
        str
            A whole document. It holds cells of the training rows that it shows.
        """
        return as_page(self.samples, row_labels, column_names=column_names)

    def _remainder(self) -> str:
        hidden = len(self) - _SHOWN_SAMPLES
        return f"... and {hidden} more samples; see to_frame()." if hidden > 0 else ""

    def __repr__(self) -> str:
        texts = [*map(repr, self.samples[:_SHOWN_SAMPLES]), self._remainder()]
        return "\n\n".join(filter(None, texts))

    def _repr_html_(self) -> str:
        return as_page(self.samples[:_SHOWN_SAMPLES], True, self._remainder())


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

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as plain JSON data.

        Returns
        -------
        dict
            Keys are strings, a missing value is None, and dates are in ISO 8601. Each
            change is a list of the old and the new cell.
        """
        return dict(as_json(self))

    def __repr__(self) -> str:
        outcome = (
            f"{label_text(self.prediction)}, with a probability of "
            f"{percent(self.distribution[self.prediction])}"
        )
        if not self.changes:
            return f"Nothing has to change: the model already predicts {outcome}."
        changes = [
            f"{label_text(name)} were {cell_text(new)} instead of {cell_text(old)}"
            for name, (old, new) in self.changes.items()
        ]
        return f"If {listed(changes)}, the model would predict {outcome}."
