"""All that a report knows. None of it is a row, and what does not apply is None."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from .._storage.explanations import migrated_panels
from .._storage.packing import stored_as
from .._utils.typing import Array


@stored_as("effect panels")
@dataclass(frozen=True)
class Panels:
    """The effects to draw, each column's kind, the cuts, and a caption."""

    titles: list[Any]
    lines: list[pd.DataFrame]
    kinds: list[str]
    cuts: dict[str, float]
    caption: str

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(migrated_panels(state))


@stored_as("report facts")
@dataclass(frozen=True)
class Facts:
    """Tables of classes are in the order of ``labels``, lowest first.

    ``classes`` has the shares that are predicted and, from the training rows, those
    that were recorded and predicted. ``intervals`` has a line for all rows, and then
    one for each true class.
    """

    model: str
    outcome: Any
    labels: Array
    n_rows: int
    classes: pd.DataFrame
    n_left_out: int = 0
    classes_flagged: bool = False
    scores: pd.DataFrame | None = None
    bias: tuple[float, float] | None = None
    confusion: Array | None = None
    calibration: list[Array] | None = None
    promised: float | None = None
    intervals: pd.DataFrame | None = None
    subgroups: pd.DataFrame | None = None
    drift: pd.DataFrame | None = None
    novel: float | None = None
    novel_flagged: bool = False
    importances: pd.Series | None = None
    constraints: dict[str, int] | None = None
    ignored: list[Any] | None = None
    effects: Panels | None = None
    per_class: bool = False
    comparison: pd.DataFrame | None = None
    version: str | None = None
    settings: str | None = None
    other_settings: str | None = None
    n_training_rows: int | None = None

    def renamed(self, name_of: Callable[[Any], Any]) -> "Facts":
        """Return the facts with the names that a reader should see for the columns."""
        subgroups, effects = self.subgroups, self.effects
        if subgroups is not None:
            subgroups = subgroups.assign(column=subgroups["column"].map(name_of))
        return replace(
            self,
            outcome=name_of(self.outcome),
            subgroups=subgroups,
            drift=None if self.drift is None else self.drift.rename(index=name_of),
            importances=None
            if self.importances is None
            else self.importances.rename(name_of),
            constraints=self.constraints
            and {name_of(k): v for k, v in self.constraints.items()},
            ignored=self.ignored and list(map(name_of, self.ignored)),
            effects=effects
            and replace(effects, titles=list(map(name_of, effects.titles))),
        )
