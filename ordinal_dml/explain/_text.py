"""Explanations as plain text."""

import textwrap

from ._records import SampleRecord
from ._story import TITLES, story_of

_LINE_WIDTH = 88


def as_text(sample: SampleRecord) -> str:
    """Return one sample's explanation, for a terminal."""
    story = story_of(sample, width=28)
    said = story.components
    rows = [[line.label + " *" * line.is_answer, *line.shares] for line in said.lines]
    parts = [
        [story.headline, _paragraph(story.cautions), _paragraph(story.answer)],
        [
            TITLES["components"],
            _paragraph(said.sentences),
            _table([said.headings, *rows]),
        ],
    ]
    if scale := story.scale:
        steps = [
            [s.figure.rjust(6), s.text]
            for s in (scale.average, *scale.steps, scale.total)
        ]
        intro = _paragraph([*scale.sentences, scale.key])
        parts.append([TITLES["scale"], intro, _table(steps), _paragraph(scale.words)])
    parts.append([TITLES["grid"], _paragraph(story.grid.sentences)])
    for band in story.grid.bands:
        rows = [
            [line.name, *(f"{e.text} {e.worth}".strip() for e in line.entries)]
            for line in band.lines
        ]
        parts[-1].append(_table([["", *band.headings], *rows]))
    parts[-1].append(_paragraph(story.grid.others))
    for table in story.voters:
        header = ["", "class", *table.figure_names, *table.column_names]
        rows = [
            [line.name, line.label, *line.figures, *line.cells] for line in table.lines
        ]
        parts.append([table.title, table.caption, _table([header, *rows])])
    return "\n\n".join("\n".join(filter(None, part)) for part in parts)


def _paragraph(sentences: list[str]) -> str:
    return textwrap.fill(" ".join(sentences), _LINE_WIDTH)


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in rows
    )
