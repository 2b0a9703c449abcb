"""Find what a fitted model offers, and take its answers in ranks."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from .._base.classifier import OrdinalClassifier
from .._input.fitted_labels import exceedance, fitted_scale
from .._input.labels import (
    carried_order,
    check_label_order,
    label_values,
    positions_in,
    positions_of,
)
from .._input.order import infer_order, listed_labels, refuse_no_answer_codes
from .._input.pipelines import held_estimators, unwrap, walk
from .._utils.messages import muted
from .._utils.typing import Array, Data
from ..conformal import ConformalOrdinalClassifier
from ..conformal._refits import RankedClassifier
from ..neighbors._base import CaseBasedClassifier
from ..neighbors._votes import Queries


@dataclass(frozen=True)
class Answers:
    """Predicted ranks and, if the model has them, P(y > c), intervals and novelty."""

    predicted: Array
    above: Array | None
    intervals: Array | None
    novelty: Array | None

    @property
    def expected(self) -> Array:
        """The expected rank if there are probabilities, and else the predicted one."""
        return self.predicted if self.above is None else self.above.sum(axis=1)

    def with_rows(self, rows: Array, other: "Answers", theirs: Array) -> "Answers":
        """Return these answers, some replaced by some of the others."""
        changed = {}
        for name in (field.name for field in fields(self)):
            if getattr(self, name) is not None:
                changed[name] = getattr(self, name).copy()
                changed[name][rows] = getattr(other, name)[theirs]
        return replace(self, **changed)


@dataclass(frozen=True)
class Subject:
    """A model, the transformers before its last step, and that step.

    ``conformal`` is any wrapper that gives intervals.
    """

    model: Any
    steps: list[Any]
    last: Any
    conformal: ConformalOrdinalClassifier | None

    @property
    def holds_rows(self) -> bool:
        """Whether the last step keeps its training rows and labels."""
        is_ours = isinstance(self.last, OrdinalClassifier)
        return is_ours and not get_tags(self.last).input_tags.pairwise

    @property
    def column_names(self) -> list[Any] | None:
        """The columns that the model was fitted on, if they had names."""
        for part in (self.model, [*self.steps, self.last][0]):
            if (names := getattr(part, "feature_names_in_", None)) is not None:
                return list(names)
        return None

    def prepared(self, X: Data) -> Data:
        """Return the last step's input."""
        for step in self.steps:
            X = step.transform(X)
        return X

    def scale(self, y: Data) -> Array:
        """Return the labels, lowest first: the model's, or y's own if that has all."""
        own = fitted_scale(self.conformal or self.last)
        classes = np.asarray(self.model.classes_) if own is None else own
        if y is None:
            return classes
        if (carried := carried_order(y)) is None:
            return _with_new_grades(infer_order(classes) if own is None else own, y)
        carried = check_label_order(carried)
        places = positions_in(carried, classes)
        if own is not None and ((places < 0).any() or (np.diff(places) < 0).any()):
            return own
        ranks_of(carried, classes, "The model")
        return carried

    def answers(self, X: Data, scale: Array, *, in_full: bool = True) -> Answers:
        """Ask the model about these rows; ``in_full`` adds intervals and novelty."""
        model, ranked = self.model, RankedClassifier(self.model, scale, False)
        shares = intervals = novelty = None
        if (
            getattr(type(model), "predict", None) is CaseBasedClassifier.predict
        ):  # one search gives both
            own = model._distribution(X)
            predicted = positions_of(scale, model.label_order_[model._decide(own)])
            shares = ranked.in_order(own, model.label_order_)
        else:
            predicted = positions_of(scale, label_values(model.predict(X)))
        with muted():  # the model has already given its warnings about these rows
            if shares is None and hasattr(model, "predict_proba"):
                shares = ranked.distribution(X)
            if in_full and self.conformal is not None:
                intervals = self._intervals(shares, scale)
            if in_full and hasattr(self.last, "novelty") and self.holds_rows:
                novelty = self.last.novelty(self.prepared(X))
        return Answers(predicted, _above(shares), intervals, novelty)

    def left_out(self, scale: Array) -> Answers:
        """Ask the last step about its own rows."""
        last = self.last
        with muted():
            shares = RankedClassifier(last, scale, False).distribution(None)
            return Answers(
                positions_of(scale, last.predict()),
                _above(shares),
                None if self.conformal is None else self._intervals(shares, scale),
                last.novelty() if hasattr(last, "novelty") else None,
            )

    def typical_predictions(self, scale: Array) -> tuple[Array, Array]:
        """Return some places among the rows with weight, and their left-out ranks."""
        last, rows = self.last, self.last._cases.subsample
        distribution = last._distribution_of(Queries(last._cases.X[rows], rows))
        ranks = positions_in(scale, last.label_order_)[last._decide(distribution)]
        return np.searchsorted(last._cases.weighted_rows, rows), ranks

    def flaw_of_left_out(self) -> str | None:
        """Say why the left-out answers would be optimistic, or return None."""
        if any(_sees_labels(p) for s in self.steps for p in walk(s, held_estimators)):
            return "an earlier step of the pipeline has seen their labels"
        return self.last._flaw_of_left_out()

    def _intervals(self, shares: Any, scale: Array) -> Array:
        assert self.conformal is not None
        places = positions_in(scale, self.conformal.label_order_)
        ends = self.conformal._intervals(shares[:, places])
        return positions_of(scale, ends.ravel()).reshape(-1, 2)


def subject_of(model: Any) -> Subject:
    """Unwrap pipelines, searches and conformal or frozen models."""
    check_is_fitted(model)
    if not np.size(getattr(model, "classes_", [])) or not hasattr(model, "predict"):
        raise ValueError(
            f"report needs a fitted classifier; got {type(model).__name__}."
        )
    *wrappers, last = unwrap(model)
    steps = [
        step
        for each in wrappers
        for _, step in getattr(each, "steps", [])[:-1]
        if hasattr(step, "transform")
    ]
    conformal = (each for each in wrappers if hasattr(each, "predict_interval"))
    return Subject(model, steps, last, next(conformal, None))


def _with_new_grades(scale: Array, y: Data) -> Array:
    """Add to an ascending scale of whole numbers those of y that it lacks."""
    values = label_values(y)
    if not (scale.dtype.kind in "iuf" and values.dtype.kind in "iuf"):
        return scale
    widened = np.union1d(scale, values)
    if (
        len(widened) == len(scale)
        or (scale[1:] < scale[:-1]).any()
        or (widened % 1).any()
    ):
        return scale
    refuse_no_answer_codes(widened)
    return widened.astype(np.result_type(scale, np.int64))


def ranks_of(scale: Array, labels: Array, owner: str) -> Array:
    """Return the labels' places on the scale, which must have them all."""
    ranks = positions_of(scale, labels)
    if (ranks < 0).any():
        raise ValueError(
            f"{owner} has the label {labels[ranks < 0].tolist()[0]!r}, which is "
            f"outside the order {listed_labels(scale)}. If it is a class that the fit "
            "lacked, make y an ordered pandas Categorical of all classes."
        )
    return ranks


def _sees_labels(step: Any) -> bool:
    return (
        not isinstance(step, BaseEstimator)
        or type(step).__module__.startswith("ordinal_dml")
        or get_tags(step).target_tags.required
    )


def _above(shares: Array | None) -> Array | None:
    return None if shares is None else exceedance(shares).clip(0)
