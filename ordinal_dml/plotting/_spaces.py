"""Plots of samples in a plane of their columns, or in a learned space."""

from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.sparse import issparse
from sklearn.pipeline import Pipeline

from .._base.host import require_host
from .._display.layout import rank_colors
from .._input.features import as_real, check_features
from .._input.frames import check_same_order
from .._input.labels import positions_in
from .._pydml.plots import draw_regions
from .._stats.axes import with_rows
from .._utils.typing import Array, Data
from ..encoding._column import READ, ColumnEncoder
from ..encoding._recognition import recognise
from ..encoding._table import Cells, Table, as_frame, table_of, table_of_numbers
from ..neighbors import OrdinalKNN
from ..neighbors._votes import Queries
from ._drawing import (
    ONE_METRIC,
    add_rank_legend,
    find_part,
    fitted_classifier,
    label_features,
    new_axes,
    number_points,
    plain,
    ranked,
    scatter_classes,
)

_MOST_LEVELS = 30


def plot_classifier(
    X: Data,
    y: Data,
    clf: Any,
    *,
    attrs: Data = None,
    fitted: bool | None = None,
    label_order: Data = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a classifier's regions with pydml's ``classifier_plot``, in rank order.

    If a learner reduces wider data to two dimensions, the regions are drawn in its
    plane. Otherwise two columns are shown, with the others at their means. In a raw
    table the others hold their median or their commonest level, and rows with a missing
    value in either column are not drawn.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The points to draw.
    y : array-like of shape (n_samples,)
        Their labels.
    clf : classifier, pipeline or learner
        A learner that cannot predict is put inside an :class:`~ordinal_dml.OrdinalKNN`.
    attrs : pair of column names or numbers, default=None
        The two features to show; by default the learned plane, else the first two.
        In a raw table, the two of most importance, else the first two of numbers.
    fitted : bool, default=None
        Whether to use ``clf`` as it is, or to fit a copy; by default the former if it
        is fitted.
    label_order : array-like, default=None
        The labels from lowest to highest; by default the model's order, else y's.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    check_same_order(X=X, y=y)
    require_host()
    X = check_features(X) if issparse(X) else X
    clf = fitted_classifier(clf, X, y, fitted, label_order)
    labels = ranked(clf, y, label_order, len(X))
    plane = choose_plane(clf, X, attrs, labels.scale)
    points = np.column_stack([axis.places for axis in plane.axes])
    drawn = np.isfinite(points).all(axis=1)
    limits = np.array([axis.limits() for axis in plane.axes])
    ax = new_axes(ax)
    draw_regions(ax, plane, limits, rank_colors(len(labels.scale)))
    scatter_classes(ax, points[drawn], labels.ranks[drawn], labels.scale)
    known = positions_in(labels.scale, np.asarray(getattr(clf, "classes_", [])))
    add_rank_legend(ax, labels.scale, np.r_[labels.order_ranks, known[known >= 0]])
    across, up = plain(axis.name for axis in plane.axes)
    ax.set(xlabel=across, ylabel=up)
    for axis, ruler in zip(plane.axes, (ax.xaxis, ax.yaxis), strict=True):
        if axis.levels is not None:
            ruler.set_ticks(range(len(axis.levels)), plain(axis.levels, 20))
    if plane.axes[0].levels is not None:
        label_features(ax, plane.axes[0].levels.tolist())
    return ax


def plot_projection(
    model: Any,
    X: Data = None,
    y: Data = None,
    *,
    samples: Data = None,
    n_dims: int = 2,
    label_order: Data = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw samples on the leading axes of a learned space.

    Parameters
    ----------
    model : fitted learner, or a classifier that holds one
        The source of the map.
    X : array-like of shape (n_samples, n_features), default=None
        The points to draw; by default the training rows.
    y : array-like of shape (n_samples,), default=None
        Their labels; needed with ``X``.
    samples : array-like of shape (n_marked, n_features), default=None
        Further samples to mark, numbered from 1.
    n_dims : {2, 3}, default=2
        How many axes to draw; 3 if ``ax`` is a 3-D one.
    label_order : array-like, default=None
        The labels from lowest to highest; by default the model's order, else y's.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    check_same_order(X=X, y=y)
    learner, prepare = find_part(model, "transformer", ONE_METRIC)
    n_dims = 3 if ax is not None and ax.name == "3d" else n_dims
    if n_dims not in (2, 3) or (n_dims == 3 and ax is not None and ax.name != "3d"):
        raise ValueError(f"n_dims must be 2, or 3 with 3-D axes; got {n_dims!r}.")

    def project(rows: Data) -> Array:
        Z = check_features(as_real(learner.transform(rows)))
        return with_rows(Z.T, n_dims).T

    points = project(prepare(X))
    labels = ranked(
        model, learner.y_ if X is None and y is None else y, label_order, len(points)
    )
    ax = new_axes(ax, (7.6, 5.0), projection="3d") if n_dims == 3 else new_axes(ax)
    scatter_classes(ax, points, labels.ranks, labels.scale)
    if samples is not None:
        number_points(ax, project(prepare(samples)))
    add_rank_legend(ax, labels.scale, labels.order_ranks)
    ax.set(
        **{
            f"{name}label": f"Learned axis {i + 1}"
            for i, name in enumerate("xyz"[:n_dims])
        }
    )
    return ax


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
    base = classifier._case_base
    in_plane = replace(base, embed=np.asarray)

    def predict(points: Array) -> Array:
        votes = in_plane.votes(Queries(points), classifier._scheme)
        return classifier.label_order_[classifier._decide(classifier._tally(votes))]

    return SimpleNamespace(predict=predict), base.embed(check_features(X, classifier))
