"""Bring stored state to today's format, one format at a time.

A migration works on plain data, before any record is built from it. Unfitted state of
the first two formats has no number, so each migration must suit such state of either.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .packing import TAG, unpacked

State = dict[str, Any]


def _from_format_1(state: State, classes: set[str]) -> State:
    if "X_" in state:
        state = {"row_labels_": None, "_order_assumed": False} | state
    if "CaseBasedClassifier" in classes:
        state = {"penalty": "l1"} | state
    if "codes_" in state:
        state["_row_weights"] = None
    if "thresholds_" in state:
        state["link_coef_"] = state["dual_coef_" if "KMCVSVOR" in classes else "coef_"]
        state["_has_weight"] = np.ones(len(state["classes_"]), dtype=bool)
    if "estimators_" in state:
        state["_members"] = _members(state)
    return state


def _members(state: State) -> list[State]:
    """Take an ensemble's parallel lists out of its state."""
    del state["embeddings_"]
    names = None if state["dml_algorithm"] is None else state.get("feature_names_in_")
    keys = "estimators_", "estimators_features_", "evened_", "factors_", "n_neighbors_"
    return [
        {
            TAG: "member",
            "learner": learner,
            "view": {
                TAG: "view",
                "columns": columns,
                "quantiles": state["quantiles_"],
                "evened": evened,
                "factors": factors,
                "clipped": False,
            },
            "names": None if names is None else names[columns],
            "rows": None,
            "n_neighbors": int(k),
        }
        for learner, columns, evened, factors, k in zip(
            *map(state.pop, keys), strict=True
        )
    ]


def _from_format_2(state: State, classes: set[str]) -> State:
    if "n_features_in_" in state:
        state["_column_labels"] = None
    if "codes_" in state:
        state["_groups"] = None
    if "ConformalOrdinalClassifier" in classes and "estimator_" in state:
        # A frozen estimator was never on codes, whatever an earlier fit left behind.
        is_frozen = type(state["estimator_"]).__name__ == "FrozenEstimator"
        state["_on_codes"] = not is_frozen and state["_on_codes"]
    if "OrdinalCaseClassifier" in classes:
        state = {"case_share": "auto", "monotonic_cst": None} | state
        if "codes_" in state:
            state |= _case_parts(state)
    return state


def _case_parts(state: State) -> State:
    """Take a case classifier's loose attributes out of its state, as its parts."""
    encoder, coding = state.pop("encoder_"), state.pop("_coding")
    reduction = state.pop("_reduction")
    if encoder is None:
        source = {TAG: "numeric input", "coding": coding}
    elif "TableEncoder" in {cls.__name__ for cls in type(encoder).__mro__}:
        source = {TAG: "table input", "encoder": encoder}
    else:
        source = {
            TAG: "foreign input",
            "encoder": encoder,
            "coding": coding,
            "reduction": reduction,
        }
    corrected = {
        TAG: "corrected guide",
        "regressor": state.pop("_guide"),
        "left_out": state.pop("_left_out", None),
        "residuals": state.pop("_residuals", None),
        "correction_share": state.pop("_correction_share"),
    }
    is_guided = corrected["regressor"] is not None
    return {
        "_input": source,
        "_joining": None,
        "_guide": corrected if is_guided else {TAG: "vote guide"},
        "_mix": {TAG: "tilted mix", "is_tilted": is_guided},
    }


_MADE_PRIVATE = (
    *("codes_", "embedding_", "row_labels_", "label_scale_", "label_ranks_"),
    *("metadata_", "quantiles_", "mean_", "scale_"),
)


_RENAMED_IN_4 = {"_coding": "_encoders", "_guide": "_score_model", "_mix": "_mixture"}
_FIELDS_RENAMED_IN_4 = {
    "coding": {"codes": "by_column"},
    "numeric input": {"coding": "encoders"},
    "foreign input": {"coding": "encoders"},
    "scale": {"gap_share": "missing_share"},
    "scale code": {"gap_share": "missing_share"},
    "prose code": {"gap_share": "missing_share"},
    "level code": {"n_gaps": "n_missing"},
}


