"""Lay out explanations as an HTML page, or as plain text."""

from collections.abc import Sequence

from .._display import layout
from .._display.wording import column_namer
from .._utils.typing import Data
from ._grid import MARK_MEANINGS
from ._records import SampleRecord
from ._story import TITLES, story_of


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


def as_text(sample: SampleRecord) -> str:
    """Return one sample's explanation, for a terminal."""
    story = story_of(sample, width=28)
    said = story.components
    rows = [[line.label + " *" * line.is_answer, *line.shares] for line in said.lines]
    parts = [
        [
            story.headline,
            layout.paragraph(story.cautions),
            layout.paragraph(story.answer),
        ],
        [
            TITLES["components"],
            layout.paragraph(said.sentences),
            layout.table([said.headings, *rows]),
        ],
    ]
    if scale := story.scale:
        steps = [
            [s.figure.rjust(6), s.text]
            for s in (scale.average, *scale.steps, scale.total)
        ]
        intro = layout.paragraph([*scale.sentences, scale.key])
        parts.append(
            [TITLES["scale"], intro, layout.table(steps), layout.paragraph(scale.words)]
        )
    parts.append([TITLES["grid"], layout.paragraph(story.grid.sentences)])
    parts[-1] += [layout.table(band.texts(" ")) for band in story.grid.bands]
    parts[-1].append(layout.paragraph(story.grid.others))
    for table in story.voters:
        header = ["", "class", *table.figure_names, *table.column_names]
        rows = [
            [line.name, line.label, *line.figures, *line.cells] for line in table.lines
        ]
        parts.append([table.title, table.caption, layout.table([header, *rows])])
    return "\n\n".join("\n".join(filter(None, part)) for part in parts)
