"""Columns of free text, in any script, which count by their words."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer

from .._storage.packing import stored_as
from .._utils.typing import Array
from ._column import MISSING, READ, UNREAD, ColumnEncoder, Reading
from ._reduction import Reduction, leading_axes, ridge_score
from ._table import Cells
from ._target import Target
from ._typed import CSV_MISSING

# Thai, Lao, Myanmar, Khmer, kana and Chinese characters, which take no spaces.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_UNSPACED += "\uf900-\ufaff\U00020000-\U0003ffff"
# Beyond this, no script has marks or symbols.
_LAST_CODE_POINT = 0x1FFFF
# More terms catch rarer phrases, and enlarge the model.
_MOST_TERMS = 30_000
# The components say what a text is about, so that cases can be alike in that. More, or
# a larger weight, would drown the score, which says what it means for the label.
_N_COMPONENTS = 4
_COMPONENT_WEIGHT = 0.3


@functools.cache
def _word() -> re.Pattern[str]:
    """Python's own word pattern would cut Hindi at every vowel, which is a mark."""
    kinds: dict[str, list[str]] = {"M": [], "S": []}
    for character in map(chr, range(0x80, _LAST_CODE_POINT)):
        kinds.get(unicodedata.category(character)[0], []).append(character)
    marks, symbols = (_as_ranges(kinds[kind]) for kind in "MS")
    letter = rf"[^\W{_UNSPACED}]"
    return re.compile(
        rf"{letter}+(?:[{marks}]+{letter}*)*|(?=\w)[{_UNSPACED}][{marks}]*|[{symbols}]"
    )


def _as_ranges(characters: list[str]) -> str:
    points = set(map(ord, characters))
    starts = sorted(point for point in points if point - 1 not in points)
    ends = sorted(point for point in points if point + 1 not in points)
    return "".join(f"{chr(a)}-{chr(b)}" for a, b in zip(starts, ends, strict=True))


def words_of(text: str) -> list[str]:
    """List a text's words. An emoji is one, and so is a character of Chinese."""
    text = unicodedata.normalize("NFKC", text).casefold()
    return re.findall(r"\w+", text) if text.isascii() else _word().findall(text)


def length_in_words(text: str) -> float:
    """Count what spaces set apart, so that an address or a code is one word."""
    n_unspaced = len(re.findall(f"[{_UNSPACED}]", text))
    chunks = (chunk for chunk in text.split() if words_of(chunk))
    # Three characters are as likely a name as a phrase.
    return max(sum(1 for _ in chunks), 0.75 * n_unspaced)


def _vectorizer(words: Callable[[str], list[str]], **settings: Any) -> TfidfVectorizer:
    return TfidfVectorizer(
        tokenizer=words,
        token_pattern=None,
        lowercase=False,
        ngram_range=(1, 2),
        sublinear_tf=True,
        **settings,
    )


