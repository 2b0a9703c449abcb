"""Plots of what each column does to the score."""

import datetime
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, MaxNLocator

from .._display.disclosure import RARE
from .._display.layout import rank_colors
from .._display.wording import MISSING, cell_text
from .._input.features import feature_names
from .._report.facts import Panels
from .._utils.typing import Array, Data
from ..explain._wording import POINTS
from ._drawing import find_part, plain

# More panels, or more levels in one, could no longer be read on a page.
_MOST_PANELS, _PANELS_ABREAST = 12, 3
_MOST_LEVELS = 12
# The share of a panel's height that the training rows take.
_SPREAD_HEIGHT = 0.14
# An axis turns logarithmic once nine rows in ten lie in this share of its range.
_CROWDED = 0.1
_CALENDAR = date2num(np.array(["0001-01-02", "9999-12-31"], "M8[s]"))
_INK, _FAINT = rank_colors(4)[1], "0.75"
_BAND_ALPHA = 0.2
_CUT_STYLE: dict[str, Any] = {"color": "0.6", "linestyle": "--", "linewidth": 0.7}


def plot_effects(model: Any, columns: Data = None) -> Array:
    """Draw each column's effect on the score, with the training rows' spread beneath.

    All panels share one scale, in the points of an explanation's page: 100 points are
    one unit of ``effects()``. The shaded band is the 95% band. Dashed lines are the
    thresholds between classes, for a row that is average in everything else.

    Parameters
    ----------
    model : fitted OrdinalCaseClassifier
        The source of ``effects()``.
    columns : list, default=None
        The columns to draw; by default the twelve most important, in that order.

    Returns
    -------
    ndarray of matplotlib.axes.Axes
        A panel for each column, in a new figure.
    """
    import matplotlib.pyplot as plt  # only now, because it picks a backend

    classifier, _ = find_part(model, "class_scores_", "a fitted OrdinalCaseClassifier")
    return draw_panels(panels_of(classifier, columns), plt.figure)


def panels_of(
    classifier: Any,
    columns: Data,
    most: int = _MOST_PANELS,
    titles: list[str] | None = None,
    shared: bool = False,
) -> Panels:
    """Work out the effects of these columns, or else of the most important ones.

    On a ``shared`` page, values are rounded and rare levels are pooled.
    """
    names = feature_names(classifier, classifier.n_features_in_)
    encoders = classifier._input.encoders.by_column
    order = np.argsort(-classifier.feature_importances_, kind="stable").tolist()
    ranked = [j for j in order if encoders[j] is not None]
    shown, caption = ranked[:most], ""
    if columns is not None:
        asked = [columns] if isinstance(columns, str) else list(columns)
        shown = [classifier._table.position_of(name, "columns") for name in asked]
        if not shown or set(shown) - set(ranked):
            raise ValueError(
                f"columns must be among those that the model uses, "
                f"{[names[j] for j in ranked]}; got {asked}."
            )
    elif len(ranked) > len(shown):
        caption = f"The {len(shown)} most important of {len(ranked)} columns"
    effects, lines = classifier._effects(shown, shared), {}
    for j in shown:
        own = lines[j] = effects[effects.column == names[j]]
        if encoders[j].kind == "prose":  # which is drawn without anyone's words
            lines[j] = own[own.value.notna()].assign(value="")
        elif shared and (is_rare := own.value == RARE).any():
            figures = own[is_rare].drop(columns=["column", "value"])
            pooled = (
                figures.mul(figures.rows, axis=0).sum(skipna=False) / figures.rows.sum()
            )
            line = own[is_rare][:1].assign(
                **dict(pooled) | {"rows": figures.rows.sum()}
            )
            lines[j] = pd.concat([own[~is_rare], line])
    kinds = [encoders[j].kind for j in dict.fromkeys(shown)]
    return Panels(
        [(titles or names)[j] for j in lines],
        list(lines.values()),
        kinds,
        _cuts(classifier),
        caption,
    )


