"""Plots of samples in a plane or in a learned space."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._base.host import require_host
from .._display.layout import rank_colors
from .._input.features import as_real, check_features
from .._input.frames import check_same_order
from .._input.labels import positions_in
from .._pydml.plots import draw_regions
from .._stats.axes import with_rows
from .._utils.typing import Array, Data
from ._drawing import (
    add_rank_legend,
    label_features,
    new_axes,
    number_points,
    plain,
    scatter_classes,
)
from ._models import ONE_METRIC, find_part, fitted_classifier, ranked
from ._plane import choose_plane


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
