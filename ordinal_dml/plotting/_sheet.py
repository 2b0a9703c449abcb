"""Lay out text and boxes like a page, and fit that into one pair of axes."""

import textwrap
from typing import Any

from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path

from ._drawing import new_axes

_FONT_POINTS = 9
_LINE_HEIGHT = 1.6  # in font sizes
# Small text snaps to pixels, and can come out wider than its outline.
_SLACK = 1.1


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
