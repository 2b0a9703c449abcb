"""Explanations as one HTML page, with no script and no outside resource.

The page is built as a tree, so that users' text can only ever be text.
"""

from collections.abc import Sequence
from importlib.resources import files
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement, tostring

from matplotlib.colors import to_hex

from .._utils.palette import rank_colors
from .._utils.wording import MISSING, percent
from ._story import MARK_MEANINGS, CaseTable, Story

if TYPE_CHECKING:
    from . import SampleExplanation

# Cells longer than this wrap, rather than widen their table.
_UNWRAPPED_LETTERS = 18


def as_page(samples: Sequence["SampleExplanation"], footnote: str = "") -> str:
    """Return a whole document in ASCII, which survives any file encoding."""
    stories = [Story(each, n_cases=10, n_columns=6, width=240) for each in samples]
    page = Element("html", lang="en")
    head = _add(page, "head")
    _add(head, "meta", charset="utf-8")
    _add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    _add(head, "title", stories[0].headline() if len(stories) == 1 else "Predictions")
    _add(head, "style", files(__package__).joinpath("page.css").read_text())
    body = _add(page, "body", kind="odml-page")
    # The last two classes stop notebooks from reading dollar signs as mathematics.
    sheet = _add(body, "div", kind="odml tex2jax_ignore mathjax_ignore")
    for story in stories:
        _add_story(_add(sheet, "article"), story)
    if footnote:
        _add(sheet, "p", footnote, kind="note")
    return "<!DOCTYPE html>" + tostring(page, method="html").decode()


def _add(
    parent: Element,
    tag: str,
    text: str | None = None,
    kind: str = "",
    **attributes: str,
) -> Element:
    child = SubElement(parent, tag, attributes | ({"class": kind} if kind else {}))
    child.text = text
    return child


def _add_class(parent: Element, text: str, color: str) -> None:
    _add(parent, "span", kind="dot", style=f"background:{color}").tail = text


def _add_story(article: Element, story: Story) -> None:
    colors = list(map(to_hex, rank_colors(len(story.votes()))))
    _add(article, "h2", story.headline())
    if novelty := story.novelty():
        _add(article, "p", novelty, kind="warning" if story.is_novel() else "note")
    _add_votes(article, story.votes(), colors)
    if score := story.score():
        _add(article, "h3", "Why")
        _add(article, "p", score, kind="note")
        _add_pushes(article, story.pushes())
    for table in story.tables():
        _add_table(article, table, colors)
    if contrasts := list(story.contrasts()):
        _add(article, "h3", "Nearest cases of other classes")
        for contrast in contrasts:
            _add(article, "p", contrast)


def _add_votes(
    article: Element, votes: list[tuple[str, float]], colors: list[str]
) -> None:
    _add(article, "h3", "The vote, lowest class first")
    bar, key = _add(article, "div", kind="votes"), _add(article, "p", kind="key")
    for (label, share), color in zip(votes, colors, strict=True):
        text = f"{label}: {percent(share)}"
        _add(bar, "span", title=text, style=f"width:{share:.3%};background:{color}")
        _add_class(_add(key, "span"), text, color)


def _add_pushes(article: Element, pushes: list[tuple[str, float]]) -> None:
    sizes = [push for _, push in pushes]
    low = min(*sizes, 0.0)
    span = max(*sizes, 0.0) - low or 1.0
    grid = _add(article, "div", kind="pushes")
    for cell, push in pushes:
        _add(grid, "span", cell)
        _add(grid, "span", f"{push:+.3f}", kind="size")
        place = f"margin-left:{(min(push, 0) - low) / span:.2%}"
        _add(
            _add(grid, "span"),
            "span",
            kind="up" if push > 0 else "down",
            style=f"{place};width:{abs(push) / span:.2%}",
        )


def _add_table(article: Element, cases: CaseTable, colors: list[str]) -> None:
    _add(article, "h3", cases.title)
    _add(article, "p", cases.caption, kind="note")
    table = _add(_add(article, "div", kind="scroll", tabindex="0"), "table")
    header, body = _add(_add(table, "thead"), "tr"), _add(table, "tbody")
    for name in ["", "class", *cases.figure_names, *cases.column_names]:
        _add(header, "th", name, kind=_length(name), scope="col")
    for line in cases.lines:
        row = _add(body, "tr")
        _add(row, "th", line.name, kind=_length(line.name), scope="row")
        label = _add(row, "td", kind=_length(line.label))
        _add_class(label, line.label, colors[line.rank])
        for figure in line.figures:
            _add(row, "td", figure)
        for cell, mark in zip(line.cells, line.marks, strict=True):
            kind = "gap" if cell == MISSING else f"{mark} {_length(cell)}"
            _add(row, "td", cell, kind=kind.strip())
    key = _add(article, "p", kind="key")
    for mark, meaning in MARK_MEANINGS.items():
        _add(key, "span", meaning, kind=mark)


def _length(text: str) -> str:
    if len(text) <= _UNWRAPPED_LETTERS:
        return ""
    return "prose" if len(text) > 4 * _UNWRAPPED_LETTERS else "long"
