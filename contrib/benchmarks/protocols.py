"""How each suite of sets is cut into training and test rows."""

import warnings
from typing import Any

from data import FRAMES, Collection
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.preprocessing import MinMaxScaler

N_FOLDS = {"ordinal": 5, "raw": 3, "rich": 3, "text": 3, "tocuco": 1}


def split(
    sets: Collection,
    suite: str,
    dataset: str,
    seed: int,
    fold: int,
    scaled: bool = False,
) -> tuple[Any, ...]:
    """Return the training X and y, and the test X and y.

    If ``scaled``, numbers are put between 0 and 1 by the training rows, as in the CMOML
    paper.
    """
    X, y = sets.arrays(suite, dataset)
    if suite == "tocuco":
        train, test = train_test_split(
            range(len(y)), test_size=0.3, stratify=y, random_state=seed
        )
    else:
        folds = StratifiedKFold(N_FOLDS[suite], shuffle=True, random_state=seed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            train, test = list(folds.split(X, y))[fold]
    if suite in FRAMES:
        return X.iloc[train], y[train], X.iloc[test], y[test]
    if not scaled:
        return X[train], y[train], X[test], y[test]
    scaler = MinMaxScaler().fit(X[train])
    return scaler.transform(X[train]), y[train], scaler.transform(X[test]), y[test]


def n_splits(sets: Collection, suite: str, dataset: str) -> int:
    """Return how many splits a set gets, unless a method is too slow for them."""
    if suite == "ordinal":
        return 15 if sets.is_small(dataset) else 5
    if suite == "tocuco":
        return 10 if sets.is_small(dataset, suite) else 3
    return 6
