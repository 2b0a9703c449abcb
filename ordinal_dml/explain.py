"""Explanations as plain data: the training cases behind each prediction."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from ._utils.typing import Array

__all__ = ["Explanation", "Neighbors", "SampleExplanation"]

_SHOWN_SAMPLES = 10
_SHOWN_NEIGHBORS = 15
_SHOWN_FEATURES = 12


@dataclass(frozen=True, eq=False)
class Neighbors:
    """The training rows that vote on one sample, nearest or heaviest first.

    Attributes
    ----------
    indices : ndarray of shape (k,)
        Their positions in the training set.
    row_labels : ndarray of shape (k,)
        Their labels in the training DataFrame's index, else their positions.
    classes : ndarray of shape (k,)
        Their classes.
    weights : ndarray of shape (k,)
        Their votes, which sum to 1.
    distances : ndarray of shape (k,) or None
        Their distances; None in an ensemble, whose members each have their own.
    values : ndarray of shape (k, n_features)
        Their features, as given to ``fit``.
    shares : ndarray of shape (k, n_features) or None
        For a linear map, each feature's share of the squared distance. A row sums to
        1, or to 0 at distance zero. A negative share offsets other differences.
    """

    indices: Array
    row_labels: Array
    classes: Array
    weights: Array
    distances: Array | None
    values: Array
    shares: Array | None

    def __len__(self) -> int:
        return len(self.indices)


@dataclass(frozen=True, eq=False, repr=False)
class SampleExplanation:
    """One prediction and its cases.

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
        Each class's share of the vote, lowest class first.
    neighbors : Neighbors
        The rows that voted.
    euclidean : Neighbors or None
        If asked for, the rows that would vote under the Euclidean distance.
    """

    label: Any
    values: Array
    feature_names: list[str]
    prediction: Any
    distribution: dict[Any, float]
    neighbors: Neighbors
    euclidean: Neighbors | None

    def to_frame(self) -> pd.DataFrame:
        """Return one row per neighbour.

        Returns
        -------
        DataFrame
            The columns of :meth:`Explanation.to_frame`.
        """
        frames = []
        for metric, neighbors in self._groups():
            columns = {
                "sample": [self.label] * len(neighbors),
                "prediction": [self.prediction] * len(neighbors),
                "metric": metric,
                "neighbor": np.arange(1, len(neighbors) + 1),
                **_vote_columns(neighbors),
            }
            parts = [pd.DataFrame(columns)]
            for prefix, table in (
                ("value", neighbors.values),
                ("share", neighbors.shares),
            ):
                if table is not None:
                    names = [f"{prefix}:{name}" for name in self.feature_names]
                    parts.append(pd.DataFrame(table, columns=names))
            frames.append(pd.concat(parts, axis=1))
        return pd.concat(frames, ignore_index=True)

    def _groups(self) -> list[tuple[str, Neighbors]]:
        euclidean = [] if self.euclidean is None else [("euclidean", self.euclidean)]
        return [("learned", self.neighbors), *euclidean]

    def _headline(self) -> str:
        votes = ", ".join(
            f"{c} {share:.0%}" for c, share in self.distribution.items() if share
        )
        return f"Sample {self.label}: predicted {self.prediction} (votes: {votes})"

    def _tables(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """Yield a caption and a table of text for each group, the sample on top."""
        names = self.feature_names[:_SHOWN_FEATURES]
        for metric, neighbors in self._groups():
            columns = _vote_columns(neighbors)
            body = [
                [
                    str(cell) if name in ("row", "class") else f"{cell:.3g}"
                    for cell in column
                ]
                for name, column in columns.items()
            ]
            body += [
                [f"{x:.4g}" for x in column]
                for column in neighbors.values.T[: len(names)]
            ]
            top = ["(sample)", *[""] * (len(columns) - 1)]
            top += [f"{x:.4g}" for x in self.values[: len(names)]]
            header = [*columns, *names]
            if neighbors.shares is not None:
                body.append(
                    [self._largest_share(shares) for shares in neighbors.shares]
                )
                top, header = [*top, ""], [*header, "largest share"]
            rows = list(zip(*body, strict=True))[:_SHOWN_NEIGHBORS]
            caption = f"{metric.capitalize()} neighbours"
            if len(rows) < len(neighbors):
                held = neighbors.weights[: len(rows)].sum()
                caption += (
                    f", {len(rows)} of {len(neighbors)}, with {held:.0%} of the vote"
                )
            if len(names) < len(self.feature_names):
                caption += (
                    f" (first {len(names)} of {len(self.feature_names)} features)"
                )
            yield caption, pd.DataFrame([top, *rows], columns=header)

    def _largest_share(self, shares: Array) -> str:
        column = shares.argmax()
        return (
            f"{self.feature_names[column]} {shares[column]:.0%}" if shares.any() else ""
        )

    def __repr__(self) -> str:
        tables = (
            f"{caption}\n{table.to_string(index=False)}"
            for caption, table in self._tables()
        )
        return "\n".join([self._headline(), *tables])

    def _repr_html_(self) -> str:
        tables = "".join(
            f"<p>{escape(caption)}</p>{table.to_html(index=False, escape=True)}"
            for caption, table in self._tables()
        )
        # The classes stop notebooks from reading dollar signs as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><strong>{escape(self._headline())}</strong></p>{tables}</div>"
        )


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
            for each feature; where they exist, also ``distance`` and ``share:NAME``.
        """
        return pd.concat(
            [sample.to_frame() for sample in self.samples], ignore_index=True
        )

    def _remainder(self) -> list[str]:
        hidden = len(self) - _SHOWN_SAMPLES
        return [f"... and {hidden} more samples; see to_frame()."] if hidden > 0 else []

    def __repr__(self) -> str:
        return "\n\n".join(
            [*map(repr, self.samples[:_SHOWN_SAMPLES]), *self._remainder()]
        )

    def _repr_html_(self) -> str:
        shown = [sample._repr_html_() for sample in self.samples[:_SHOWN_SAMPLES]]
        return "".join(shown + [f"<p>{line}</p>" for line in self._remainder()])


def _vote_columns(neighbors: Neighbors) -> dict[str, Array]:
    columns = {"row": neighbors.row_labels, "class": neighbors.classes}
    if neighbors.distances is not None:
        columns["distance"] = neighbors.distances
    return columns | {"weight": neighbors.weights}
