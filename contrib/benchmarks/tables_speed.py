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


def fit_tables(rows: pd.DataFrame) -> Tables:
    """Yield the times, and the geometric means of their ratios to the forest's."""
    rows = rows.set_index("dataset")
    steps = {"fit": "Fit", "predict": "5,000 predictions", "one": "One prediction"}
    times = {
        step: rows.filter(regex=f"^{step}_").rename(
            columns=lambda n: n.split("_", 1)[1]
        )
        for step in steps
    }
    ratios = {
        steps[step]: np.exp(np.log(each.div(each.random_forest, axis=0)).mean())
        for step, each in times.items()
    }
    table = pd.DataFrame(ratios).apply(shown, form="{:.2f}x").rename(LABELS)
    yield "speed_headline", table.rename_axis("Time over the forest's")
    table = times["fit"].T.apply(shown, form="{:.2f} s").rename(LABELS)
    yield "speed_fits", table.rename_axis("Fit")
    table = (1000 * times["predict"].T).apply(shown, form="{:.1f} ms").rename(LABELS)
    yield "speed_predictions", table.rename_axis("5,000 predictions")


def thread_tables(rows: pd.DataFrame) -> Tables:
    """Yield the gain from a second thread."""
    rows = rows.set_index("fit")
    table = {
        "One thread": shown(rows.one_thread, "{:.3f} s"),
        "Two threads": shown(rows.two_threads, "{:.3f} s"),
        "Speed-up": shown(rows.one_thread / rows.two_threads, "{:.2f}x"),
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
    """Yield time and memory on large input."""
    rows = rows.sort_values("data", key=lambda sizes: sizes.str.rjust(20))
    rows = rows.sort_values(
        "name", kind="stable", key=lambda names: names.str.lower()
    ).set_index("name")
    table = {
        "Data": rows.data,
        "Fit": shown(rows.seconds, "{:,.3f} s"),
        "Process peak": shown(rows.peak_mb, "{:,.0f} MB"),
        "Added by the fit": shown(rows.added_mb, "{:,.0f} MB"),
        "Longest Ctrl-C delay": shown(rows.longest_pause, "{:.2f} s"),
    }
    yield "scale", pd.DataFrame(table).rename_axis(None)
