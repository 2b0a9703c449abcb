"""One account of a prediction, which the text, the page and the figure all lay out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._display.wording import label_text, percent
from .._utils.typing import Array
from ._account import Account, Totals, account_of
from ._grid import CaseTable, Grid, grid, voter_tables
from ._records import SampleRecord
from ._wording import Wording, listed, median_class, points, steps_in_points

_RULES = {
    "balanced": (
        "It was chosen by a rule that makes rare classes count as much as common ones, "
        "so a class can win with a small probability if that is high for so rare a "
        "class."
    ),
    "zero_one": "It was chosen as the single most likely class.",
    "costs": (
        "It was chosen as the answer whose mistakes cost least, by the costs that the "
        "model was given, so it need not be the most likely class."
    ),
}
_SHOWN_CLASSES = 13
_SHOWN_WORDS = 4
# Words below this share of the strongest one's effect would only distract from it.
_MINOR_WORD = 0.3
TITLES = {
    "components": "How the answer was reached",
    "scale": "What raised and lowered the score",
    "grid": "Similar past cases",
}
# One ordinary sample in a hundred passes this novelty too.
_WARNED_NOVELTY = 0.99
_NAMED_CELLS = 3
# An answer is called unsure if fewer than this share of the model's answers are less
# sure. A higher share would warn of more wrong answers, and be read less.
_UNSURE = 0.12


@dataclass(frozen=True)
class ClassLine:
    """A class, its probability, and that by each component and by both in words."""

    label: str
    rank: int
    probability: float
    shares: list[str]
    is_answer: bool


@dataclass(frozen=True)
class Components:
    """Who had a say, and a table of what each said."""

    sentences: list[str]
    headings: list[str]
    lines: list[ClassLine]


def answer(words: Wording) -> list[str]:
    """Give the probability, any rule that is not plain, and any interval."""
    sample, shares = words.sample, words.sample.distribution
    own = shares[sample.prediction]
    sentences = [
        f"The model gives {words.named_class(sample.prediction)} a probability of "
        f"{percent(own)}."
    ]
    if sample.rule in _RULES:
        sentences.append(_RULES[sample.rule])
    elif sample.rule == "l1" and own < max(shares.values()):
        likeliest = max(shares, key=shares.__getitem__)
        sentences.append(
            f"Although {words.named_class(likeliest)} is more probable, at "
            f"{percent(shares[likeliest])}, the model answers with the median, the "
            "class in the middle of the probabilities, because that keeps errors "
            "smallest."
        )
    if sample.interval is not None:
        low, high = map(words.named_class, sample.interval)
        span = f"only {low}" if low == high else f"from {low} to {high}"
        sentences.append(
            f"The range that cannot be ruled out is {span}. Such ranges are set to "
            f"hold the true class {percent(sample.coverage or 0)} of the time."
        )
    return sentences


def components(words: Wording, totals: Totals) -> Components:
    """Say what the cases voted, what the score says, and each one's share."""
    sample, cases = words.sample, f"The {totals.n_cases} most similar past cases"
    if totals.n_cases == 1:
        cases = "The most similar past case"
    sentences, votes = [], {}
    if sample.case_vote is None:
        sentences.append(
            "The similar past cases did not vote. They are shown only as precedents."
        )
    else:
        votes["Similar cases"] = sample.case_vote
        cases += ", adjusted for how they differ," * sample._is_adjusted
        sentences.append(
            f"{cases} voted for {words.named_class(median_class(sample.case_vote))} on "
            f"balance. Their vote makes up {percent(sample.case_share or 0)} of the "
            "answer."
        )
    if sample.score_vote is not None and sample.score_share:
        votes["Score"] = sample.score_vote
        sentences.append(
            "A score, worked out from the sample's own values, points to "
            f"{words.named_class(median_class(sample.score_vote))}. It makes up "
            f"{percent(sample.score_share)} of the answer."
        )
    if len(set(map(median_class, votes.values()))) > 1:
        sentences.append("The two disagree, and the answer weighs them both.")
    plain = sample.neighbors._plain_weights
    if plain is not None and not np.allclose(plain, sample.neighbors.weights):
        sentences.append(
            "In this model, the score below first shifted weight among those cases."
        )
    if totals.frequency_share:
        sentences.append(
            f"The other {percent(totals.frequency_share)} follows how common each "
            "class is overall."
        )

    shares, classes = sample.distribution, list(sample.distribution)
    votes = {
        k: v
        for k, v in votes.items()
        if not np.allclose(list(v.values()), list(shares.values()))
    }
    votes["Together" if len(votes) > 1 else "Probability"] = shares
    likeliest = sorted(classes, key=lambda c: (c != sample.prediction, -shares[c]))[
        :_SHOWN_CLASSES
    ]
    lines = [
        ClassLine(
            words.label(c),
            rank,
            shares[c],
            [percent(vote[c]) for vote in votes.values()],
            c == sample.prediction,
        )
        for rank, c in enumerate(classes)
        if c in likeliest
    ]
    first = f"{words.outcome if sample._outcome else 'Class'}, lowest first"
    first = first if len(lines) == len(classes) else "Likeliest classes"
    return Components(sentences, [first, *votes], lines)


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


@dataclass(frozen=True)
class Story:
    """The parts of the account, in their order."""

    headline: str
    cautions: list[str]
    answer: list[str]
    components: Components
    scale: Scale | None
    grid: Grid
    voters: list[CaseTable]
    n_classes: int


def story_of(
    sample: SampleRecord,
    width: int,
    n_cases: int | None = None,
    names_rows: bool = True,
    name_of: Callable[[Any], Any] | None = None,
) -> Story:
    """Put a record in words, with names and cells cut to ``width`` letters."""
    words = Wording(sample, width, names_rows, name_of)
    account = account_of(sample, n_cases)
    return Story(
        headline=words.headline(),
        answer=answer(words),
        components=components(words, account.totals),
        scale=scale(words, account),
        grid=grid(words, account),
        voters=[] if sample.euclidean is None else voter_tables(words, 10, 6),
        cautions=_cautions(words),
        n_classes=len(sample.distribution),
    )


def _cautions(words: Wording) -> list[str]:
    sample, sentences = words.sample, []

    def cells(names: list[str]) -> list[str]:
        shown = [words.named_cell(sample.feature_names.index(name)) for name in names]
        return shown[:_NAMED_CELLS] + ["others"] * (len(shown) > _NAMED_CELLS)

    unread = sample.unread or []
    if beyond := [name for name in sample.unusual or [] if name not in unread]:
        sentences.append(
            f"The past cases had nothing like {listed(cells(beyond), 'or')}."
        )
    if unread:
        sentences.append(
            f"The past cases had nothing like {listed(cells(unread), 'or')}, so the "
            "model could not read that."
        )
    if not sentences and (sample.novelty or 0) >= _WARNED_NOVELTY:
        sentences.append(
            "Few past cases resemble this sample, so the answer is less certain than "
            "it looks."
        )
    if sample._sureness < _UNSURE:
        sentences.append("The model is much less sure of this answer than of most.")
    return sentences and ["Take care.", *sentences]
