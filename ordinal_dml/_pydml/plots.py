"""Repairs to pydml's plots and their legends, and our one call to them."""

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.tri import Triangulation
from sklearn.frozen import FrozenEstimator

from .._base.host import require_host
from .._display.wording import label_text
from .._input.features import with_names
from .._input.fitted_labels import fitted_scale, order_for_model
from .._input.labels import carried_order, encode_labels, label_values, positions_in
from .._input.nested import declared_order
from .._input.order import label_numbers
from .._utils.typing import Array, Data
from .wrapping import Arguments, Function, with_arguments

_PANEL_INCHES = 2.3
_LEGEND_INCHES = 1.4
_PANEL_LISTS = ("clfs", "metrics", "transformers", "dmls", "transforms")
_MARGIN = 0.1  # of an axis's range, as in pydml


class _PredictsCodes:
    """Stands in for a fitted classifier, whose labels the host would sort itself."""

    def __init__(self, classifier: Any, order: Array):
        self.classifier, self.order = classifier, order

    def predict(self, X: Array) -> Array:
        """Return each prediction's place in the order."""
        names = getattr(self.classifier, "feature_names_in_", None)
        codes, labels = pd.factorize(
            np.asarray(self.classifier.predict(with_names(X, names)))
        )
        places = positions_in(self.order, labels)
        if (places < 0).any():
            raise ValueError(
                f"The classifier predicts {labels[places < 0].tolist()}, which y lacks."
            )
        return places[codes]


def _order_and_codes(y: Data, classifier: Any) -> tuple[Array, Array]:
    values = label_values(y)
    if fitted_scale(classifier) is not None:
        labels = encode_labels(y, order_for_model(classifier, y))
    elif carried_order(y) is not None or label_numbers(pd.unique(values)) is not None:
        labels = encode_labels(y)
    else:
        return np.unique(values, return_inverse=True)
    return labels.order, labels.codes


def _legends(figure: Figure | None) -> list[Legend]:
    if figure is None:
        return []
    return [*figure.legends, *filter(None, (ax.get_legend() for ax in figure.axes))]


@with_arguments
def draw_in_rank_order(host: Function, arguments: Arguments) -> Any:
    """Fix the alphabetical colours, by drawing codes and then naming them.

    The classifier is fitted here, before a Categorical is stripped of its order.
    """
    X, y, classifier = arguments["X"], arguments["y"], arguments["clf"]
    if isinstance(classifier, _PredictsCodes):  # a panel of a pair plot
        return host(arguments)
    if not arguments["fitted"]:
        classifier.fit(X, y)
    order, codes = _order_and_codes(y, classifier)
    if isinstance(pairs := arguments["plot_regions"], list | tuple):
        arguments["plot_regions"] = [
            positions_in(order, np.array(pair, dtype=object)) for pair in pairs
        ]
    earlier = _legends(arguments.get("f"))
    figure = host(
        arguments
        | {"y": codes, "clf": _PredictsCodes(classifier, order), "fitted": True}
    )
    for ax in figure.axes:
        for axis in (ax.xaxis, ax.yaxis, getattr(ax, "zaxis", ax.yaxis)):
            axis.label.set_parse_math(False)
    for legend in _legends(figure):
        if legend not in earlier:
            for text, label in zip(legend.get_texts(), order, strict=True):
                text.set(text=label_text(label), parse_math=False)
    return figure


@with_arguments
def carry_learners_order(host: Function, arguments: Arguments) -> Any:
    """Put the order that only a learner declares into y, where the drawing sees it."""
    order = declared_order(arguments["dml"])
    if order is not None:
        arguments["y"] = encode_labels(arguments["y"], order).categorical()
    return host(arguments)


@with_arguments
def make_room(host: Function, arguments: Arguments) -> Any:
    """Fix the overlapping labels of many panels, and their pile of legends."""
    with rc_context({"text.parse_math": False}):  # a column may be called "$a_$"
        figure = host(arguments)
    n_rows, n_columns = figure.axes[0].get_gridspec().get_geometry()
    if "figsize" not in arguments["fig_kw"]:
        needed = _PANEL_INCHES * n_columns + _LEGEND_INCHES, _PANEL_INCHES * n_rows
        figure.set_size_inches(np.maximum(figure.get_size_inches(), needed))
    figure.set_layout_engine("constrained")
    for ax in figure.axes:
        ax.set_visible(bool(ax.collections or ax.patches))
    del figure.legends[1:]
    if figure.legends and arguments["legend_loc"] == "center right":
        figure.legends[0].set_loc("outside right center")
    return figure


@with_arguments
def spread_colors(host: Function, arguments: Arguments) -> Any:
    """Give each class its colour, from one end of the map to the other.

    The host would spread the regions' colours over those classes that the plane holds,
    and its pair plots would call ``matplotlib.cm.get_cmap``, which no longer exists.
    """
    if arguments["label_colors"] is None:
        colormap = matplotlib.colormaps.get_cmap(arguments["cmap"])
        n_classes = len(np.unique(arguments["y"]))
        arguments["label_colors"] = list(
            map(tuple, colormap(np.linspace(0, 1, n_classes)))
        )
    return host(arguments)