def draw_panels(panels: Panels, new_figure: Callable[..., Figure]) -> Array:
    """Draw them in a new figure, and return its axes."""
    count, cuts = len(panels.lines), panels.cuts
    abreast = min(count, _PANELS_ABREAST)
    n_rows = -(-count // abreast)
    figure = new_figure(
        figsize=(3.4 * abreast + 1, 2.6 * n_rows + 0.6), layout="constrained"
    )
    low, high = _limits(
        pd.concat(panels.lines)[["effect", "low", "high"]].stack().dropna().to_numpy(),
        cuts,
    )
    parts = zip(plain(panels.titles, 34), panels.lines, panels.kinds, strict=True)
    for place, (title, lines, kind) in enumerate(parts):
        ax = figure.add_subplot(n_rows, abreast, place + 1)
        ax.set(title=title, ylim=(low - 1.3 * _SPREAD_HEIGHT * (high - low), high))
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize=8, labelleft=place % abreast == 0)
        ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        ax.yaxis.set_major_formatter(
            lambda value, _: f"{round(POINTS * value, 6) + 0:g}"
        )
        _draw_column(ax, lines, kind)
        if ((lines.low <= 0) & (lines.high >= 0)).all():
            ax.text(
                0.5,
                0.98,
                "no clear effect",
                transform=ax.transAxes,
                ha="center",
                va="top",
                fontsize=8,
                color="0.35",
                bbox={"facecolor": ax.get_facecolor(), "linewidth": 0, "pad": 1},
            )
        is_last = place % abreast == abreast - 1 or place == count - 1
        _draw_cuts(ax, {k: v for k, v in cuts.items() if low <= v <= high}, is_last)
    figure.supylabel("Effect on the score, in points", fontsize=10)
    keys: list[Any] = [Line2D([], [], label="Threshold between classes", **_CUT_STYLE)]
    if panels.lines[0].low.notna().any():
        keys.append(Patch(color=_INK, alpha=_BAND_ALPHA, label="95% band"))
    keys.append(Patch(color=_FAINT, label="Training rows"))
    figure.legend(
        handles=keys,
        loc="outside upper center",
        ncols=min(3, abreast + 1),
        frameon=False,
        fontsize=8,
    )
    if panels.caption:
        figure.supxlabel(panels.caption, fontsize=10)
    return np.fromiter(figure.axes, object)


def _cuts(classifier: Any) -> dict[str, float]:
    """Return each cut's distance from the mean score, by the class above it."""
    scores, cuts = classifier.class_scores_, classifier.thresholds_
    cuts = (scores[1:] + scores[:-1]) / 2 if cuts is None else cuts
    labels = plain(classifier.label_order_[1:], 16)
    pairs = zip(labels, cuts - 0.5, strict=True)  # mid-quantiles' mean
    return {label: cut for label, cut in pairs if np.isfinite(cut)}


def _limits(effects: Array, cuts: dict[str, float]) -> tuple[float, float]:
    """Hold the effects, and for scale at least the nearest cut."""
    points = np.r_[effects, min(cuts.values(), key=abs, default=0.0)]
    margin = 0.08 * np.ptp(points) or 0.1
    return points.min() - margin, points.max() + margin


def _draw_cuts(ax: Axes, cuts: dict[str, float], are_named: bool) -> None:
    named, gap = -np.inf, 0.07 * np.ptp(ax.get_ylim())
    for label, cut in cuts.items():
        ax.axhline(cut, zorder=0, **_CUT_STYLE)
        if are_named and cut > named + gap:
            place = ax.get_yaxis_transform()
            ax.text(
                1.02, cut, f"\u2191 {label}", transform=place, fontsize=8, va="center"
            )
            named = cut


def _draw_column(ax: Axes, lines: pd.DataFrame, kind: str) -> None:
    is_value = np.array([_is_on_axis(value) for value in lines.value])
    if kind == "prose":
        places = 100 * (lines.rows.cumsum() - lines.rows / 2) / lines.rows.sum()
        _draw_curve(ax, places.to_numpy(), lines)
        ax.set_xlabel("Texts, from the lowest to the highest wording (%)", fontsize=8)
    elif kind in ("level", "ordered") or is_value.sum() <= 2:
        _draw_levels(ax, lines, kind == "level")
    else:
        _draw_scale(ax, lines[is_value], kind)
        for _, line in lines[~is_value][-3:].iterrows():
            (text,) = plain([cell_text(line.value)], 16)
            ax.plot(
                [1],
                [line.effect],
                "D",
                ms=4,
                color="0.3",
                transform=ax.get_yaxis_transform(),
                clip_on=False,
            )
            ax.annotate(
                text,
                (1, line.effect),
                (-5, 3),
                ("axes fraction", "data"),
                "offset points",
                ha="right",
                fontsize=7,
            )


