"""Fit anyone's classifier, whole and on folds, and read it in the labels' order."""

from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, get_tags

from .._input.frames import take_rows
from .._input.labels import positions_in
from .._input.metadata import fit_with
from .._input.nested import (
    ends_in_ours,
    fresh_copy,
    keeps_order,
    reads_label_order,
    recode_class_weights,
)
from .._input.pipelines import walk
from .._input.training import TrainingSet
from .._utils.messages import muted
from .._utils.threads import spread, thread_team
from .._utils.typing import Array, Data

Split = tuple[Array, Array]


@dataclass(frozen=True)
class RankedClassifier:
    """A classifier of the labels in ``order`` or, if ``on_codes``, of 0, 1, ..."""

    model: Any
    order: Array
    on_codes: bool

    def codes_of(self, labels: Array) -> Array:
        """Return the places in ``order`` of what the classifier calls its classes."""
        return labels if self.on_codes else positions_in(self.order, labels)

    def in_order(self, probabilities: Array, classes: Array) -> Array:
        """Put probabilities in rank order, with 0 for a class that they lack."""
        distribution = np.zeros((len(probabilities), len(self.order)))
        distribution[:, self.codes_of(classes)] = probabilities
        return distribution

    def distribution(self, X: Data) -> Array:
        """Return the samples' probabilities in rank order."""
        probabilities = np.asarray(self.model.predict_proba(X))
        return self.in_order(probabilities, np.asarray(self.model.classes_))


@dataclass(frozen=True)
class Refits:
    """An unfitted classifier, with the target and the metadata that it takes."""

    template: Any
    X: Data
    y: Data
    known: TrainingSet
    on_codes: bool

    def whole(self) -> RankedClassifier:
        """Fit a copy on all rows."""
        model = fresh_copy(self.template)
        fit_with(model, self.X, self.y, self.known.weights, self.known.groups)
        return RankedClassifier(model, self.known.labels.order, self.on_codes)

    def held_out(
        self, whole: Any, splits: list[Split], n_jobs: int | None
    ) -> tuple[Array, Array]:
        """Return the rows that the splits hold out, and their distributions."""
        with thread_team(n_jobs):
            distributions = np.vstack(
                spread(partial(self._predict_fold, whole), splits)
            )
        return np.concatenate([test for _, test in splits]), distributions

    def _predict_fold(self, whole: Any, split: Split) -> Array:
        (train, test), model, known = split, fresh_copy(self.template), self.known
        metadata = (
            None if v is None else v[train] for v in (known.weights, known.groups)
        )
        for part, fitted in zip(walk(model), walk(whole), strict=False):
            if hasattr(type(part), "_inherit") and hasattr(fitted, "format_version_"):
                part._inherit(fitted)
        ranked = RankedClassifier(model, known.labels.order, self.on_codes)
        with muted():  # the whole fit has said what the data deserves
            fit_with(model, self._cut(train, train), self.y[train], *metadata)
            return ranked.distribution(self._cut(test, train))

    def _cut(self, rows: Array, train: Array) -> Data:
        part = take_rows(self.X, rows)
        has_tags = isinstance(self.template, BaseEstimator)
        is_pairwise = has_tags and get_tags(self.template).input_tags.pairwise
        return _safe_indexing(part, train, axis=1) if is_pairwise else part


def fit_classifier(
    template: Any, X: Data, known: TrainingSet
) -> tuple[RankedClassifier, Refits]:
    """Fit a copy on the user's labels if it can keep their order, else on codes."""
    labels, y = known.labels, None
    if reads_label_order(template) or ends_in_ours(template):
        y = labels.categorical()
    elif keeps_order(labels):
        y = labels.order[labels.codes]
    if y is not None:
        refits = Refits(template, X, y, known, on_codes=False)
        try:
            return refits.whole(), refits
        except ValueError:  # some classifiers take no labels but 0, 1, 2, ...
            if reads_label_order(template):
                raise
    template = fresh_copy(template)
    recode_class_weights(template, labels)
    refits = Refits(template, X, labels.codes, known, on_codes=True)
    return refits.whole(), refits


def splits_of(cv: Any, X: Data, known: TrainingSet, groups: Data) -> list[Split]:
    """Resolve ``cv``. ``groups`` are the user's own, which a splitter may name."""
    if not isinstance(cv, Integral):
        rows = np.arange(len(known))  # which also turn masks into positions
        splits = check_cv(cv).split(X, known.labels.codes, groups)
        return [(rows[train], rows[test]) for train, test in splits]
    # Tables come sorted by person or by time, so runs of rows belong together. Those of
    # an expanded table are whole cells, which no new row finds missing.
    rng = None if known.positions is None else np.random.default_rng(0)
    folds = known.folds(int(cv), rng)
    if known.groups is not None and not all(known.can_fit_on(t) for t, _ in folds):
        raise ValueError(
            "There are too few groups to hold any out: a fold would be left "
            "with one group or one class to fit on."
        )
    return folds
