"""Bring stored explanations and reports, which have no format number, up to date."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .migrations import State

# Before format 5, an answer was unsure if it had under this share of the cases' vote.
_AGREED = 0.6


def migrated_neighbors(state: State) -> State:
    """Keep the weights before format 2's tilt, privately, if they differ."""
    state = dict(state)
    plain = state.pop("plain_weights", None)
    if plain is not None and not np.array_equal(plain, state["weights"]):
        state["_plain_weights"] = plain
    return state


def migrated_sample(state: State, comparable: Callable[..., Any]) -> State:
    """Derive from the neighbours what the records of earlier formats lack."""
    if state.get("comparables") is None:
        state = state | _from_neighbors(state, comparable)
    if state["neighbors"].indications is None:
        _add_plain_indications(state)
    if state.get("_sureness") is None:
        vote = state.get("case_vote")
        state = state | {
            "_sureness": float(not vote or vote[state["prediction"]] >= _AGREED)
        }
    return state


def migrated_panels(state: State) -> State:
    """In a report of format 4, the effects' lines were a dict and had no bands."""
    if not isinstance(lines := state["lines"], dict):
        return state
    frames = [frame.assign(low=np.nan, high=np.nan) for frame in lines.values()]
    return state | {"titles": list(lines), "lines": frames}


def _from_neighbors(state: State, comparable: Callable[..., Any]) -> State:
    cases = state["neighbors"]
    classes, total = cases.classes.tolist(), float(cases.weights.sum())
    distances = (
        [None] * len(cases) if cases.distances is None else cases.distances.tolist()
    )
    nearest = np.argsort([each or 0 for each in distances], kind="stable")[:5]
    members = {
        c: np.array([c == each for each in classes]) for c in state["distribution"]
    }
    return {
        "comparables": [
            comparable(
                int(cases.indices[i]),
                cases.row_labels[i],
                classes[i],
                distances[i],
                cases.values[i],
            )
            for i in nearest
        ],
        "case_share": min(total, 1.0),
        "case_vote": {c: float(cases.weights @ m) / total for c, m in members.items()},
        "case_counts": {c: int(m.sum()) for c, m in members.items()},
    }


def _add_plain_indications(state: State) -> None:
    classes, cases = list(state["distribution"]), state["neighbors"]
    for each in (cases, state["euclidean"]):
        if each is not None:
            places = [classes.index(label) for label in each.classes.tolist()]
            object.__setattr__(each, "indications", np.eye(len(classes))[places])
    for case in state["comparables"]:
        if case.index is not None:
            vars(case)["weight"] = float(cases.weights @ (cases.indices == case.index))
        vars(case)["indication"] = {c: float(c == case.label) for c in classes}
