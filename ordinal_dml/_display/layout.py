"""Lay out and colour a page with no script or outside resource, or plain text."""

import functools
import textwrap
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from .._utils.typing import Array

_LINE_WIDTH = 88


@functools.cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def page(template: str, **values: Any) -> str:
    """Return a whole document in ASCII, which survives any file encoding."""
    text = _templates().get_template(template).render(**values)
    return text.encode("ascii", "xmlcharrefreplace").decode()


def paragraph(sentences: list[str]) -> str:
    """Join sentences, and wrap them for a terminal."""
    return textwrap.fill(" ".join(sentences), _LINE_WIDTH)


def table(rows: list[list[str]]) -> str:
    """Line up the cells of some rows."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in rows
    )


def rank_colors(n_classes: int) -> Array:
    """Return viridis from dark to light, an order that survives colour blindness."""
    from matplotlib import colormaps  # only now, because it is slow to load

    return colormaps["viridis"](np.linspace(0.05, 0.97, n_classes))
