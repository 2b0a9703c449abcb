"""Pictures of ordinal models.

Each function takes an ``ax``, returns it, and shows nothing. Classes always run from
dark (lowest) to light (highest), and legends list them in that order. In place of a
model, a fitted ``Pipeline`` or search that ends in it will do.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._data.features import check_features, feature_names, with_names
from .._data.labels import Labels, encode_labels, order_for_model, positions_in
from .._pydml.host import require_host
from .._pydml.plots import draw_regions
from .._utils.linalg import with_rows
from .._utils.params import NONE, check_value, integer
from .._utils.typing import Array, Data
from ._drawing import (
    MAX_WRITTEN_COLUMNS,
    add_rank_legend,
    draw_strips,
    label_features,
    new_axes,
    number_points,
    plain,
    rank_colors,
    scatter_classes,
    write_cells,
)
from ._regions import choose_plane, fitted_classifier

__all__ = [
    "plot_classifier",
    "plot_history",
    "plot_metric",
    "plot_neighbors",
    "plot_projection",
    "plot_thresholds",
]

_MAX_FEATURES = 40
_MAX_AXES = 8


def _unwrap(model: Any, needed: str, description: str) -> tuple[Any, Pipeline | None]:
    """Find the fitted part with this attribute, and the pipeline steps before it."""
    check_is_fitted(model)
    model = getattr(model, "best_estimator_", model)
    steps = (
        [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    )
    for position, step in reversed(list(enumerate(steps))):
        for part in (step, getattr(step, "dml_algorithm_", None)):
            if hasattr(part, needed):
                return part, model[:position] if position else None
    raise ValueError(f"This plot needs {description}; got {type(model).__name__}.")


def _prepared(before: Pipeline | None, X: Data) -> Data:
    return X if before is None or X is None else before.transform(X)


def _ranked(model: Any, y: Data, label_order: Data, n_rows: int) -> Labels:
    labels = encode_labels(
        y, order_for_model(model, y) if label_order is None else label_order
    )
    if len(labels.codes) != n_rows:
        raise ValueError(f"X has {n_rows} rows and y has {len(labels.codes)}.")
    return labels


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
    plane. Otherwise two features are shown, with the others at their means.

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
    require_host()
    clf = fitted_classifier(clf, X, y, fitted, label_order)
    labels = _ranked(clf, y, label_order, len(X))
    plane = choose_plane(clf, X, attrs, labels.scale)
    points = plane.X[:, plane.columns]
    margins = 0.06 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1.0)
    limits = np.column_stack(
        [points.min(axis=0) - margins, points.max(axis=0) + margins]
    )
    ax = new_axes(ax)
    draw_regions(ax, plane, limits, rank_colors(len(labels.scale)))
    scatter_classes(ax, points, labels.ranks, labels.scale)
    known = positions_in(labels.scale, np.asarray(getattr(clf, "classes_", [])))
    add_rank_legend(ax, labels.scale, np.r_[labels.order_ranks, known[known >= 0]])
    ax.set(xlabel=plain(plane.axis_names[0]), ylabel=plain(plane.axis_names[1]))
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
    model : fitted learner, or an OrdinalKNN that holds one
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
    learner, before = _unwrap(model, "transformer", "a fitted metric learner")
    n_dims = 3 if ax is not None and ax.name == "3d" else n_dims
    if n_dims not in (2, 3) or (n_dims == 3 and ax is not None and ax.name != "3d"):
        raise ValueError(f"n_dims must be 2, or 3 with 3-D axes; got {n_dims!r}.")

    def project(rows: Data) -> Array:
        return with_rows(check_features(learner.transform(rows)).T, n_dims).T

    points = project(_prepared(before, X))
    labels = _ranked(
        model, learner.y_ if X is None and y is None else y, label_order, len(points)
    )
    ax = new_axes(ax, (7.6, 5.0), projection="3d") if n_dims == 3 else new_axes(ax)
    scatter_classes(ax, points, labels.ranks, labels.scale)
    if samples is not None:
        number_points(ax, project(_prepared(before, samples)))
    add_rank_legend(ax, labels.scale, labels.order_ranks)
    ax.set(
        **{
            f"{name}label": f"Learned axis {i + 1}"
            for i, name in enumerate("xyz"[:n_dims])
        }
    )
    return ax


def plot_neighbors(
    model: Any, sample: Data, *, n_neighbors: int | None = 3, ax: Axes | None = None
) -> Axes:
    """Draw a sample with its learned and its Euclidean neighbours, as feature strips.

    A cell's shade is the feature's place in its training range, darker for larger.
    A strip's frame is its class; the sample's is the predicted one.

    Parameters
    ----------
    model : fitted OrdinalKNN or OrdinalMetricEnsemble
        The classifier to explain.
    sample : array-like of shape (n_features,) or (1, n_features)
        The sample.
    n_neighbors : int or None, default=3
        How many of each kind of voter to show; None is all.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    check_value("n_neighbors", n_neighbors, integer(1) | NONE)
    classifier, before = _unwrap(model, "explain", "an OrdinalKNN or an ensemble")
    if isinstance(sample, pd.Series):
        sample = sample.to_frame().T
    elif not isinstance(sample, pd.DataFrame):
        sample = with_names(
            np.atleast_2d(sample), getattr(model, "feature_names_in_", None)
        )
    if len(sample) != 1:
        raise ValueError(f"sample must be one row; got {len(sample)}.")
    case = classifier.explain(_prepared(before, sample), euclidean=True)[0]

    strips = [(0.0, "Sample", case.values, case.prediction, "predicted ")]
    headings = []
    for title, group in (("Learned", case.neighbors), ("Euclidean", case.euclidean)):
        top = strips[-1][0] + 1.9
        headings.append((top - 0.6, f"{title} neighbours"))
        strips += [
            (
                top + 1.15 * i,
                f"row {group.row_labels[i]}",
                group.values[i],
                group.classes[i],
                "",
            )
            for i in range(len(group))[:n_neighbors]
        ]
    size = (np.clip(3.5 + 0.45 * len(case.values), 6, 12), 1.4 + 0.36 * strips[-1][0])
    ax = new_axes(ax, size)
    draw_strips(ax, strips, headings, classifier.X_, classifier.label_scale_)
    label_features(ax, case.feature_names)
    return ax