def _is_on_axis(value: Any) -> bool:
    return (
        isinstance(value, Real | datetime.date | datetime.timedelta) and value == value
    )


def _draw_scale(ax: Axes, lines: pd.DataFrame, kind: str) -> None:
    if kind == "date":
        days = date2num([np.datetime64(pd.Timestamp(v).asm8, "s") for v in lines.value])
        _draw_curve(ax, days, lines)
        # matplotlib's calendar has only the years 1 to 9999, also for ticks.
        ax.set_xlim(np.clip(ax.get_xlim(), *_CALENDAR))
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        return
    if kind == "duration":
        seconds = pd.to_timedelta(lines.value).dt.total_seconds().to_numpy()
        unit, length = next(
            pair
            for pair in (
                ("days", 86_400),
                ("hours", 3600),
                ("minutes", 60),
                ("seconds", 0),
            )
            if np.abs(seconds).max() >= 2 * pair[1]
        )
        places = seconds / (length or 1)
        ax.set_xlabel(unit, fontsize=8)
    else:
        places = lines.value.to_numpy(float)
    lines, places = lines[np.isfinite(places)], places[np.isfinite(places)]
    _draw_curve(ax, places, lines)
    shares = lines.rows.cumsum() / lines.rows.sum()
    low, middle, high = np.interp([0.05, 0.5, 0.95], shares, places)
    if 0 < high - low < _CROWDED * np.ptp(places) and abs(middle) < 10 * (high - low):
        ax.set_xscale(
            "symlog",
            linthresh=10 ** np.floor(np.log10(max(abs(middle), (high - low) / 10))),
            linscale=0.5,
        )
        ax.set_xlim(places[0], places[-1])
        ax.xaxis.set_major_formatter(_short_number)
    else:
        ax.xaxis.set_major_locator(
            MaxNLocator(5, integer=bool((places % 1 == 0).all()))
        )
        if np.abs(places).max() >= 1e4 and np.ptp(places) >= 1e3:
            ax.xaxis.set_major_formatter(_short_number)


def _short_number(value: float, _: float) -> str:
    """Write 20000 as 20k, but 0.1 as it is."""
    return EngFormatter(sep="")(value) if abs(value) >= 1000 else f"{value:g}"


def _draw_curve(ax: Axes, places: Array, lines: pd.DataFrame) -> None:
    ax.plot(places, lines.effect.to_numpy(), color=_INK, linewidth=1.8)
    ax.fill_between(places, lines.low, lines.high, color=_INK, alpha=_BAND_ALPHA, lw=0)
    _draw_spread(ax, places, lines.rows.to_numpy(), 2)


def _draw_levels(ax: Axes, lines: pd.DataFrame, is_unordered: bool) -> None:
    if len(lines) > _MOST_LEVELS and is_unordered:
        ax.set_xlabel(
            f"The {_MOST_LEVELS} commonest of {len(lines):,} levels", fontsize=8
        )
        lines = lines.nlargest(_MOST_LEVELS, "rows")
    lines = lines.sort_values("effect") if is_unordered else lines
    places = np.arange(len(lines))
    texts = plain(map(cell_text, lines.value), 16)
    ax.plot(places, lines.effect.to_numpy(), "o", color=_INK, ms=5)
    _draw_bands(ax, places, lines)
    if not is_unordered:
        is_level = np.array(texts) != MISSING
        ax.plot(
            places[is_level], lines.effect.to_numpy()[is_level], color=_INK, linewidth=1
        )
    _draw_spread(ax, places, lines.rows.to_numpy(), min(100 / len(lines), 12))
    step = -(-len(lines) // (_MOST_LEVELS + 2))
    is_crowded = len(texts) * max(map(len, texts)) > 40
    slant: dict[str, Any] = (
        {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    )
    ax.set_xticks(places[::step], texts[::step], **slant)
    ax.set_xlim(-0.6, len(lines) - 0.4)


def _draw_bands(ax: Axes, places: Array, lines: pd.DataFrame) -> None:
    ax.vlines(places, lines.low, lines.high, color=_INK, alpha=1.5 * _BAND_ALPHA, lw=5)


def _draw_spread(ax: Axes, places: Array, counts: Array, thickness: float) -> None:
    heights = _SPREAD_HEIGHT * counts / counts.max()
    ax.vlines(
        places,
        0,
        heights,
        color=_FAINT,
        lw=thickness,
        transform=ax.get_xaxis_transform(),
    )
