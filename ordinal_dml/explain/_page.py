"""Explanations as one HTML page, with no script and no outside resource."""

import functools
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from ._records import SampleRecord
from ._story import TITLES, story_of
from ._voters import MARK_MEANINGS


@functools.cache
def _template() -> Template:
    return Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    ).get_template("page.html")


def as_page(
    samples: Sequence[SampleRecord], names_rows: bool, footnote: str = ""
) -> str:
    """Return a whole document in ASCII, which survives any file encoding."""
    page = _template().render(
        stories=[story_of(sample, 120, names_rows=names_rows) for sample in samples],
        footnote=footnote,
        titles=TITLES,
        marks=MARK_MEANINGS,
    )
    return page.encode("ascii", "xmlcharrefreplace").decode()