def plot_metric(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw how far a standard deviation of each feature moves along each axis.

    It shows up to 8 axes and the 40 features that move a sample most.

    Parameters
    ----------
    model : fitted linear learner, or an OrdinalKNN that holds one
        The source of the map.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    learner, _ = _unwrap(model, "transformer", "a fitted metric learner")
    if hasattr(learner, "kernel_"):
        raise ValueError("A kernel map does not act on features; use plot_projection.")
    effects = learner.transformer() * np.std(learner.X_, axis=0)
    totals = np.linalg.norm(effects, axis=0)
    columns = np.argsort(-totals, kind="stable")[:_MAX_FEATURES]
    effects = effects[:_MAX_AXES]
    table = np.vstack([totals, effects])[:, columns] / (totals.max() or 1.0)
    size = (np.clip(2.6 + 0.45 * len(columns), 5.5, 12), 1.7 + 0.36 * len(table))
    ax = new_axes(ax, size)
    image = ax.imshow(table, cmap="PuOr_r", vmin=-1, vmax=1, aspect="auto")
    if len(columns) <= MAX_WRITTEN_COLUMNS:
        for row, (values, shades) in enumerate(zip(table, np.abs(table), strict=True)):
            write_cells(ax, row, [f"{value:.2f}" for value in values], shades)
    ax.axhline(0.5, color="white", linewidth=4)
    ax.set_yticks(
        range(len(table)), ["All axes", *(f"Axis {i}" for i in range(1, len(table)))]
    )
    names = feature_names(learner, len(totals))
    label_features(ax, [names[column] for column in columns])
    ax.figure.colorbar(
        image, ax=ax, label="Relative effect", ticks=[-1, 0, 1], pad=0.02
    )
    return ax


def plot_history(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the chain count of each generation of a search.

    Parameters
    ----------
    model : fitted CMOML or KCMOML, or an OrdinalKNN that holds one
        The learner whose search to draw.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    learner, _ = _unwrap(model, "history_", "a fitted CMOML or KCMOML")
    figures, colors = learner.metadata(), rank_colors(3)
    ax = new_axes(ax, (6.4, 3.6))
    generations = np.arange(1, len(learner.history_) + 1)
    ax.plot(generations, learner.history_, marker=".", color=colors[0], label="Search")
    for key, name, style, color in (
        ("final_objective", "Result", "-", colors[1]),
        ("initial_objective", "Start", "--", colors[1]),
        ("euclidean_objective", "Euclidean", ":", "0.4"),
    ):
        ax.axhline(figures[key], linestyle=style, color=color, label=name, zorder=1)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.set(xlabel="Generation", ylabel="Chains")
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    return ax


def plot_thresholds(
    model: Any, X: Data = None, y: Data = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the scores of each true class, against the thresholds that cut them.

    Parameters
    ----------
    model : fitted MCVSVOR or KMCVSVOR
        The threshold model.
    X : array-like of shape (n_samples, n_features), default=None
        The samples to score; by default the training rows.
    y : array-like of shape (n_samples,), default=None
        Their labels; needed with ``X``.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on. Each band has the colour of the class predicted in it.
    """
    svor, before = _unwrap(model, "thresholds_", "a fitted MCVSVOR or KMCVSVOR")
    scores = svor.predict_latent(_prepared(before, X))
    labels = _ranked(svor, svor.y_ if X is None and y is None else y, None, len(scores))
    ax = new_axes(ax, (6.4, np.clip(1.6 + 0.4 * len(labels.order), 3, 10)))
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(scores))
    scatter_classes(
        ax, np.column_stack([scores, labels.codes + jitter]), labels.ranks, labels.scale
    )
    for threshold in svor.thresholds_[np.isfinite(svor.thresholds_)]:
        ax.axvline(threshold, color="0.2", linestyle="--", linewidth=1)
    left, right = ax.get_xlim()
    edges = np.r_[left, svor.thresholds_, right].clip(left, right)
    colors = rank_colors(len(labels.scale))[
        positions_in(labels.scale, svor.label_order_)
    ]
    for low, high, color in zip(edges[:-1], edges[1:], colors, strict=True):
        ax.axvspan(low, high, color=color, alpha=0.18, linewidth=0, zorder=0)
    ax.set_yticks(range(len(labels.order)), [plain(label) for label in labels.order])
    ax.set(
        xlim=(left, right), xlabel="Score, cut at the thresholds", ylabel="True class"
    )
    return ax
