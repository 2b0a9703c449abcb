"""The palette, legend and marks that all plots share."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from .._utils.typing import Array, Data

MAX_WRITTEN_COLUMNS = 14
_LETTERS_PER_INCH = 12.5
_LABEL_DISTANCES = (17, 32, 47)  # in points
_LABEL_ANGLES = np.radians([45, 135, 315, 225, 90, 0, 180, 270])


def rank_colors(n_classes: int) -> Array:
    """Return viridis from dark to light, an order that survives colour blindness."""
    return matplotlib.colormaps["viridis"](np.linspace(0.05, 0.97, n_classes))


def plain(text: object) -> str:
    """Keep matplotlib from reading a user's name or label as mathematics."""
    return str(text).replace("$", r"\$")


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
    ax.legend(
        marks,
        [plain(label) for label in scale[ranks]],
        title="Class",
        loc="upper left",
        bbox_to_anchor=(1.14 if ax.name == "3d" else 1.01, 1),
        ncols=-(-len(ranks) // 16),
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
    names = [plain(name if len(name) <= 24 else name[:23] + "…") for name in names]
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


def draw_strips(
    ax: Axes,
    strips: list[tuple[float, str, Array, Any, str]],
    headings: list[tuple[float, str]],
    training: Array,
    scale: Array,
) -> None:
    """Draw strips given as (height, name, values, class, prefix of the class)."""
    low, ranges = training.min(axis=0), np.ptp(training, axis=0)
    width, colors = len(low), rank_colors(len(scale))
    for height, _, values, label, prefix in strips:
        shades = ((values - low) / np.where(ranges > 0, ranges, 1.0)).clip(0, 1)
        box = (-0.5, width - 0.5, height + 0.42, height - 0.42)
        ax.imshow(
            [shades], cmap="Greys", vmin=-0.05, vmax=1.15, extent=box, aspect="auto"
        )
        color = colors[scale.tolist().index(label)]
        frame = Rectangle(
            (-0.5, box[3]), width, 0.84, fill=False, ec=color, lw=3.5, clip_on=False
        )
        ax.add_patch(frame)
        ax.annotate(
            prefix + plain(label),
            (box[1], height),
            (8, 0),
            textcoords="offset points",
            va="center",
        )
        if width <= MAX_WRITTEN_COLUMNS:
            write_cells(ax, height, [f"{value:.3g}" for value in values], shades)
    for height, heading in headings:
        ax.text(-0.5, height, heading, fontweight="bold", va="bottom", fontsize=9)
    ax.set_yticks([strip[0] for strip in strips], [plain(strip[1]) for strip in strips])
    ax.set(xlim=(-0.5, width - 0.5), ylim=(strips[-1][0] + 0.6, -0.6))
    ax.tick_params(length=0, pad=6)
    ax.set_frame_on(False)
