"""Tell the columns that name rows from those that describe them."""

import re

import numpy as np
import pandas as pd

from .._utils.typing import Array
from .words import length_in_words, words_of

# Text with more distinct values per row than this names rows, and tells nothing.
_DISTINCT_SHARE = 0.9
# Among fewer rows, a measured whole number may well be distinct and dense.
_LEAST_NUMBERED_ROWS = 50
# A sample of the rows still fills this share of their numbers, and starts this near 0.
_LEAST_FILL, _NEAR_START = 1 / 3, 0.05
_ID_NAME = re.compile(
    r"(.* )?(id|pid|uid|uuid|guid|idx|rowid|rownames|key|no|nr|serial)|id .*|index"
    r"|(row|record|case|serial|id) (number|num)"
)
# Prose has this many words a cell. Names have up to this many, each with a capital.
_PROSE_WORDS, _NAME_WORDS = 3.0, 5.0
# More texts would tell their kind no better.
_JUDGED_TEXTS = 1000


def is_distinct(values: Array) -> bool:
    """Tell whether nearly every cell differs from all the others."""
    filled = values[pd.notna(values)]
    return len(pd.unique(filled)) > max(_DISTINCT_SHARE * len(filled), 2)


def numbers_rows(name: object, numbers: Array) -> bool:
    """Tell distinct whole numbers that count the rows, or are named like an id."""
    if str(name).startswith("Unnamed: ") and is_distinct(numbers):  # a saved index
        return True
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) < _LEAST_NUMBERED_ROWS or (numbers != np.floor(numbers)).any():
        return False
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(name)).lower().strip()
    low, high = numbers.min(), numbers.max()
    counts = 0 <= low <= 1 + _NEAR_START * high and len(numbers) >= _LEAST_FILL * high
    is_year = re.search(r"\b(year|yr)s?\b", spaced)
    is_suspect = _ID_NAME.fullmatch(spaced) or (counts and not is_year)
    return bool(is_suspect) and len(pd.unique(numbers)) == len(numbers)


def reads_as_prose(texts: Array) -> bool:
    """Tell distinct texts of several words that recur from names and addresses."""
    judged = np.sort(texts)[:: len(texts) // _JUDGED_TEXTS + 1]
    texts = np.array([text[:200] for text in judged], dtype=object)
    length = np.mean([length_in_words(text) for text in texts])
    if length < _PROSE_WORDS:
        return False
    spelled = [word for text in texts for word in re.findall(r"[^\W\d_]{2,}", text)]
    capitals = sum(word.istitle() for word in spelled)
    if length <= _NAME_WORDS and capitals > 0.8 * len(spelled):
        return False
    counts = pd.Series(
        [w for text in texts for w in set(words_of(text))]
    ).value_counts()
    return counts[counts > 1].sum() > counts.sum() / 4
