"""The tables of times and memory."""

import numpy as np
import pandas as pd
from pages import Tables, shown
from scores import LABELS

SEARCH_PEERS = {
    "ckdtree": "cKDTree",
    "pykdtree": "pykdtree",
    "sklearn": "scikit-learn",
    "faiss": "faiss",
}
PATHS = {"avx512": "AVX-512", "avx2": "AVX2", "portable": "Portable"}


def _beside_search_peers(rows: pd.DataFrame, ours: dict[str, str]) -> pd.DataFrame:
    rows.index = [f"{n:,} x {d}" for n, d in zip(rows.rows, rows.features, strict=True)]
    peer = rows[list(SEARCH_PEERS)].min(axis=1)
    table = {
        name: shown(1000 * rows[column], "{:,.2f} ms", "absent")
        + shown(peer / rows[column], " ({:.1f}x)", "")
        for column, name in ours.items()
    }
    for column, name in SEARCH_PEERS.items():
        table[name] = shown(1000 * rows[column], "{:,.1f} ms", "not run")
    return pd.DataFrame(table).rename_axis("Rows x features")


def query_tables(rows: pd.DataFrame) -> Tables:
    """Yield the query's times, and its lead over the fastest peer."""
    yield "speed_query", _beside_search_peers(rows, {"ours": "Ours"})


def count_tables(rows: pd.DataFrame) -> Tables:
    """Yield the count's times, and its lead over the fastest peer's query."""
    yield "speed_count", _beside_search_peers(rows, PATHS)


def copy_tables(rows: pd.DataFrame) -> Tables:
    """Yield the times on repeated rows."""
    times = shown(rows.set_index("rows").ours, "{:.3f} s").rename("{:,}".format)
    yield "speed_copies", times.to_frame("Fit and predict").rename_axis("Rows")


def _times(rows: pd.DataFrame, step: str) -> pd.DataFrame:
    times = rows.set_index("dataset").filter(regex=f"^{step}_")
    return times.rename(columns=lambda name: name.split("_", 1)[1])


def ratios_to_forest(rows: pd.DataFrame, step: str) -> pd.Series:
    """Return the geometric mean of each method's times over the forest's."""
    times = _times(rows, step)
    return np.exp(np.log(times.div(times.random_forest, axis=0)).mean())


def fit_tables(rows: pd.DataFrame) -> Tables:
    """Yield the ratios to the forest, and the times of the fits."""
    steps = {"fit": "Fit", "predict": "5,000 predictions", "one": "One prediction"}
    ratios = {name: ratios_to_forest(rows, step) for step, name in steps.items()}
    table = pd.DataFrame(ratios).apply(shown, form="{:.2f}x").rename(LABELS)
    yield "speed_headline", table.rename_axis("Time over the forest's")
    table = _times(rows, "fit").T.apply(shown, form="{:.2f} s").rename(LABELS)
    yield "fit_seconds_sets", table.rename_axis("Fit")


def interface_tables(rows: pd.DataFrame) -> Tables:
    """Yield the times of the calls that are not in another table, and of the plots."""
    times = rows.drop(columns="status").set_index("rows").T
    table = times.filter(regex="^(Case|Conformal|report)", axis=0).copy()
    table.loc["The slowest plot"] = times.filter(like="plot_", axis=0).max()
    table = table.apply(shown, form="{:.3f} s").rename(columns="{:,} rows".format)
    yield "speed_interfaces", table.rename_axis("Call")


def wide_tables(rows: pd.DataFrame) -> Tables:
    """Yield the cost of wide tables and of a long text."""
    rows = rows.set_index("case")
    table = {
        "The first": shown(rows.small, "{:.2f} s"),
        "The second": shown(rows.large, "{:.2f} s"),
        "Ratio": shown(rows.large / rows.small, "{:.1f}x"),
    }
    yield "speed_wide", pd.DataFrame(table).rename_axis("Work")


