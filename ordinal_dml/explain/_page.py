"""Explanations as one HTML page."""

from collections.abc import Sequence

from .._display import layout
from .._display.wording import column_namer
from .._utils.typing import Data
from ._records import SampleRecord
from ._story import TITLES, story_of
from ._voters import MARK_MEANINGS


def as_page(
    samples: Sequence[SampleRecord],
    names_rows: bool,
    footnote: str = "",
    column_names: Data = None,
) -> str:
    """Return a whole document."""
    name_of = column_namer(column_names)
    return layout.page(
        "explanation.html",
        stories=[
            story_of(sample, 120, names_rows=names_rows, name_of=name_of)
            for sample in samples
        ],
        footnote=footnote,
        titles=TITLES,
        marks=MARK_MEANINGS,
    )
