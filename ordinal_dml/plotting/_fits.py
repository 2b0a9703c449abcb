"""Plots of what a model has learned, and of how well."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from .._display.layout import rank_colors
from .._input.features import as_real, feature_names
from .._input.fitted_labels import exceedance_of, order_for_model
from .._input.frames import check_same_order
from .._input.labels import positions_in
from .._stats.distributions import calibration_curves
from .._utils.params import NONE, check_value, integer
from .._utils.typing import Array, Data
from ._drawing import (
    ONE_METRIC,
    find_part,
    label_features,
    new_axes,
    plain,
    ranked,
    scatter_classes,
    side_legend,
    write_cells,
)

_MAX_FEATURES = 40
_MAX_WRITTEN_COLUMNS = 14
_MAX_AXES = 8
_MAX_CUTS = 12


def plot_metric(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw how far a standard deviation of each feature moves along each axis.

    It shows up to 8 axes and the 40 features that move a sample most.

    Parameters
    ----------
    model : fitted linear learner, or a classifier that holds one
        The source of the map.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    learner, _ = find_part(model, "transformer", ONE_METRIC)
    if hasattr(learner, "kernel_"):
        raise ValueError("A kernel map does not act on features; use plot_projection.")
    effects = as_real(learner.transformer()) * np.std(learner.X_, axis=0)
    totals = np.linalg.norm(effects, axis=0)
    columns = np.argsort(-totals, kind="stable")[:_MAX_FEATURES]
    effects = effects[:_MAX_AXES]
    table = np.vstack([totals, effects])[:, columns] / (totals.max() or 1.0)
    size = (np.clip(2.6 + 0.45 * len(columns), 5.5, 12), 1.7 + 0.36 * len(table))
    ax = new_axes(ax, size)
    image = ax.imshow(table, cmap="PuOr_r", vmin=-1, vmax=1, aspect="auto")
    if len(columns) <= _MAX_WRITTEN_COLUMNS:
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
    """Draw the chain count after each step of a search.

    "es" and "de" count chains under the learned map alone. The result and the start are
    counted with the residual, so their lines can then lie below the search's.

    Parameters
    ----------
    model : fitted CMOML or KCMOML, or a classifier that holds one
        The learner whose search to draw.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    learner, _ = find_part(model, "history_", "a fitted CMOML or KCMOML")
    figures, colors = learner.metadata(), rank_colors(3)
    ax = new_axes(ax, (6.4, 3.6))
    steps = np.arange(1, len(learner.history_) + 1)
    ax.plot(steps, learner.history_, marker=".", color=colors[0], label="Search")
    for key, name, style, color in (
        ("final_objective", "Result", "-", colors[1]),
        ("initial_objective", "Start", "--", colors[1]),
        ("euclidean_objective", "Euclidean", ":", "0.4"),
    ):
        ax.axhline(figures[key], linestyle=style, color=color, label=name, zorder=1)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.set(xlabel="Step", ylabel="Chains")
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    return ax


def plot_thresholds(
    model: Any, X: Data = None, y: Data = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the scores of each true class, against the thresholds that cut them.

    Parameters
    ----------
    model : fitted MCVSVOR, KMCVSVOR or OrdinalCaseClassifier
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
    check_same_order(X=X, y=y)
    svor, prepare = find_part(model, "thresholds_", "a fitted MCVSVOR or KMCVSVOR")
    if svor.thresholds_ is None:
        raise ValueError(
            "This plot needs thresholds, which a model without a guide lacks."
        )
    scores = svor.predict_latent(prepare(X))
    labels = ranked(svor, svor.y_ if X is None and y is None else y, None, len(scores))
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
    ax.set_yticks(range(len(labels.order)), plain(labels.order))
    ax.set(
        xlim=(left, right), xlabel="Score, cut at the thresholds", ylabel="True class"
    )
    return ax


def plot_importances(
    model: Any, *, n_columns: int | None = 15, ax: Axes | None = None
) -> Axes:
    """Draw the columns' importances, the largest on top.

    Parameters
    ----------
    model : fitted learner or OrdinalCaseClassifier, or a model that holds one
        The source of ``feature_importances_``.
    n_columns : int or None, default=15
        How many columns get a bar of their own; None is all.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    check_value("n_columns", n_columns, integer(1) | NONE)
    classifier, _ = find_part(
        model, "feature_importances_", "a fitted learner or OrdinalCaseClassifier"
    )
    shares = classifier.feature_importances_
    names = feature_names(classifier, len(shares))
    order = np.argsort(-shares, kind="stable")
    shown = order[:n_columns]
    ax = new_axes(ax, (6.4, 1.0 + 0.28 * len(shown)))
    bars = ax.barh(range(len(shown)), shares[shown], color=rank_colors(4)[1])
    ax.bar_label(bars, fmt="{:.1%}", padding=3, fontsize=9)
    ax.set_yticks(range(len(shown)), plain(names[column] for column in shown))
    title = "Share of all contributions to the score"
    if hasattr(classifier, "transformer"):
        title = "Share of the movement in the learned space"
    if len(rest := order[len(shown) :]):
        left = shares[rest].sum()
        title += f"\n(the other {len(rest)} of {len(order)} columns have {left:.0%})"
    ax.set(xlabel=title, ylim=(len(shown) - 0.4, -0.6), xlim=(0, 1.14 * shares.max()))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_calibration(
    model: Any,
    X: Data,
    y: Data,
    *,
    n_bins: int = 10,
    label_order: Data = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the observed share above each class against the predicted P(y > c).

    Calibrated probabilities follow the diagonal.

    Parameters
    ----------
    model : fitted classifier
        Ours or any other with ``predict_proba``.
    X : array-like or table of shape (n_samples, n_features)
        Samples that the model was not fitted on.
    y : array-like of shape (n_samples,)
        Their labels.
    n_bins : int, default=10
        The points on a line, each of which stands for equally many samples.
    label_order : array-like, default=None
        The labels from lowest to highest; by default the model's order, else y's.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on, with a line for each cut between classes, or for twelve that
        are evenly spread.
    """
    check_same_order(X=X, y=y)
    check_value("n_bins", n_bins, integer(1))
    find_part(model, "predict_proba", "a fitted classifier with predict_proba")
    order = order_for_model(model, y) if label_order is None else label_order
    scale, above = exceedance_of(model, X, y, order)
    ranks = ranked(model, y, scale, len(above)).ranks
    curves = calibration_curves(ranks, above, np.ones(len(ranks)), n_bins)
    return draw_calibration(new_axes(ax, (6.4, 4.6)), curves, scale)


def draw_calibration(ax: Axes, curves: list[Array], scale: Array) -> Axes:
    """Draw each cut's predicted and observed shares, for at most twelve cuts."""
    lines, colors, labels = [], rank_colors(len(scale)), plain(scale)
    cuts = np.linspace(0, len(curves) - 1, min(len(curves), _MAX_CUTS))
    for cut in cuts.round().astype(int):
        name = f"above {labels[cut]}"
        lines += ax.plot(
            *curves[cut][:2], marker="o", ms=4, color=colors[cut], label=name
        )
    ax.plot([0, 1], [0, 1], color="0.5", linestyle=":", zorder=0)
    ax.set(xlabel="Predicted probability", ylabel="Observed share")
    side_legend(ax, lines, [str(line.get_label()) for line in lines], "Class")
    return ax