def _in_records(change: Callable[[State], State], value: Any) -> Any:
    """Change the records in a value, however deep they lie."""
    if type(value) is list and any(type(item) is dict for item in value):
        return [_in_records(change, item) for item in value]
    if type(value) is not dict or TAG not in value:
        return value
    return change({name: _in_records(change, part) for name, part in value.items()})


def _with_new_fields(record: State) -> State:
    if record[TAG] == "kernel score":
        kernel = {"projection": record.pop("stretch"), TAG: "laplace kernel"}
        kernel |= {name: record.pop(name) for name in ("distance", "width")}
        return record | {"kernel": kernel}
    names = _FIELDS_RENAMED_IN_4.get(record[TAG], {})
    return {names.get(name, name): part for name, part in record.items()}


def _from_format_3(state: State, classes: set[str]) -> State:
    state = {
        _RENAMED_IN_4.get(k, k): _in_records(_with_new_fields, v)
        for k, v in state.items()
    }
    for name in _MADE_PRIVATE:
        if name in state:
            state[f"_{name[:-1]}"] = state.pop(name)
    if (joined := state.pop("_joining", None)) is not None:
        # The learner held half of the metric, and only the rows that it learned from.
        learner = state["dml_algorithm_"]
        learner.L_, learner.X_, learner._row_labels = joined, state["X_"], None
        learner.y_ = unpacked(state["y_"])
    if "_codes" in state:
        state["_outcome"] = None
    if "OrdinalCaseClassifier" in classes and "_codes" in state:
        state |= dict.fromkeys(["_as_new", "_held_out", "_positions"])
    if "_on_codes" in state:
        state |= {"_coverage": state["coverage"], "_outcome": None}
    if "dual_coef_" in state:
        state["C_"] = state["C"]
    if "link_coef_" in state:
        state["_link_coef"] = state.pop("link_coef_")
        state["_link"] = {
            TAG: "link",
            "cuts": state.pop("link_cutpoints_"),
            "slope": state.pop("link_slope_"),
            "level": state.pop("link_centre_"),
        }
    return state


def _from_format_4(state: State, classes: set[str]) -> State:
    if "OrdinalKNN" in classes and "n_neighbors_" in state:
        state["_twins_decide"] = False
    if classes & {"CMOML", "KCMOML"}:
        state["residual_weight"] = 0
    if "thresholds_" in state and classes & {"MCVSVOR", "KMCVSVOR"}:
        state = {"C_": state["C"], "shrinkage_": state["shrinkage"]} | state
    if "_on_codes" in state:
        state["_tie_break"] = 0.0
    if "TableEncoder" in classes:
        state["label_order"] = None
    if "L_" in state:
        state |= {"_row_weights": None, "_left_out": None}
    return state


def _as_legacy_part(record: State) -> State:
    """Name the class in ``legacy`` for a record that behaves as it no longer would."""
    name, fitted_in = record[TAG], record.pop("format", 3)
    if fitted_in < {"scale": 5, "level code": 4, "prose code": 4}.get(name, 0):
        record[TAG] = f"format {fitted_in} {name}"
    if name == "vote guide" and record.pop("decimals", None) is None:
        record[TAG] = "unrounded vote guide"
    if name == "view" and not record.pop("clipped", True):
        record[TAG] = "unclipped view"
    if "twins_decide" in record:
        record["copies_share"] = float(record.pop("twins_decide"))
    return record


def _from_format_5(state: State, classes: set[str]) -> State:
    state = {
        name: _in_records(_as_legacy_part, value)
        for name, value in state.items()
        if name not in ("_chose_size", "_is_averaged")
    }
    if "OrdinalCaseClassifier" in classes and "_codes" in state:
        flaw = None
        if not state.pop("_holds_out", False):
            flaw = "a model of an earlier release chose its parts on all labels"
        elif state["dml_algorithm"] is not None and state["_held_out"] is None:
            flaw = "its metric was learned from their labels"
        state["_left_out_flaw"] = flaw
    if "_twins_decide" in state:
        state["_copies_share"] = float(state.pop("_twins_decide"))
        state["_held_out"] = None
    if "_codes" in state:
        state.setdefault("_positions", None)
    return state


# The nth takes state from format n to the next. Add one when fitted state changes.
MIGRATIONS: list[Callable[[State, set[str]], State]] = [
    _from_format_1,
    _from_format_2,
    _from_format_3,
    _from_format_4,
    _from_format_5,
]