@with_arguments
def renumber_frame_rows(host: Function, arguments: Arguments) -> Any:
    """Fix the histograms, which look positions up in a DataFrame's index."""
    if isinstance(arguments["X"], pd.DataFrame):
        arguments["X"] = arguments["X"].reset_index(drop=True)
    return host(arguments)


@with_arguments
def fit_margins_to_axes(host: Function, arguments: Arguments) -> Any:
    """Fix the margin that all axes share, which flattens a narrow column."""
    X = pd.DataFrame(arguments["X"])
    columns = X.columns if arguments["attrs"] is None else arguments["attrs"]
    for name, column in zip(("xrange", "yrange", "zrange"), columns, strict=False):
        if name in arguments and arguments[name] is None:
            low, high = float(X[column].min()), float(X[column].max())
            margin = _MARGIN * (high - low) or 1.0
            arguments[name] = [low - margin, high + margin]
    return host(arguments)


def require_columns(n_axes: int) -> Callable[[Function], Function]:
    """Fix the IndexError on a learner with too few output dimensions."""

    def repair(host: Function, arguments: Arguments) -> Any:
        if (n_columns := np.shape(arguments["X"])[-1]) < n_axes:
            raise ValueError(
                f"This plot needs {n_axes} columns, and got {n_columns}. Raise the "
                "learner's num_dims, or pass transform=False to draw the original ones."
            )
        return host(arguments)

    return with_arguments(repair)


def follow_reordered_columns(n_axes: int) -> Callable[[Function], Function]:
    """Fix the regions of a plot that draws all the columns, in another order."""

    def repair(host: Function, arguments: Arguments) -> Any:
        X, attrs = pd.DataFrame(arguments["X"]), arguments["attrs"]
        if attrs is not None and X.shape[1] == n_axes:
            back = np.argsort(X.columns.get_indexer(attrs))
            arguments["X"] = X[list(attrs)]  # so a patched host has nothing to reorder
            predict = arguments["clf"].predict
            arguments["clf"] = SimpleNamespace(
                predict=lambda grid: predict(grid[:, back])
            )
        return host(arguments)

    return with_arguments(repair)


@with_arguments
def default_missing_ks(host: Function, arguments: Arguments) -> Any:
    """Fix ``dml_multiplot`` without ``ks``, by using ``knn_plot``'s default of 1."""
    panels = next(
        (arguments[name] for name in _PANEL_LISTS if arguments[name] is not None), None
    )
    if arguments["ks"] is None and panels is not None:
        arguments["ks"] = [1] * len(panels)
    return host(arguments)


@with_arguments
def keep_fitted_learner(host: Function, arguments: Arguments) -> Any:
    """Fix the refit of a fitted learner on its own output, if X stays unmapped."""
    if arguments["dml_fitted"] and not arguments["transform"]:
        arguments["dml_fitted"] = False
        if arguments["dml"] is not None:
            arguments["dml"] = FrozenEstimator(arguments["dml"])
    return host(arguments)


@with_arguments
def skip_empty_pipeline(host: Function, arguments: Arguments) -> Any:
    """Fix the pipeline that starts with no learner, and so hides the feature names."""
    if all(arguments[name] is None for name in ("dml", "metric", "transformer")):
        arguments["transform"] = True
    return host(arguments)


@with_arguments
def triangulate_upright_boundaries(host: Function, arguments: Arguments) -> Any:
    """Fix the 3-D plot of a boundary whose shadow on the floor is only a line."""
    import matplotlib.pyplot as plt

    if arguments["f"] is None or arguments["ax"] is None:
        arguments["f"] = plt.figure(**arguments["fig_kw"])
        arguments["ax"] = arguments["f"].add_subplot(projection="3d")
    ax = arguments["ax"]
    ax.plot_trisurf = functools.partial(_draw_surface, ax.plot_trisurf)
    try:
        return host(arguments)
    finally:
        del ax.plot_trisurf


def _draw_surface(draw: Function, x: Array, y: Array, z: Array, **style: Any) -> None:
    """Triangulate in the surface's own plane, where the host uses the floor."""
    points = np.column_stack([x, y, z])
    points -= points.mean(axis=0)
    directions, lengths, _ = np.linalg.svd(points, full_matrices=False)
    if lengths[1] > 1e-9 * lengths[0]:
        flat = directions[:, :2] * lengths[:2]
        draw(x, y, z, **style | {"triangles": Triangulation(*flat.T).triangles})


def draw_regions(ax: Any, classifier: Any, limits: Array, colors: Array) -> None:
    """Let ``classifier_plot`` shade the regions of a classifier that predicts ranks."""
    require_host().classifier_plot(
        np.zeros((len(colors), 2)),  # one row per class, from which it learns them all
        np.arange(len(colors)),
        classifier,
        fitted=True,
        f=ax.figure,
        ax=ax,
        xrange=limits[0],
        yrange=limits[1],
        grid_split=[250, 250],
        label_colors=list(map(tuple, colors)),
        label_legend=False,
        plot_points=False,
    )
