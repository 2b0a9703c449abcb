"""Choose the plane in which a classifier's regions are drawn, and predict in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from .._input.features import check_features
from .._input.labels import positions_in
from .._utils.typing import Array, Data
from ..encoding._column import READ, ColumnEncoder
from ..encoding._recognition import recognise
from ..encoding._table import Cells, Table, as_frame, table_of, table_of_numbers
from ..neighbors import OrdinalKNN

_MOST_LEVELS = 30


@dataclass(frozen=True)
class Axis:
    """A column laid along a line; its ``levels``, if any, stand at 0, 1, ..."""

    name: str
    column: int
    places: Array
    levels: Array | None = None

    def limits(self) -> tuple[float, float]:
        """Return the stretch to draw."""
        if self.levels is not None:
            return -0.5, len(self.levels) - 0.5
        finite = self.places[np.isfinite(self.places)]
        margin = 0.06 * (np.ptp(finite) or 1.0)
        return finite.min() - margin, finite.max() + margin

    def cells_at(self, places: Array) -> Array:
        """Return the column's values at these places."""
        if self.levels is None:
            return places
        return self.levels[places.round().astype(int).clip(0, len(self.levels) - 1)]


@dataclass(frozen=True)
class Plane:
    """Two columns of a classifier's input, with the others held at a typical row."""

    classifier: Any
    typical: Table
    axes: list[Axis]
    scale: Array

    def predict(self, grid: Array) -> Array:
        """Return the rank predicted at each point of the plane."""
        table = self.typical.take(np.zeros(len(grid), dtype=int))
        for axis, places in zip(self.axes, grid.T, strict=True):
            cells = table.columns[axis.column]
            table.columns[axis.column] = Cells(
                cells.name, axis.cells_at(places), cells.categories, cells.ordered
            )
        X = table.as_given()
        names = getattr(self.classifier, "feature_names_in_", None)
        if names is not None and isinstance(X, np.ndarray):
            X = pd.DataFrame(X, columns=names)
        codes, labels = pd.factorize(np.asarray(self.classifier.predict(X)))
        return positions_in(self.scale, labels)[codes]


def choose_plane(classifier: Any, X: Data, attrs: Data, scale: Array) -> Plane:
    """Take a learned plane that holds all the classifier sees, else two columns."""
    classifier.predict(X)  # it knows best what is wrong with an X
    table = table_of(X, *as_frame(X))
    is_named = table.container != "array"
    names = [cells.name for cells in table.columns]
    titles = [
        str(name) if is_named and isinstance(name, str) else f"x{name}"
        for name in names
    ]
    if attrs is None and len(names) > 2 and (reduced := _reduced(classifier, X)):
        classifier, table = reduced[0], table_of_numbers(reduced[1])
        names, titles = [0, 1], ["Learned axis 1", "Learned axis 2"]

    if all(_is_complete_numbers(cells) for cells in table.columns):
        axes = [
            Axis(titles[j], j, cells.values * 1.0)
            for j, cells in enumerate(table.columns)
        ]
        typical = [
            Cells(cells.name, cells.values.mean(keepdims=True, dtype=float))
            for cells in table.columns
        ]
    else:
        codes = [recognise(cells, is_plain=True).encoder for cells in table.columns]
        found = map(_axis, titles, range(len(names)), table.columns, codes)
        ranking = getattr(classifier, "feature_importances_", np.zeros(len(names)))
        axes = sorted(
            filter(None, found),
            key=lambda axis: (-ranking[axis.column], axis.levels is not None),
        )
        typical = list(map(_typical_cell, table.columns, codes))
    by_name = {names[axis.column]: axis for axis in axes}
    attrs = list(by_name)[:2] if attrs is None else list(attrs)
    if len(set(attrs)) != 2 or len(attrs) != 2 or not set(attrs) <= set(by_name):
        raise ValueError(
            "A plane needs two different columns of numbers or of a few levels, out of "
            f"{list(by_name)}; got {attrs}. plot_projection draws any table."
        )
    return Plane(
        classifier,
        Table(typical, table.container),
        [by_name[name] for name in attrs],
        scale,
    )


def _is_complete_numbers(cells: Cells) -> bool:
    return cells.values.dtype.kind in "biuf" and bool(np.isfinite(cells.values).all())


def _axis(
    name: str, column: int, cells: Cells, encoder: ColumnEncoder | None
) -> Axis | None:
    if encoder is None:
        return None
    is_few = encoder.levels is not None and len(encoder.levels) <= _MOST_LEVELS
    if encoder.kind != "number" and not is_few:
        return None
    reading = encoder.read(cells)
    places = np.where(reading.states >= READ, reading.values, np.nan)
    jitter = np.random.default_rng(column).uniform(-0.3, 0.3, len(places))
    return Axis(name, column, places + jitter * is_few, encoder.levels)


def _typical_cell(cells: Cells, encoder: ColumnEncoder | None) -> Cells:
    """Return a column's median cell, or one of its commonest level."""
    row = 0
    if encoder is not None:
        reading = encoder.read(cells)
        if len(rows := np.flatnonzero(reading.states == READ)):
            rows = rows[np.argsort(encoder.places(reading)[rows], kind="stable")]
            row = rows[len(rows) // 2 if encoder.is_ordered else 0]
    return cells.take([row])


def _reduced(classifier: Any, X: Data) -> tuple[Any, Array] | None:
    """Return the final classifier and its input, if that input has two columns."""
    if isinstance(classifier, Pipeline):
        X = classifier[:-1].transform(X) if len(classifier) > 1 else X
        classifier = classifier[-1]
        if np.shape(X)[1] == 2:
            return classifier, check_features(X)
    if not isinstance(classifier, OrdinalKNN) or classifier._embedding.shape[1] != 2:
        return None
    in_plane = OrdinalKNN(
        classifier.n_neighbors_,
        weights=classifier.weights,
        penalty=classifier.penalty,
        label_order=classifier._label_scale,
    )
    return in_plane.fit(
        classifier._embedding, classifier.y_
    ), classifier._case_base.embed(check_features(X, classifier))
