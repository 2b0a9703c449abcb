"""Trace the columns of a pipeline's last step back to the user's own columns."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._batch import Column
from .._input.features import feature_names
from .._input.pipelines import fitted_transformers, walk
from ..encoding import TableEncoder
from ..encoding._column import MISSING, READ
from .subject import Subject


@dataclass(frozen=True)
class Origin:
    """Where a column comes from: a name, and what our encoder added to it."""

    name: str
    suffix: str = ""


def origins_of(subject: Subject) -> list[Origin]:
    """Return the origin of each column that the last step reads."""
    last, steps = subject.last, subject.steps
    if not steps:
        return list(map(Origin, feature_names(last, last.n_features_in_)))
    given = names = feature_names(steps[0], getattr(steps[0], "n_features_in_", 0))
    encoded: dict[str, Origin] = {}
    for step, following in zip(steps, [*steps[1:], last], strict=True):
        for encoder in walk(step, fitted_transformers):
            if isinstance(encoder, TableEncoder):
                encoded |= _outputs(encoder, names if encoder is step else None)
        names = _names_after(
            step, names, getattr(following, "n_features_in_", len(names))
        )
    origins = [_traced(name, encoded, given) for name in names]
    # Two steps may each have made something of the same column.
    return origins if len(set(origins)) == len(origins) else list(map(Origin, names))


def users_columns(columns: list[Column], origins: list[Origin]) -> dict[str, Column]:
    """Join the outputs of each column, leaving out those that were learned.

    A learned score is out of fold for the training rows, and so would differ from that
    of new rows without any drift.
    """
    parts: dict[str, dict[str, Column]] = {}
    for column, origin in zip(columns, origins, strict=True):
        if not origin.suffix.startswith(("=(score)", "=(topic ")):
            parts.setdefault(origin.name, {})[origin.suffix] = column
    return {name: _joined(outputs) for name, outputs in parts.items()}


def _joined(outputs: dict[str, Column]) -> Column:
    """Read a scale from its first output, and levels from their indicators."""
    if "" not in outputs:
        patterns = np.column_stack([each.values for each in outputs.values()])
        levels = np.unique(patterns.round(9), axis=0, return_inverse=True)[1].astype(
            float
        )
        return Column(False, levels, np.full(len(levels), READ), levels)
    if (marks := outputs.get("=(missing)")) is None:
        return outputs[""]
    is_missing = marks.values > (marks.values.min() + marks.values.max()) / 2
    return replace(outputs[""], states=np.where(is_missing, MISSING, READ))


def _traced(name: str, encoded: dict[str, Origin], given: list[str]) -> Origin:
    """Look a name up, also without the prefixes that a ColumnTransformer adds."""
    pieces = name.split("__")
    for first in range(len(pieces)):
        bare = "__".join(pieces[first:])
        if bare in encoded:
            return encoded[bare]
        if bare in given:
            return Origin(bare)
    return Origin(name)


def _names_after(step: Any, names: list[str], width: int) -> list[str]:
    for given in (names, None):  # a step behind an array knows its input as x0, x1, ...
        with suppress(AttributeError, ValueError):
            return list(map(str, step.get_feature_names_out(given)))
    if width == len(names):
        return names
    return [f"output {j} of {type(step).__name__}" for j in range(width)]


def _outputs(encoder: TableEncoder, names: list[str] | None) -> dict[str, Origin]:
    names = names or feature_names(encoder, encoder.n_features_in_)
    return {
        f"{name}{suffix}": Origin(name, suffix)
        for name, own in zip(names, encoder._encoders.by_column, strict=True)
        for suffix in (own.suffixes() if own else [])
    }
