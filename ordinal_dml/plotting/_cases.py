"""Plots of one prediction and its cases."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .._data.features import with_names
from .._utils.palette import rank_colors
from .._utils.params import NONE, check_value, integer
from .._utils.typing import Array, Data
from .._utils.wording import MISSING, percent
from ..explain import Explanation, SampleExplanation
from ..explain._story import CLOSE, MARK_MEANINGS, SAME, CaseTable, Story
from ._models import find_part
from ._sheet import Sheet, text_width

_MARK_COLORS = {SAME: "#b5e0c2", CLOSE: "#e4f3e9"}
_UP, _DOWN, _FAINT, _ALARM = "#c8551b", "#2b6cb0", "#565d66", "#a33a00"
# In font sizes. A wider sheet shows more columns, and shrinks when put in a paper.
_WIDTH_RANGE = (58, 84)
_PADDING = 1.0


def plot_explanation(
    model: Any,
    sample: Data = None,
    *,
    n_neighbors: int | None = 6,
    ax: Axes | None = None,
) -> Axes:
    """Draw what ``explain`` says of one sample: the vote, the pushes and the cases.

    Parameters
    ----------
    model : fitted voting classifier, or an explanation of one sample
        What to draw.
    sample : one row, default=None
        The sample, as a Series, a list or a table; not needed with an explanation.
    n_neighbors : int or None, default=6
        How many cases to show; None is all.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    story, sheet = _begin(_explained(model, sample, euclidean=False), n_neighbors)
    if novelty := story.novelty():
        sheet.paragraph(novelty, color=_ALARM if story.is_novel() else _FAINT)
    sheet.heading("The vote, lowest class first")
    _add_votes(sheet, story.votes())
    if score := story.score():
        sheet.heading("Why")
        sheet.paragraph(score, color=_FAINT)
        _add_pushes(sheet, story.pushes())
    _add_tables(sheet, story)
    if contrasts := list(story.contrasts()):
        sheet.heading("Nearest cases of other classes")
        for contrast in contrasts:
            sheet.paragraph(contrast)
    return _finish(sheet, ax)


