"""The answer, and the mixture's components that gave it, in words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._display.wording import percent
from ._account import Totals
from ._wording import Wording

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


def median_class(shares: dict[Any, float]) -> Any:
    """Return the median of shares that are listed lowest class first."""
    return list(shares)[np.searchsorted(np.cumsum(list(shares.values())), 0.5 - 1e-12)]