def author_tables(rows: pd.DataFrame) -> Tables:
    """Yield the time and the chains of each search."""
    names = {
        "authors": "The authors' code",
        "de": '`solver="de"`',
        "gradient": "Chain ascent",
    }
    rows = rows.set_index("dataset")
    table = {
        name: shown(rows[f"{code}_seconds"], "{:,.2f} s")
        + shown(rows[f"{code}_chains"], ", {:,.0f}")
        for code, name in names.items()
    }
    yield "speed_authors", pd.DataFrame(table).rename_axis("Time, chains")


def thread_tables(rows: pd.DataFrame) -> Tables:
    """Yield the gain from a second thread."""
    rows = rows.set_index("fit")
    table = {
        "One thread": shown(rows.one_thread, "{:.3f} s"),
        "Two threads": shown(rows.two_threads, "{:.3f} s"),
        "Speed-up": shown(rows.one_thread / rows.two_threads, "{:.2f}x"),
        "Two threads of an executor": shown(rows.executor, "{:.3f} s"),
    }
    yield "speed_threads", pd.DataFrame(table).rename_axis("Fit")


def explanation_tables(rows: pd.DataFrame) -> Tables:
    """Yield the typical and the longest time to explain a sample."""
    times = rows[["text", "page"]].agg(["median", "max"]).T * 1000
    table = times.apply(shown, form="{:.0f} ms")
    table.index, table.columns = ["As text", "As a page"], ["Median", "Slowest table"]
    yield "speed_explain", table.rename_axis("Explaining one sample")


def svor_tables(rows: pd.DataFrame) -> Tables:
    """Yield the lead over skordinal."""
    rows.index = rows.kernel + shown(rows.rows, ", {:,} rows")
    table = {
        "Ours": shown(1000 * rows.ours, "{:,.1f} ms"),
        "skordinal's SVOR": shown(1000 * rows.skordinal, "{:,.0f} ms"),
        "Speed-up": shown(rows.skordinal / rows.ours, "{:,.1f}x"),
    }
    yield "speed_svor", pd.DataFrame(table).rename_axis("Kernel")


def hard_tables(rows: pd.DataFrame) -> Tables:
    """Yield the times of the hard inputs."""
    rows = rows.set_index("case")
    table = {"Fit": shown(rows.seconds, "{:.3f} s"), "C-index": shown(rows.c_index)}
    yield "speed_hard", pd.DataFrame(table).rename_axis("Input")


def scale_tables(rows: pd.DataFrame) -> Tables:
    """Yield time and memory, on the shapes that all models get and on the rest."""
    cells = shown(rows.seconds, "{:,.2f} s") + shown(rows.added_mb, ", {:,.0f} MB", "")
    is_shared = rows.groupby("data").name.transform("size") == rows.name.nunique()
    shared = rows.assign(cell=cells)[is_shared]
    table = shared.pivot(index="name", columns="data", values="cell")
    table = table.loc[shared.name.unique(), shared.data.unique()]
    table["Longest Ctrl-C delay"] = shown(
        shared.groupby("name").longest_pause.max(), "{:.1f} s"
    )
    yield "scale", table.rename_axis("Time, added memory")
    rows = rows[~is_shared].set_index("name")
    table = {
        "Data": rows.data,
        "Fit": shown(rows.seconds, "{:,.1f} s"),
        "Process peak": shown(rows.peak_mb, "{:,.0f} MB"),
        "Longest Ctrl-C delay": shown(rows.longest_pause, "{:.1f} s"),
    }
    yield "scale_large", pd.DataFrame(table).rename_axis(None)


def capped_tables(rows: pd.DataFrame) -> Tables:
    """Yield what each estimator does with a very wide table and little memory."""
    rows = rows.set_index("name")
    table = {
        "Outcome": ('refused: "' + rows.remedy + '"').fillna("fitted"),
        "After": shown(rows.seconds, "{:,.1f} s"),
        "Process peak": shown(rows.peak_mb, "{:,.0f} MB"),
    }
    yield "scale_capped", pd.DataFrame(table).rename_axis(None)