def plot_neighbors(
    model: Any, sample: Data, *, n_neighbors: int | None = 3, ax: Axes | None = None
) -> Axes:
    """Draw a sample above its learned and its Euclidean neighbours.

    The columns that matter most are shown, and cells like the sample's are shaded.

    Parameters
    ----------
    model : fitted voting classifier
        The classifier to explain.
    sample : one row
        The sample, as a Series, a list or a table.
    n_neighbors : int or None, default=3
        How many of each kind of voter to show; None is all.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    story, sheet = _begin(_explained(model, sample, euclidean=True), n_neighbors)
    _add_tables(sheet, story)
    return _finish(sheet, ax)


def _explained(model: Any, sample: Data, euclidean: bool) -> SampleExplanation:
    if isinstance(model, SampleExplanation):
        return model
    if not isinstance(model, Explanation):
        classifier, prepare = find_part(
            model, "explain", "a classifier that votes with cases"
        )
        model = classifier.explain(
            prepare(_one_row(sample, model)), euclidean=euclidean
        )
    if len(model) != 1:
        raise ValueError(f"The explanation must be of one row; got {len(model)}.")
    return model.samples[0]


def _one_row(sample: Data, model: Any) -> Data:
    if sample is None:
        raise ValueError("Pass the sample to explain, or an explanation of it.")
    if isinstance(sample, str):
        sample = [sample]
    elif isinstance(sample, pd.Series) and len(sample) == getattr(
        model, "n_features_in_", len(sample)
    ):
        if len(sample) > 1 or hasattr(model, "feature_names_in_"):
            sample = sample.to_frame().T.infer_objects()
    elif isinstance(sample, list | tuple | np.ndarray):
        cells = np.array(sample, ndmin=2, dtype=getattr(sample, "dtype", object))
        sample = with_names(cells, getattr(model, "feature_names_in_", None))
    if len(sample) != 1:
        raise ValueError(f"sample must be one row; got {len(sample)}.")
    return sample


def _begin(sample: SampleExplanation, n_cases: int | None) -> tuple[Story, Sheet]:
    """Show as many columns as fit, and write the headline."""
    check_value("n_neighbors", n_cases, integer(1) | NONE)
    letters = 30 if len(sample.values) > 2 else 64
    for n_columns in range(min(len(sample.values), 8), 0, -1):
        story = Story(sample, n_cases, n_columns, letters)
        width = _column_edges(story)[-1]
        if width <= _WIDTH_RANGE[1] or n_columns <= 3:
            break
    sheet = Sheet(max(width, _WIDTH_RANGE[0]))
    sheet.heading(story.headline())
    return story, sheet


def _finish(sheet: Sheet, ax: Axes | None) -> Axes:
    sheet.line += 1.2
    ax, size = sheet.draw(ax)
    key = [
        Patch(fc=_MARK_COLORS[mark], label=text) for mark, text in MARK_MEANINGS.items()
    ]
    ax.legend(
        handles=key,
        loc="lower left",
        ncols=2,
        fontsize=size,
        frameon=False,
        borderpad=0,
        borderaxespad=0,
    )
    return ax


def _add_votes(sheet: Sheet, votes: list[tuple[str, float]]) -> None:
    colors, x = rank_colors(len(votes)), 0.0
    for (_, share), color in zip(votes, colors, strict=True):
        sheet.box(x, share * sheet.width, color, height=0.9)
        x += share * sheet.width
    x = sheet.width
    for (label, share), color in zip(votes, colors, strict=True):
        text = f"{label}: {percent(share)}"
        if x + text_width(text) + 1.2 > sheet.width:
            x, sheet.line = 0.0, sheet.line + 1.1
        _add_class(sheet, x, text, color)
        x += text_width(text) + 2.6
    sheet.line += 1.1


def _add_class(sheet: Sheet, x: float, text: str, color: Array, **style: Any) -> None:
    sheet.box(x, 0.8, color, height=0.5)
    sheet.text(x + 1.2, text, **style)


def _add_pushes(sheet: Sheet, pushes: list[tuple[str, float]]) -> None:
    left = max(text_width(cell) for cell, _ in pushes) + 6
    sizes = [push for _, push in pushes]
    low = min(*sizes, 0.0)
    stretch = min(sheet.width - left, 36) / (max(*sizes, 0.0) - low or 1.0)
    for cell, push in pushes:
        sheet.text(0, cell)
        sheet.text(left - _PADDING, f"{push:+.3f}", ha="right")
        sheet.box(left - low * stretch, push * stretch, _UP if push > 0 else _DOWN)
        sheet.line += 1


def _header(table: CaseTable) -> list[str]:
    return ["", "class", *table.figure_names, *table.column_names]


def _column_edges(story: Story) -> Array:
    """Return edges that suit all of a story's tables, so that they line up."""
    widths = []
    for table in story.tables():
        rows = [
            [each.name, f"    {each.label}", *each.figures, *each.cells]
            for each in table.lines
        ]
        for place, row in enumerate([_header(table), *rows]):
            widths.append([text_width(text, bold=place == 1) for text in row])
    longest = max(map(len, widths))
    # A table with fewer figures leaves their room empty.
    widths = [row[:2] + [0.0] * (longest - len(row)) + row[2:] for row in widths]
    return np.r_[0, np.cumsum(np.max(widths, axis=0) + _PADDING)]


def _add_tables(sheet: Sheet, story: Story) -> None:
    edges, colors = _column_edges(story), rank_colors(len(story.votes()))
    for table in story.tables():
        sheet.heading(table.title)
        sheet.paragraph(table.caption, color=_FAINT)
        n_values = len(table.figure_names) + len(table.column_names)
        lefts, widths = edges[-n_values - 1 : -1], np.diff(edges)[-n_values:]
        for x, name in zip([edges[1], *lefts], _header(table)[1:], strict=True):
            sheet.text(x, name, color=_FAINT)
        for line in table.lines:
            sheet.line += 1
            weight = "bold" if line is table.lines[0] else "normal"
            sheet.text(0, line.name, weight=weight)
            _add_class(sheet, edges[1], line.label, colors[line.rank], weight=weight)
            texts, marks = (
                line.figures + line.cells,
                [""] * len(line.figures) + line.marks,
            )
            for x, width, text, mark in zip(lefts, widths, texts, marks, strict=True):
                if mark:
                    sheet.box(x - 0.3, width - 0.3, _MARK_COLORS[mark], height=0.9)
                sheet.text(
                    x, text, weight=weight, color=_FAINT if text == MISSING else "black"
                )
        sheet.line += 1.1
