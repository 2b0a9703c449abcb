"""Trace the columns of a pipeline's last step back to the user's own columns."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import OneHotEncoder, TargetEncoder
from sklearn.utils import _safe_indexing

from .._input.features import feature_names
from ._encoder import TableEncoder

# These outputs are out of fold for the training rows, and so differ from new rows'.
LEARNED = ("=(score)", "=(topic ")


class Origin(NamedTuple):
    """Where a column comes from: a name, and what an encoder added to it."""

    name: str
    suffix: str = ""


def origins_of(steps: list[Any], last: Any) -> list[Origin]:
    """Return the origin of each column that the last step reads."""
    first, width = [*steps, last][0], last.n_features_in_
    origins = list(
        map(Origin, feature_names(first, getattr(first, "n_features_in_", 0)))
    )
    for step in steps:
        origins = _after(step, origins)
    if len(origins) != width:
        return [
            Origin(f"output {j} of {type(steps[-1]).__name__}") for j in range(width)
        ]
    # Two steps may each have made something of the same column.
    turns = pd.DataFrame(origins).groupby(["name", "suffix"]).cumcount()
    return [
        each._replace(name=f"{each.name} ({turn + 1})") if turn else each
        for each, turn in zip(origins, turns, strict=True)
    ]


def _after(step: Any, origins: list[Origin]) -> list[Origin]:
    """Return the origins of a fitted step's outputs, given those of its inputs."""
    if isinstance(step, FrozenEstimator):
        return _after(step.estimator, origins)
    if step is None or isinstance(step, str):
        return [] if step == "drop" else origins
    if hasattr(step, "steps"):
        for _, part in step.steps:
            origins = _after(part, origins)
        return origins
    if hasattr(step, "transformer_list"):
        return [o for _, part in step.transformer_list for o in _after(part, origins)]
    if len(origins) != (width := getattr(step, "n_features_in_", len(origins))):
        origins = list(map(Origin, feature_names(step, width)))
    if hasattr(step, "transformers_"):
        places = pd.DataFrame([range(width)], columns=feature_names(step, width))
        return [
            origin
            for name, part, columns in step.transformers_
            if step.output_indices_[name].stop  # one without columns was never fitted
            for picked in [np.ravel(_safe_indexing(places, columns, axis=1))]
            for origin in _after(part, [origins[j] for j in picked])
        ]
    if isinstance(step, TableEncoder):
        pairs = zip(origins, step._encoders.by_column, strict=True)
        return [Origin(o.name, s) for o, own in pairs if own for s in own.suffixes()]
    return _by_output_names(step, origins)


def _by_output_names(step: Any, origins: list[Origin]) -> list[Origin]:
    # A step behind an array knows its input as x0, x1, ...
    known = dict(zip(feature_names(step, len(origins)), origins, strict=True))
    with suppress(AttributeError, ValueError):
        outputs = list(map(str, step.get_feature_names_out()))
        if isinstance(step, OneHotEncoder | TargetEncoder):
            mark = LEARNED[0] if isinstance(step, TargetEncoder) else "="
            sources = [max(filter(o.startswith, known), key=len) for o in outputs]
            pairs = zip(sources, outputs, strict=True)
            return [Origin(known[source].name, mark + o) for source, o in pairs]
        return [known.get(name, Origin(name)) for name in outputs]
    return origins
