"""The way from the average score to a sample's, on a scale marked with the classes."""

from dataclasses import dataclass

import numpy as np

from .._display.wording import label_text
from .._utils.typing import Array
from ._account import Account
from ._wording import Wording, listed, points, steps_in_points

_SHOWN_WORDS = 4
# Words below this share of the strongest one's effect would only distract from it.
_MINOR_WORD = 0.3


@dataclass(frozen=True)
class Stretch:
    """A text, its figure, and from where to where it runs on the scale, in 0 to 1."""

    text: str
    figure: str
    start: float
    end: float


@dataclass(frozen=True)
class Scale:
    """The classes' zones, and the steps between the average and the sample's score."""

    sentences: list[str]
    zones: list[Stretch]
    key: str
    average: Stretch
    steps: list[Stretch]
    total: Stretch
    words: list[str]


def scale(words: Wording, account: Account) -> Scale | None:
    """Lay the contributions end to end; None for a model without a score."""
    sample, totals = words.sample, account.totals
    if sample.score is None or sample.baseline is None or sample.contributions is None:
        return None
    texts = [words.named_cell(j) for j in account.contributing]
    changes = [
        sample.contributions[sample.feature_names[j]] for j in account.contributing
    ]
    if totals.n_other_contributions:
        texts.append(f"{totals.n_other_contributions} other columns")
        changes.append(totals.other_contributions)
    path = sample.baseline + np.cumsum([0, *changes])
    cuts, classes = _cuts(words), list(map(words.label, sample.distribution))
    low, high = _extent(path, cuts, sample.score)

    def stretch(text: str, figure: str, start: float, end: float) -> Stretch:
        ends = (np.clip([start, end], low, high) - low) / (high - low)
        return Stretch(text, figure, *ends.tolist())

    edges = np.r_[-np.inf, cuts, np.inf]
    zones = [
        stretch(
            label,
            _zone_text(words, rank, *edges[rank : rank + 2]),
            *edges[rank : rank + 2],
        )
        for rank, label in enumerate(classes)
    ]
    sentences = [
        f"The score runs from about 0 points, towards “{classes[0]}”, to about 100, "
        f"towards “{classes[-1]}”. Each of the sample's values moves it from the "
        "average."
    ]
    if (
        sample.score_vote is None
        and sample.thresholds is None
        and not sample.score_share
    ):
        sentences.insert(0, "The score sums up the vote of the similar cases.")
    zones = [zone for zone in zones if zone.end > zone.start]
    first, last = points(sample.baseline), points(sample.score)
    figures = steps_in_points(changes, last - first)
    key = "; ".join(f"{z.figure} means “{z.text}”" for z in zones)
    return Scale(
        sentences=sentences,
        zones=zones,
        key=f"A{key[1:]}.",
        average=stretch("Average score", str(first), path[0], path[0]),
        steps=[
            stretch(text, figure, *path[i : i + 2])
            for i, (text, figure) in enumerate(zip(texts, figures, strict=True))
        ],
        total=stretch("This sample's score", str(last), path[-1], path[-1]),
        words=[
            text
            for name, found in (sample.words or {}).items()
            if (text := _of_words(words.names[sample.feature_names.index(name)], found))
        ],
    )


def _cuts(words: Wording) -> Array:
    if words.sample.thresholds is not None:
        return words.sample.thresholds
    centres = np.array(list((words.sample.class_scores or {}).values()))
    return (centres[1:] + centres[:-1]) / 2


def _extent(path: Array, cuts: Array, score: float) -> tuple[float, float]:
    """Hold the whole path, and the cut on each side of the score."""
    cuts = cuts[np.isfinite(cuts)]
    place = int(np.searchsorted(cuts, score))
    points = np.r_[path, cuts[max(place - 1, 0) : place + 1]]
    margin = 0.14 * np.ptp(points) or 0.1
    return points.min() - margin, points.max() + margin


def _zone_text(words: Wording, rank: int, start: float, end: float) -> str:
    if words.sample.thresholds is None:
        centres = list((words.sample.class_scores or {}).values())
        return f"a score around {points(centres[rank])}"
    if np.isinf(start):
        return (
            "a score of any size" if np.isinf(end) else f"a score below {points(end)}"
        )
    return (
        f"a score above {points(start)}"
        if np.isinf(end)
        else f"a score from {points(start)} to {points(end)}"
    )


def _of_words(column: str, changes: dict[str, float]) -> str | None:
    parts, least = [], _MINOR_WORD * max(map(abs, changes.values()), default=0)
    for verb, sign in (("raised", 1), ("lowered", -1)):
        if found := [
            f'"{label_text(word)}"'
            for word, change in changes.items()
            if sign * change > least
        ]:
            parts.append(f"{listed(found[:_SHOWN_WORDS])} {verb} the score")
    return f"In {column}, {'; '.join(parts)}." if parts else None
