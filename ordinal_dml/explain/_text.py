"""An explanation as plain text."""

import textwrap
from typing import TYPE_CHECKING

import pandas as pd

from .._utils.wording import percent
from ._story import CaseTable, Story

if TYPE_CHECKING:
    from . import SampleExplanation

_LINE_WIDTH = 88


def as_text(sample: "SampleExplanation") -> str:
    """Return one sample's explanation, for a terminal."""
    is_adapted = sample.neighbors.plain_weights is not None
    story = Story(sample, n_cases=8 if is_adapted else 15, n_columns=6, width=28)
    votes = ", ".join(
        f"{label} {percent(share)}" for label, share in story.votes() if share
    )
    sentences = [f"Votes: {votes}", story.novelty(), story.score()]
    lines = [story.headline(), *map(_wrapped, filter(None, sentences))]
    lines += [f"  {push:+.3f}  {cell}" for cell, push in story.pushes()]
    for table in story.tables():
        lines += [_wrapped(f"{table.title}: {table.caption}"), _grid(table)]
    return "\n".join([*lines, *map(_wrapped, story.contrasts())])


def _wrapped(sentence: str) -> str:
    return textwrap.fill(sentence, _LINE_WIDTH)


def _grid(table: CaseTable) -> str:
    return pd.DataFrame(
        [[line.name, line.label, *line.figures, *line.cells] for line in table.lines],
        columns=["", "class", *table.figure_names, *table.column_names],
    ).to_string(index=False)
