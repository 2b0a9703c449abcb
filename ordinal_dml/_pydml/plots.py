"""Repairs to the plots of pydml, and our one call to them."""

import functools
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.tri import Triangulation
from sklearn.frozen import FrozenEstimator

from .._utils.typing import Array
from .host import require_host
from .wrapping import Arguments, Function, with_arguments

_PANEL_LISTS = ("clfs", "metrics", "transformers", "dmls", "transforms")


@with_arguments
def avoid_removed_get_cmap(host: Function, given: Arguments) -> Any:
    """Mend the call to ``matplotlib.cm.get_cmap``, by choosing the colours first."""
    if given["label_colors"] is None:
        colormap, n_classes = (
            matplotlib.colormaps.get_cmap(given["cmap"]),
            len(np.unique(given["y"])),
        )
        given["label_colors"] = list(
            map(tuple, colormap(np.arange(n_classes) / n_classes))
        )
    return host(given)


@with_arguments
def renumber_frame_rows(host: Function, given: Arguments) -> Any:
    """Mend the histograms, which look positions up in a DataFrame's index."""
    if isinstance(given["X"], pd.DataFrame):
        given["X"] = given["X"].reset_index(drop=True)
    return host(given)


@with_arguments
def fit_before_order_is_lost(host: Function, given: Arguments) -> Any:
    """Mend the fit on labels that have been stripped of a Categorical's order."""
    if not given["fitted"]:
        given["clf"].fit(given["X"], given["y"])
    return host(given | {"fitted": True})


@with_arguments
def default_missing_ks(host: Function, given: Arguments) -> Any:
    """Mend ``dml_multiplot`` without ``ks``, by using ``knn_plot``'s default of 1."""
    panels = next(
        (given[name] for name in _PANEL_LISTS if given[name] is not None), None
    )
    if given["ks"] is None and panels is not None:
        given["ks"] = [1] * len(panels)
    return host(given)


@with_arguments
def keep_fitted_learner(host: Function, given: Arguments) -> Any:
    """Mend the refit of a fitted learner on its own output, if X stays unmapped."""
    if given["dml_fitted"] and not given["transform"]:
        given["dml_fitted"] = False
        if given["dml"] is not None:
            given["dml"] = FrozenEstimator(given["dml"])
    return host(given)


@with_arguments
def triangulate_upright_boundaries(host: Function, given: Arguments) -> Any:
    """Mend the 3-D plot of a boundary whose shadow on the floor is only a line."""
    import matplotlib.pyplot as plt

    if given["f"] is None or given["ax"] is None:
        given["f"] = plt.figure(**given["fig_kw"])
        given["ax"] = given["f"].add_subplot(projection="3d")
    ax = given["ax"]
    ax.plot_trisurf = functools.partial(_draw_surface, ax.plot_trisurf)
    try:
        return host(given)
    finally:
        del ax.plot_trisurf


def _draw_surface(draw: Function, x: Array, y: Array, z: Array, **style: Any) -> None:
    """Triangulate in the surface's own plane, where the host uses the floor."""
    points = np.column_stack([x, y, z])
    points -= points.mean(axis=0)
    directions, lengths, _ = np.linalg.svd(points, full_matrices=False)
    if lengths[1] > 1e-9 * lengths[0]:
        flat = directions[:, :2] * lengths[:2]
        draw(x, y, z, triangles=Triangulation(*flat.T).triangles, **style)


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