@stored_as("prose code")
@dataclass(frozen=True)
class FreeTextEncoder(ColumnEncoder):
    """A ridge score of a text's tf-idf weights, and their leading components.

    Attributes
    ----------
    terms, idf : ndarray
        The words and pairs of words that recur, and their weights.
    missing_share, unread_share : float
        The shares of the training cells without text, and without any of those terms.
    reduction : Reduction or None
        What takes the weights to the outputs, once it is learned.
    is_scored : bool
        Whether the first of them is a score, for which the fit needed labels.
    """

    terms: Array
    idf: Array
    missing_share: float = 0.0
    unread_share: float = 0.0
    reduction: Reduction | None = None
    is_scored: bool = False

    kind = "prose"
    levels = None
    _missing = CSV_MISSING

    @classmethod
    def fit(cls, cells: Cells) -> "FreeTextEncoder | None":
        """Learn the terms; return None if no word recurs."""
        texts = [str(cell) for cell in cells.values if cell is not None]
        words = _vectorizer(words_of, min_df=2, max_features=_MOST_TERMS)
        try:
            words.fit(texts)
        except ValueError:
            return None
        encoder = cls(words.get_feature_names_out(), words.idf_)
        states = encoder.read(cells).states
        return replace(
            encoder,
            missing_share=float((states == MISSING).mean()),
            unread_share=float((states == UNREAD).mean()),
        )

    def fit_alike(self, cells: Cells) -> "FreeTextEncoder | None":
        return self.fit(cells)

    def words(self, text: str) -> list[str]:
        """List a text's words, as its terms are made of them."""
        return words_of(text)

    def strongest_words(self, text: str, count: int) -> list[str]:
        """List those of its known words whose terms weigh most in the first output."""
        row = csr_array(self._vectorizer.transform([text]))
        weights = row.data.copy()
        if self.reduction is not None:
            weights *= self.reduction.projection[row.indices, 0]
        totals: Counter[str] = Counter()
        for term, weight in zip(self.terms[row.indices], weights, strict=True):
            totals.update(dict.fromkeys(term.split(" "), weight))
        return sorted(totals, key=lambda word: -abs(totals[word]))[:count]

    @property
    def learns(self) -> bool:
        return True

    def learn(self, cells: Cells, target: Target) -> tuple[ColumnEncoder, list[Array]]:
        reading = self.read(cells)
        # Their order settles the folds, so neither spacing nor case may change it.
        texts = [" ".join(words_of(str(cell))) for cell in cells.values]
        keys = pd.factorize(np.array(texts, object), sort=True)[0]
        X, rows = reading.values, target.sorted_rows(keys)
        axes = _COMPONENT_WEIGHT * leading_axes(X[rows], _N_COMPONENTS, seed=0)
        if target.scores is None:
            encoder = replace(self, reduction=Reduction(axes, np.zeros(axes.shape[1])))
            return encoder, encoder.outputs(reading)
        coefficients, intercept, scores = ridge_score(X, target, rows)
        reduction = Reduction(
            np.column_stack([coefficients, axes]),
            np.r_[intercept, np.zeros(axes.shape[1])],
        )
        encoder = replace(self, reduction=reduction, is_scored=True)
        return encoder, [scores, *encoder.outputs(reading)[1:]]

    @cached_property
    def _vectorizer(self) -> TfidfVectorizer:
        words = _vectorizer(self.words, vocabulary=self.terms.tolist())
        words.idf_ = self.idf
        return words

    def read(self, cells: Cells) -> Reading:
        codes, distinct = pd.factorize(cells.values)
        texts = [*("" if cell in self._missing else str(cell) for cell in distinct), ""]
        weights = csr_array(self._vectorizer.transform(texts))
        is_blank = np.array([not text.strip() for text in texts])
        states = np.where(
            np.diff(weights.indptr), READ, np.where(is_blank, MISSING, UNREAD)
        )
        return Reading(weights[codes % len(texts)], states[codes])

    def outputs(self, reading: Reading) -> list[Array]:
        assert self.reduction is not None
        indicators = [reading.states == MISSING] * (self.missing_share > 0)
        return [*self.reduction.of(reading.values).T, *indicators]

    def suffixes(self) -> list[str]:
        n_outputs = (
            _N_COMPONENTS if self.reduction is None else len(self.reduction.offsets)
        )
        topics = [f"=(topic {n + 1})" for n in range(n_outputs - self.is_scored)]
        return (
            ["=(score)"] * self.is_scored
            + topics
            + ["=(missing)"] * (self.missing_share > 0)
        )

    def places(self, reading: Reading) -> Array:
        if self.reduction is None:
            return reading.values @ self.idf
        return self.outputs(reading)[0]

    def distances(self, cases: Reading, sample: Reading) -> Array:
        return (1 - cases.values @ sample.values.toarray()[0]).round(12).clip(0)

    def expected_shares(self) -> tuple[float, float]:
        return self.missing_share, self.unread_share
