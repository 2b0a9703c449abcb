"""One account of a prediction, which the text, the page and the figure all lay out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._account import account_of
from ._answer import Components, answer, components
from ._grid import Grid, grid
from ._records import SampleRecord
from ._score import Scale, scale
from ._voters import CaseTable, voter_tables
from ._wording import Wording, listed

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
