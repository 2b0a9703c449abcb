"""Tell the columns that name rows from those that describe them."""

import re

import numpy as np
import pandas as pd

from .._utils.typing import Array
from ._table import Cells
from ._words import length_in_words, words_of

# Text with more distinct values per row than this names rows, and tells nothing.
_DISTINCT_SHARE = 0.9
# Among fewer rows, a measured whole number may well be distinct.
_LEAST_NUMBERED_ROWS = 50
# A counter still rises by at most this much a row once some rows are held out.
_WIDEST_STEP = 3
_ID_NAME = re.compile(
    r"(.* )?(id|pid|uid|uuid|guid|idx|rowid|rownames|key|no|nr|serial)|id .*|index"
    r"|level 0|index level 0|row( names?)?"
    r"|(row|record|case|serial|id) (number|num)"
)
# Free text has at least this many words in a cell. Names have up to this many, each
# with a capital.
_FREE_TEXT_WORDS, _NAME_WORDS = 3.0, 5.0
# More texts would tell their kind no better.
_JUDGED_TEXTS = 1000


def is_distinct(values: Array) -> bool:
    """Tell whether nearly every cell differs from all the others."""
    filled = values[pd.notna(values)]
    return len(pd.unique(filled)) > max(_DISTINCT_SHARE * len(filled), 2)


def names_rows(name: object, numbers: Array) -> bool:
    """Tell distinct whole numbers that are named like an id or a saved index."""
    numbers = numbers[~np.isnan(numbers)]
    if str(name).startswith("Unnamed: "):
        return is_distinct(numbers) and bool((numbers == np.floor(numbers)).all())
    return bool(
        _ID_NAME.fullmatch(_spaced(name))
        and _may_be_identifier(name, numbers)
        and len(pd.unique(numbers)) == len(numbers)
    )


def names_groups(values: Array, groups: Array) -> bool:
    """Tell text or whole numbers that split the rows as these groups do."""
    if values.dtype.kind in "mM" or (
        values.dtype.kind == "f" and np.nansum(values % 1)
    ):
        return False
    return np.array_equal(pd.factorize(values)[0], pd.factorize(groups)[0])


def refuse_counters(columns: list[Cells], codes: Array) -> None:
    """Ask about a column that counts the rows of a table which is sorted by label."""
    n_classes = len(np.unique(codes))
    if (
        np.count_nonzero(np.diff(codes)) >= n_classes
        or not 1 < n_classes <= len(codes) / 2
    ):
        return
    for cells in columns:
        numbers = cells.values
        if numbers.dtype.kind not in "iuf" or not _may_be_identifier(
            cells.name, numbers
        ):
            continue
        steps = np.diff(numbers.astype(float))
        if steps.min() >= 1 and steps.mean() <= _WIDEST_STEP:
            raise ValueError(
                f"Column {cells.name!r} counts the rows, and the rows are sorted by "
                "their label, so it would give the label away. If it is only a row "
                f"number, drop it with X.drop(columns=[{cells.name!r}]). If new rows "
                "will have it too, keep it by shuffling the rows first: "
                "X, y = sklearn.utils.shuffle(X, y)."
            )


def _may_be_identifier(name: object, numbers: Array) -> bool:
    is_year = re.search(r"\b(year|yr)s?\b", _spaced(name))
    is_whole = (numbers == np.floor(numbers)).all()
    return bool(len(numbers) >= _LEAST_NUMBERED_ROWS and is_whole and not is_year)


def _spaced(name: object) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(name)).lower().strip()


def reads_as_free_text(texts: Array) -> bool:
    """Tell distinct texts of several words that recur from names and addresses."""
    judged = np.sort(texts)[:: len(texts) // _JUDGED_TEXTS + 1]
    texts = np.array([text[:200] for text in judged], dtype=object)
    length = np.mean([length_in_words(text) for text in texts])
    if length < _FREE_TEXT_WORDS:
        return False
    spelled = [word for text in texts for word in re.findall(r"[^\W\d_]{2,}", text)]
    capitals = sum(word.istitle() for word in spelled)
    if length <= _NAME_WORDS and capitals > 0.8 * len(spelled):
        return False
    counts = pd.Series(
        [w for text in texts for w in set(words_of(text))]
    ).value_counts()
    return counts[counts > 1].sum() > counts.sum() / 4
