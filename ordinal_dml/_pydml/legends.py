"""Make pydml's plots list ordered labels by rank, under one legend that has room."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from .._display.wording import label_text
from .._input.features import with_names
from .._input.fitted_labels import fitted_scale, order_for_model
from .._input.labels import carried_order, encode_labels, label_values, positions_in
from .._input.nested import declared_order
from .._input.order import label_numbers
from .._utils.typing import Array, Data
from .wrapping import Arguments, Function, with_arguments

_PANEL_INCHES = 2.3
_LEGEND_INCHES = 1.4


class _PredictsCodes:
    """Stands in for a fitted classifier, whose labels the host would sort itself."""

    def __init__(self, classifier: Any, order: Array):
        self.classifier, self.order = classifier, order

    def predict(self, X: Array) -> Array:
        """Return each prediction's place in the order."""
        names = getattr(self.classifier, "feature_names_in_", None)
        codes, labels = pd.factorize(
            np.asarray(self.classifier.predict(with_names(X, names)))
        )
        places = positions_in(self.order, labels)
        if (places < 0).any():
            raise ValueError(
                f"The classifier predicts {labels[places < 0].tolist()}, which y lacks."
            )
        return places[codes]


def _order_and_codes(y: Data, classifier: Any) -> tuple[Array, Array]:
    values = label_values(y)
    if fitted_scale(classifier) is not None:
        labels = encode_labels(y, order_for_model(classifier, y))
    elif carried_order(y) is not None or label_numbers(pd.unique(values)) is not None:
        labels = encode_labels(y)
    else:
        return np.unique(values, return_inverse=True)
    return labels.order, labels.codes


def _legends(figure: Figure | None) -> list[Legend]:
    if figure is None:
        return []
    return [*figure.legends, *filter(None, (ax.get_legend() for ax in figure.axes))]


@with_arguments
def draw_in_rank_order(host: Function, arguments: Arguments) -> Any:
    """Fix the alphabetical colours, by drawing codes and then naming them.

    The classifier is fitted here, before a Categorical is stripped of its order.
    """
    X, y, classifier = arguments["X"], arguments["y"], arguments["clf"]
    if isinstance(classifier, _PredictsCodes):  # a panel of a pair plot
        return host(arguments)
    if not arguments["fitted"]:
        classifier.fit(X, y)
    order, codes = _order_and_codes(y, classifier)
    if isinstance(pairs := arguments["plot_regions"], list | tuple):
        arguments["plot_regions"] = [
            positions_in(order, np.array(pair, dtype=object)) for pair in pairs
        ]
    earlier = _legends(arguments.get("f"))
    figure = host(
        arguments
        | {"y": codes, "clf": _PredictsCodes(classifier, order), "fitted": True}
    )
    for ax in figure.axes:
        for axis in (ax.xaxis, ax.yaxis, getattr(ax, "zaxis", ax.yaxis)):
            axis.label.set_parse_math(False)
    for legend in _legends(figure):
        if legend not in earlier:
            for text, label in zip(legend.get_texts(), order, strict=True):
                text.set(text=label_text(label), parse_math=False)
    return figure


@with_arguments
def carry_learners_order(host: Function, arguments: Arguments) -> Any:
    """Put the order that only a learner declares into y, where the drawing sees it."""
    order = declared_order(arguments["dml"])
    if order is not None:
        arguments["y"] = encode_labels(arguments["y"], order).categorical()
    return host(arguments)


@with_arguments
def make_room(host: Function, arguments: Arguments) -> Any:
    """Fix the overlapping labels of many panels, and their pile of legends."""
    with rc_context({"text.parse_math": False}):  # a column may be called "$a_$"
        figure = host(arguments)
    n_rows, n_columns = figure.axes[0].get_gridspec().get_geometry()
    if "figsize" not in arguments["fig_kw"]:
        needed = _PANEL_INCHES * n_columns + _LEGEND_INCHES, _PANEL_INCHES * n_rows
        figure.set_size_inches(np.maximum(figure.get_size_inches(), needed))
    figure.set_layout_engine("constrained")
    for ax in figure.axes:
        ax.set_visible(bool(ax.collections or ax.patches))
    del figure.legends[1:]
    if figure.legends and arguments["legend_loc"] == "center right":
        figure.legends[0].set_loc("outside right center")
    return figure
