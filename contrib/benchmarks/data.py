"""Read the benchmark sets from a data folder, or take those that skordinal ships."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import raw_tables

SMALL_ROWS = 2000
FRAMES = {
    "raw": raw_tables.TABLES,
    "rich": raw_tables.RICH_TABLES,
    "text": raw_tables.TEXTS,
}
_SHIPPED = {
    "balance": "load_balance_scale",
    "ERA": "load_era",
    "ESL": "load_esl",
    "LEV": "load_lev",
    "SWD": "load_swd",
}


@dataclass(frozen=True)
class Collection:
    """The sets under ``folder``; with None, skordinal's five ordinal sets."""

    folder: Path | None

    def names(self, kind: str) -> list[str]:
        """List the "ordinal", "regression", "tocuco", "raw", "rich" or "text" sets."""
        if kind in FRAMES:
            return list(FRAMES[kind])
        if self.folder is None:
            found = list(_SHIPPED) if kind == "ordinal" else []
        else:
            paths = sorted((self.folder / kind).glob("*.csv.gz"))
            found = [path.name.removesuffix(".csv.gz") for path in paths]
        return sorted(found, key=lambda name: len(self.frame(kind, name)))

    def frame(self, kind: str, name: str) -> pd.DataFrame:
        """Return a set's features, followed by its target."""
        return _read(self.folder, kind, name)

    def arrays(self, kind: str, name: str) -> tuple[Any, np.ndarray]:
        """Return a set as X and y; a raw table or a text stays a DataFrame."""
        if kind == "text":
            return raw_tables.load_text(name)
        if kind == "rich":
            return raw_tables.load_rich(name)
        if kind == "raw":
            X, y = raw_tables.load_table(name)
            return X, y.cat.codes.to_numpy(int)
        frame = self.frame(kind, name)
        return frame.iloc[:, :-1].to_numpy(float), frame.iloc[:, -1].to_numpy()

    def is_small(self, name: str, kind: str = "ordinal") -> bool:
        """Tell whether a set has at most 2,000 rows."""
        return len(self.frame(kind, name)) <= SMALL_ROWS


@functools.cache
def _read(folder: Path | None, kind: str, name: str) -> pd.DataFrame:
    if folder is not None:
        return pd.read_csv(folder / kind / f"{name}.csv.gz")
    from skordinal import datasets

    X, y = getattr(datasets, _SHIPPED[name])(return_X_y=True)
    return pd.DataFrame(X).assign(y=np.unique(y, return_inverse=True)[1])
