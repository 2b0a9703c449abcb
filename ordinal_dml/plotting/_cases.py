"""Plots of one prediction and its cases, laid out like a page."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch, Rectangle
from matplotlib.textpath import text_to_path

from .._display.layout import rank_colors
from .._display.wording import MISSING, label_text
from .._input.features import with_names
from .._input.frames import as_rows, check_same_order, column_names
from .._input.labels import label_values
from .._utils.params import NONE, check_value, integer
from .._utils.typing import Array, Data
from ..explain import Explanation, SampleExplanation
from ..explain._grid import CLOSE, MARK_MEANINGS, SAME, CaseTable, voter_tables
from ..explain._story import TITLES, Components, Scale, story_of
from ..explain._wording import Wording
from ._drawing import find_part, new_axes

_FONT_POINTS = 9
_LINE_HEIGHT = 1.6  # in font sizes
# Small text snaps to pixels, and can come out wider than its outline.
_SLACK = 1.1
_MARK_COLORS = {SAME: "#b5e0c2", CLOSE: "#e4f3e9"}
_UP, _DOWN, _FAINT, _ALARM = "#c8551b", "#2b6cb0", "#565d66", "#a33a00"
_SHADES = "#eceff3", "#f9fafb"
# In font sizes. A wider sheet shows more columns, and shrinks when put in a paper.
_WIDTH_RANGE = (58, 84)
_PADDING = 1.0
# More would make a figure taller than an image can be.
_MOST_SAMPLES = 50


def text_width(text: str, bold: bool = False) -> float:
    """Measure a text, in font sizes."""
    font = FontProperties(size=_FONT_POINTS, weight="bold" if bold else "normal")
    points = text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
    return _SLACK * points / _FONT_POINTS


class Sheet:
    """Collects marks from top to bottom; x is in font sizes, and y in lines."""

    def __init__(self, width: float):
        self.width, self.line = width, 0.0
        self._texts: list[tuple[float, float, str, dict[str, Any]]] = []
        self._boxes: list[Rectangle] = []

    def text(self, x: float, text: str, **style: Any) -> None:
        """Write on the current line."""
        self._texts.append((x, self.line, text, style))

    def box(self, x: float, width: float, color: Any, height: float = 0.7) -> None:
        """Fill a stretch of the current line."""
        corner = x, self.line - height / 2
        self._boxes.append(Rectangle(corner, width, height, fc=color, lw=0))

    def paragraph(self, text: str, **style: Any) -> None:
        """Write wrapped lines, and move on below them."""
        letter = text_width(text, style.get("weight") == "bold") / len(text)
        for line in textwrap.wrap(text, int(0.97 * self.width / letter)):
            self.text(0, line, **style)
            self.line += 0.9
        self.line += 0.2

    def heading(self, text: str) -> None:
        """Begin a section."""
        self.line += 0.5 * (self.line > 0)
        self.paragraph(text, weight="bold")

    def draw(self, ax: Axes | None) -> tuple[Axes, float]:
        """Return the axes drawn on, and the font size at which the sheet fits them."""
        points = (
            self.width * _FONT_POINTS,
            (self.line + 0.2) * _LINE_HEIGHT * _FONT_POINTS,
        )
        drawn = new_axes(ax, (points[0] / 72 + 0.1, points[1] / 72 + 0.1))
        size = float(_FONT_POINTS)
        if ax is not None:
            room = drawn.bbox.size * 72 / drawn.figure.dpi
            size *= min(*room / points, 1.3)
        for box in self._boxes:
            drawn.add_patch(box)
        for x, y, text, style in self._texts:
            drawn.text(
                x,
                y,
                text,
                size=size,
                va="center",
                parse_math=False,
                in_layout=False,
                **style,
            )
        drawn.set(xlim=(0, self.width), ylim=(self.line - 0.4, -0.6))
        drawn.set_axis_off()
        return drawn, size


def plot_explanation(
    model: Any,
    sample: Data = None,
    *,
    n_neighbors: int | None = 6,
    ax: Axes | None = None,
) -> Axes:
    """Draw what ``explain`` says of one sample, as its page tells it.

    Parameters
    ----------
    model : fitted voting classifier, or an explanation of one sample
        What to draw.
    sample : one row, default=None
        The sample, as a Series, a list or a table; not needed with an explanation.
    n_neighbors : int or None, default=6
        The most cases to show. Up to the default, they are the page's five; None is
        all that voted, or all the comparables of an explanation.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    check_value("n_neighbors", n_neighbors, integer(1) | NONE)
    case = _one_explained(model, sample)
    if n_neighbors is None or n_neighbors > 6:
        case = _one_explained(
            model, sample, n_comparables=n_neighbors or len(case.neighbors)
        )
    story = story_of(case, 24, n_neighbors)
    bands = [band.texts("  ") for band in story.grid.bands]
    sheet = Sheet(max([_WIDTH_RANGE[0], *(_edges(rows)[-1] for rows in bands)]))
    sheet.heading(story.headline)
    if story.cautions:
        sheet.paragraph(" ".join(story.cautions), color=_ALARM)
    sheet.paragraph(" ".join(story.answer))
    _add_components(sheet, story.components, story.n_classes)
    if story.scale:
        _add_scale(sheet, story.scale)
    sheet.heading(TITLES["grid"])
    sheet.paragraph(" ".join(story.grid.sentences))
    for band, rows in zip(story.grid.bands, bands, strict=True):
        _add_rows(sheet, rows, [True, *(line.is_total for line in band.lines)])
    if story.grid.others:
        sheet.paragraph(" ".join(story.grid.others))
    return sheet.draw(ax)[0]


