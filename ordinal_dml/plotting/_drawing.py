"""What all plots share: finding a model's parts, the palette, legends and marks."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._display.layout import rank_colors
from .._display.wording import told_apart
from .._input.fitted_labels import order_for_model
from .._input.labels import Labels, encode_labels
from .._input.nested import fresh_copy
from .._input.pipelines import Step, locate
from .._utils.typing import Array, Data
from ..neighbors import OrdinalKNN

_LETTERS_PER_INCH = 12.5
_LABEL_DISTANCES = (17, 32, 47)  # in points
_LABEL_ANGLES = np.radians([45, 135, 315, 225, 90, 0, 180, 270])
ONE_METRIC = (
    "one learned metric: a fitted learner, or a classifier that holds one. An ensemble "
    "has one for each of its estimators_, and the Euclidean distance has none"
)


def plain(names: Iterable[object], width: int = 40) -> list[str]:
    """Shorten a user's names, and keep matplotlib from reading them as mathematics."""
    return [text.replace("$", r"\$") for text in told_apart(names, width)]


def new_axes(
    ax: Axes | None, size: tuple[float, float] = (6.4, 4.4), **options: Any
) -> Any:
    """Return the given axes, or those of a new figure of this size."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt  # only now, because it picks a backend

    return plt.figure(figsize=size, layout="constrained").add_subplot(**options)


def scatter_classes(ax: Any, points: Array, ranks: Array, scale: Array) -> None:
    """Draw points in their class's colour, mixed so that no class hides the others."""
    order = np.random.default_rng(0).permutation(len(points))
    depth = {"depthshade": False} if points.shape[1] == 3 else {}
    ax.scatter(
        *points[order].T,
        c=rank_colors(len(scale))[ranks[order]],
        s=float(np.clip(12_000 / len(points), 4, 26)),
        edgecolors="0.15",
        linewidths=0.3 if len(points) < 3000 else 0,
        **depth,
    )


def add_rank_legend(ax: Any, scale: Array, ranks: Data) -> None:
    """List the classes with these ranks beside the axes, lowest first."""
    ranks, colors = np.unique(ranks), rank_colors(len(scale))
    if ax.name == "3d":
        ax.set_anchor("W")  # the layout engine leaves no room beside square axes
    marks = [
        Line2D([], [], ls="", marker="o", mfc=colors[r], mec="0.15", mew=0.5)
        for r in ranks
    ]
    side_legend(ax, marks, plain(scale[ranks]), "Class")


def side_legend(ax: Any, marks: list[Any], texts: list[str], title: str) -> None:
    """Put a legend to the right of the axes."""
    ax.legend(
        marks,
        texts,
        title=title,
        loc="upper left",
        bbox_to_anchor=(1.14 if ax.name == "3d" else 1.01, 1),
        ncols=-(-len(marks) // 16),
        frameon=False,
    )


def number_points(ax: Any, points: Array) -> None:
    """Mark points and number them from 1, each number in the emptiest place nearby."""
    style = {"marker": "X", "markersize": 9, "mfc": "crimson", "mec": "white", "ls": ""}
    ax.plot(*points.T, zorder=10, **style)
    box = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": "crimson"}
    if points.shape[1] == 3:
        for number, point in enumerate(points, 1):
            lifted = point + np.array([0, 0, 0.07 * np.ptp(ax.get_zlim())])
            ax.text(*lifted, str(number), bbox=box, zorder=11, ha="center", fontsize=9)
        return
    ax.autoscale_view()
    ax.apply_aspect()
    anchors = ax.transData.transform(points) * 72 / ax.figure.dpi
    turns = np.column_stack([np.cos(_LABEL_ANGLES), np.sin(_LABEL_ANGLES)])
    offsets = np.vstack([distance * turns for distance in _LABEL_DISTANCES])
    taken = anchors
    for number, (point, anchor) in enumerate(zip(points, anchors, strict=True), 1):
        room = np.linalg.norm((anchor + offsets)[:, np.newaxis] - taken, axis=2).min(
            axis=1
        )
        offset = offsets[np.minimum(room, 16.5).argmax()]
        taken = np.vstack([taken, anchor + offset])
        ax.annotate(
            str(number),
            point,
            offset,
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=9,
            bbox=box,
            arrowprops={"arrowstyle": "-", "color": "crimson", "shrinkA": 0},
            zorder=11,
        )


def label_features(ax: Axes, names: list[str]) -> None:
    """Name the columns of a grid along the x axis, slanted if they would collide."""
    names = plain(names, 24)
    room = _LETTERS_PER_INCH * ax.bbox.width / ax.figure.dpi
    crowded = len(names) * max(map(len, names)) > room
    slant: dict[str, Any] = (
        {"rotation": 50, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    )
    ax.set_xticks(
        range(len(names)), names, fontsize=9 if len(names) <= 20 else 8, **slant
    )


def write_cells(ax: Axes, height: float, texts: list[str], shades: Array) -> None:
    """Write in a row of cells, in white where they are dark."""
    for column, (text, shade) in enumerate(zip(texts, shades, strict=True)):
        color = "white" if shade > 0.6 else "black"
        ax.text(column, height, text, color=color, ha="center", va="center", fontsize=8)


def find_part(model: Any, needed: str, description: str) -> tuple[Any, Step]:
    """Return the fitted part with this attribute, and what turns X into its input."""
    check_is_fitted(model)
    if (found := locate(model, needed)) is None:
        raise ValueError(f"This plot needs {description}; got {type(model).__name__}.")
    part, steps = found

    def prepare(X: Data) -> Data:
        for step in steps if X is not None else []:
            X = step(X)
        return X

    return part, prepare


def ranked(model: Any, y: Data, label_order: Data, n_rows: int) -> Labels:
    labels = encode_labels(
        y, order_for_model(model, y) if label_order is None else label_order
    )
    if len(labels.codes) != n_rows:
        raise ValueError(f"X has {n_rows} rows and y has {len(labels.codes)}.")
    return labels


def fitted_classifier(
    model: Any, X: Data, y: Data, fitted: bool | None, label_order: Data
) -> Any:
    """Return something that predicts: the model if fitted, else a fitted copy."""
    if fitted is None:
        # pydml's learners have trailing underscores from birth, so ask for the results.
        last = model[-1] if isinstance(model, Pipeline) else model
        fitted = any(hasattr(last, name) for name in ("classes_", "X_", "trX"))
    if not hasattr(model, "predict"):
        model = OrdinalKNN(7, FrozenEstimator(model) if fitted else model)
    elif fitted:
        return getattr(model, "best_estimator_", model)
    else:
        model = fresh_copy(model)
    if label_order is not None:
        y = encode_labels(y, label_order).categorical()
    model.fit(X, y)
    return getattr(model, "best_estimator_", model)