def plot_neighbors(
    model: Any,
    sample: Data,
    *,
    y: Data = None,
    n_neighbors: int | None = 3,
    ax: Axes | None = None,
) -> Axes:
    """Draw samples above their learned and their Euclidean neighbours.

    Each kind of neighbour stands under its own answer. The columns that matter most are
    shown, and cells like the sample's are shaded.

    Parameters
    ----------
    model : fitted voting classifier
        The classifier to explain.
    sample : one row, or a table of several
        The samples; one may be a Series or a list.
    y : label or array-like of shape (n_samples,), default=None
        Their true labels, to show beside the answers.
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
    check_same_order(sample=sample, y=y)
    cases = _explained(model, sample, euclidean=True)
    if len(cases) > _MOST_SAMPLES:
        raise ValueError(
            f"One figure has room for {_MOST_SAMPLES} samples; got {len(cases):,}."
        )
    truths = [""] * len(cases) if y is None else _truths(y, len(cases))
    width = len(cases[0].values)
    wordings = [Wording(case, 30 if width > 2 else 64) for case in cases]
    for n_columns in range(min(width, 8), 0, -1):  # as many as fit
        tables = [voter_tables(words, n_neighbors, n_columns) for words in wordings]
        edges = _column_edges([table for pair in tables for table in pair])
        if edges[-1] <= _WIDTH_RANGE[1] or n_columns <= 3:
            break
    sheet = Sheet(max(edges[-1], _WIDTH_RANGE[0]))
    for words, truth, pair in zip(wordings, truths, tables, strict=True):
        sheet.line += 0.8 * (sheet.line > 0)
        sheet.heading(words.headline() + truth)
        _add_tables(sheet, pair, edges, len(words.sample.distribution))
    return _finish(sheet, ax)


def _truths(y: Data, n_samples: int) -> list[str]:
    labels = label_values(y if np.ndim(y) else [y])
    if len(labels) != n_samples:
        raise ValueError(f"sample has {n_samples} rows and y has {len(labels)}.")
    return [f", true class {label_text(label)}" for label in labels.tolist()]


def _explained(model: Any, sample: Data, **options: Any) -> list[SampleExplanation]:
    if isinstance(model, SampleExplanation):
        return [model]
    if not isinstance(model, Explanation):
        classifier, prepare = find_part(
            model, "explain", "a classifier that votes with cases"
        )
        model = classifier.explain(prepare(_as_rows(sample, model)), **options)
    return model.samples


def _one_explained(model: Any, sample: Data, **options: Any) -> SampleExplanation:
    is_made = isinstance(model, Explanation | SampleExplanation)
    if not is_made and (n_rows := np.shape(_as_rows(sample, model))[0]) != 1:
        raise ValueError(f"sample must be one row; got {n_rows}.")
    cases = _explained(model, sample, **options)
    if len(cases) != 1:
        raise ValueError(f"The explanation must be of one row; got {len(cases)}.")
    return cases[0]


def _as_rows(sample: Data, model: Any) -> Data:
    if sample is None:
        raise ValueError("Pass the sample to explain, or an explanation of it.")
    if isinstance(sample := as_rows(sample, model), str):
        sample = [sample]
    elif isinstance(sample, pd.Series) and len(sample) == getattr(
        model, "n_features_in_", len(sample)
    ):
        if len(sample) > 1 or hasattr(model, "feature_names_in_"):
            sample = sample.to_frame().T.infer_objects()
    elif isinstance(sample, list | tuple | np.ndarray) and not column_names(sample):
        cells = np.array(sample, ndmin=2, dtype=getattr(sample, "dtype", object))
        sample = with_names(cells, getattr(model, "feature_names_in_", None))
    return sample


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


def _edges(rows: list[list[str]]) -> Array:
    widths = [[text_width(text, bold=True) for text in row] for row in rows]
    return np.r_[0, np.cumsum(np.max(widths, axis=0) + _PADDING)]


def _add_rows(sheet: Sheet, rows: list[list[str]], are_bold: list[bool]) -> None:
    edges = _edges(rows)
    for row, is_bold in zip(rows, are_bold, strict=True):
        for x, text in zip(edges, row, strict=False):
            sheet.text(x, text, weight="bold" if is_bold else "normal")
        sheet.line += 1
    sheet.line += 0.3


def _add_components(sheet: Sheet, said: Components, n_classes: int) -> None:
    sheet.heading(TITLES["components"])
    sheet.paragraph(" ".join(said.sentences))
    rows = [said.headings, *([line.label, *line.shares] for line in said.lines)]
    top, left, colors = sheet.line, _edges(rows)[-1], rank_colors(n_classes)
    for place, line in enumerate(said.lines, 1):
        sheet.line = top + place
        sheet.box(
            left, line.probability * max(sheet.width - left, 0), colors[line.rank]
        )
    sheet.line = top
    _add_rows(sheet, rows, [True, *(line.is_answer for line in said.lines)])


def _add_scale(sheet: Sheet, scale: Scale) -> None:
    sheet.heading(TITLES["scale"])
    sheet.paragraph(" ".join(scale.sentences))
    lines = [scale.average, *scale.steps, scale.total]
    left = max(text_width(line.text, bold=True) for line in lines) + 6
    width, top = sheet.width - left, sheet.line
    for place, zone in enumerate(scale.zones):
        x, room = left + zone.start * width, (zone.end - zone.start) * width
        sheet.line = top + len(lines) / 2
        sheet.box(x, room, _SHADES[place % 2], height=len(lines) + 1)
        sheet.line = top
        if text_width(zone.text) < room:
            sheet.text(x + room / 2, zone.text, ha="center")
    for line in lines:
        sheet.line += 1
        is_step = line is not scale.average and line is not scale.total
        weight = "normal" if is_step else "bold"
        sheet.text(0, line.text, weight=weight)
        sheet.text(left - _PADDING, line.figure, ha="right", weight=weight)
        x, change = left + line.start * width, (line.end - line.start) * width
        if is_step:
            sheet.box(x, change, _UP if change > 0 else _DOWN)
        else:
            sheet.box(x - 0.15, 0.3, "black")
    sheet.line += 1.2
    sheet.paragraph(scale.key, color=_FAINT)
    for sentence in scale.words:
        sheet.paragraph(sentence)


def _add_class(sheet: Sheet, x: float, text: str, color: Array, **style: Any) -> None:
    sheet.box(x, 0.8, color, height=0.5)
    sheet.text(x + 1.2, text, **style)


def _header(table: CaseTable) -> list[str]:
    return ["", "class", *table.figure_names, *table.column_names]


def _column_edges(tables: list[CaseTable]) -> Array:
    """Return edges that suit all these tables, so that they line up."""
    widths = []
    for table in tables:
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


def _add_tables(
    sheet: Sheet, tables: list[CaseTable], edges: Array, n_classes: int
) -> None:
    colors = rank_colors(n_classes)
    for table in tables:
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
            texts = line.figures + line.cells
            marks = [""] * len(line.figures) + line.marks
            for x, width, text, mark in zip(lefts, widths, texts, marks, strict=True):
                if mark:
                    sheet.box(x - 0.3, width - 0.3, _MARK_COLORS[mark], height=0.9)
                sheet.text(
                    x, text, weight=weight, color=_FAINT if text == MISSING else "black"
                )
        sheet.line += 1.1
