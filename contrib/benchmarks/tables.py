"""Turn the result files into the manual's Markdown tables."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from scores import LABELS, ROPE, SIGN_TESTS, Scores

# The C-index columns of the CMOML paper's Tables 2 to 4; empty where a run timed out.
PUBLISHED = pd.read_csv(Path(__file__).parent / "results/published.csv", index_col=0)
PUBLISHED = PUBLISHED.rename(
    columns={"cmoml": "cmoml_de", "kodml_rbf": "kodml", "kcmoml_rbf": "kcmoml"}
)
PAPER_TABLES = {
    "table2": ["euclidean", "lodml", "cmoml_de", "cmoml", "nca"],
    "table3": ["kodml_poly2", "kodml", "kcmoml_poly2", "kcmoml"],
    "table4_published": ["redsvm", "svorex", "kelmor", "ebnc", "kcmoml"],
    "table4_ours": [
        "mcvsvor",
        "kmcvsvor",
        "ensemble",
        "random_forest",
        "boosting_regressor",
        "boosting_classifier",
    ],
}
PUBLISHED_TABLE_5 = {"balance": [0.976, 0.973, 0.970], "newthyroid": [0.944] * 3}
_FOLD_MARKS = {15: "", 5: " †", 1: " ‡"}
Tables = Iterator[tuple[str, pd.DataFrame]]


def markdown(table: pd.DataFrame) -> str:
    """Write a table whose index is its first column."""
    header = [table.index.name or "", *table.columns]
    lines = [header, ["---", *["--:"] * len(table.columns)], *table.itertuples()]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def shown(
    values: pd.Series, form: str = "{:.3f}", missing: str = "unfinished"
) -> pd.Series:
    """Format numbers, and name the gaps."""
    return values.map(lambda value: missing if pd.isna(value) else form.format(value))


def paper_table(scores: Scores, methods: list[str]) -> pd.DataFrame:
    """Put our C-index beside the published one, above their means and mean ranks."""
    ours = scores.by_set().filter(methods)
    theirs = PUBLISHED.reindex(ours.index).filter(methods)
    n_folds, columns = scores.by_set(how="count"), {}

    def with_summary(table: pd.DataFrame, method: str, cells: pd.Series) -> pd.Series:
        finished = table.dropna()
        cells["**mean**"] = f"**{finished[method].mean():.3f}**"
        cells["**mean rank**"] = (
            f"{finished.rank(axis=1, ascending=False)[method].mean():.2f}"
        )
        cells["**sets in the mean**"] = len(finished)
        return cells

    for method in methods:
        if method in ours:
            marks = n_folds[method].map(
                lambda n: _FOLD_MARKS.get(n, f" ({n:.0f} folds)")
            )
            columns[LABELS[method]] = with_summary(
                ours, method, shown(ours[method]) + marks
            )
        if method in theirs:
            cells = shown(theirs[method], "*{:.3f}*", "*timeout*")
            columns[f"*{LABELS.get(method, 'EBNC')}, paper*"] = with_summary(
                theirs, method, cells
            )
    return pd.DataFrame(columns).rename_axis("Set")


def accuracy_tables(results: Path) -> Tables:
    """Yield the summary, the CMOML paper's tables and the sign tests."""
    scores = Scores(results)
    small, everything = scores.small, scores.sets.index
    gains = pd.DataFrame({method: scores.gains(method) for method in LABELS})
    summary = {
        f"C-index, {len(small)} small sets": shown(
            scores.by_set().loc[small].mean(), "{:.4f}"
        ),
        "MAE": shown(scores.by_set("mae").loc[small].mean()),
        "Gain": shown(gains.loc[small].mean(skipna=False), "{:+.4f}"),
        f"Gain, all {len(everything)} sets": shown(gains.mean(skipna=False), "{:+.4f}"),
        "Sets lost": (gains < -ROPE).sum().astype(str),
    }
    yield (
        "summary",
        pd.DataFrame(summary).loc[list(LABELS)].rename(LABELS).rename_axis("Method"),
    )
    for name, methods in PAPER_TABLES.items():
        yield name, paper_table(scores, methods)

    reduced = scores.by_set()[["cmoml", "cmoml_3d", "cmoml_2d"]].dropna()
    cells = {
        name: [
            f"{a:.3f} (*{b:.3f}*)"
            for a, b in zip(row, PUBLISHED_TABLE_5[name], strict=True)
        ]
        for name, row in reduced.iterrows()
    }
    yield (
        "table5",
        pd.DataFrame(cells, ["All dimensions", "3", "2"]).T.rename_axis("Set"),
    )

    tests = {
        f"{LABELS[a]} against {LABELS[b]}": scores.sign_test(a, b).probs()
        for a, b in SIGN_TESTS
    }
    yield (
        "sign_tests",
        pd.DataFrame(
            tests, ["First is better", "Equivalent", "Second is better"]
        ).T.apply(shown),
    )

    members = {
        "ensemble_linear": "The start alone",
        "ensemble_linear_climbed": "With the climb",
    }
    measures = {"c_index": "C-index", "mae": "MAE", "fit_seconds": "Processor seconds"}
    means = scores.folds.groupby("method")[list(measures)].mean().loc[list(members)]
    yield (
        "climb",
        means.round(4)
        .rename(members)
        .rename(columns=measures)
        .rename_axis("Six CMOML members"),
    )

    chains = (
        pd.read_csv(results / "chains.csv")
        .pivot_table("chains", "dataset", "method")
        .loc[small]
    )
    ratios = {
        "Ratio of the mean counts": chains.cmoml.mean() / chains.cmoml_de.mean(),
        "Mean of the sets' ratios": (chains.cmoml / chains.cmoml_de).mean(),
    }
    yield (
        "chains",
        shown(pd.Series(ratios), "{:.1%}").to_frame(
            'Chains of "es" over those of "de"'
        ),
    )


def threshold_tables(rows: pd.DataFrame) -> Tables:
    """Yield MAE and error rate for each kernel."""
    names = {
        "mcvsvor": "MCVSVOR",
        "mcvsvor_implicit": "MCVSVOR, implicit",
        "svor": "SVOR",
        "kdlor": "KDLOR",
    }
    for kernel, part in rows.groupby("kernel"):
        means = (
            part.groupby(["dataset", "method"], sort=False)[["mae", "error_rate"]]
            .mean(skipna=False)
            .unstack()
        )
        means.loc["**mean**"] = means.mean(skipna=False)
        table = {"Splits": part.groupby("dataset").split.nunique().astype(str)}
        for method, name in names.items():
            table[name] = (
                shown(means["mae", method]) + " / " + shown(means["error_rate", method])
            )
        yield (
            f"thresholds_{kernel}",
            pd.DataFrame(table, means.index).fillna("").rename_axis("Set"),
        )


def count_tables(rows: pd.DataFrame) -> Tables:
    """Yield the count's times, and its lead over the better peer."""
    rows.index = [f"{n:,} x {d}" for n, d in zip(rows.rows, rows.features, strict=True)]
    peer = rows[["ckdtree", "sklearn"]].min(axis=1)
    table = {
        name: shown(1000 * rows[path], "{:,.2f} ms", "absent")
        + shown(peer / rows[path], " ({:.1f}x)", "")
        for path, name in (
            ("avx512", "AVX-512"),
            ("avx2", "AVX2"),
            ("portable", "Portable"),
        )
    }
    for column, name in (
        ("ckdtree", "cKDTree query"),
        ("sklearn", "scikit-learn query"),
        ("python", "Plain Python count"),
    ):
        table[name] = shown(1000 * rows[column], "{:,.1f} ms", "not run")
    yield "speed_count", pd.DataFrame(table).rename_axis("Rows x features")


def thread_tables(rows: pd.DataFrame) -> Tables:
    """Yield the gain from a second thread."""
    rows = rows.set_index("solver")
    table = {
        "One thread": shown(rows.one_thread, "{:.2f} s"),
        "Two threads": shown(rows.two_threads, "{:.2f} s"),
        "Speed-up": shown(rows.one_thread / rows.two_threads, "{:.2f}x"),
        "Spent counting": shown(rows.counting, "{:.0%}"),
    }
    yield "speed_threads", pd.DataFrame(table).rename_axis("Solver")


def fit_tables(rows: pd.DataFrame) -> Tables:
    """Yield mean fit times on the small sets."""
    means = rows.select_dtypes("number").mean(skipna=False)
    table = {
        "Mean fit": shown(means, "{:.3f} s"),
        "Against CMOML": shown(means / means.cmoml, "{:.1f}x"),
        "Against the forest": shown(means / means.random_forest, "{:.1f}x"),
    }
    yield "speed_fits", pd.DataFrame(table).rename(LABELS).rename_axis("Method")


def svor_tables(rows: pd.DataFrame) -> Tables:
    """Yield the lead over skordinal."""
    rows.index = [
        f"{kernel}, {n:,} rows"
        for kernel, n in zip(rows.kernel, rows.rows, strict=True)
    ]
    table = {
        "Ours": shown(1000 * rows.ours, "{:,.1f} ms"),
        "skordinal's SVOR": shown(1000 * rows.skordinal, "{:,.0f} ms"),
        "Speed-up": shown(rows.skordinal / rows.ours, "{:,.1f}x"),
    }
    yield "speed_svor", pd.DataFrame(table).rename_axis("Kernel")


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


_MAKERS = {
    "thresholds": threshold_tables,
    "speed_count": count_tables,
    "speed_threads": thread_tables,
    "speed_fits": fit_tables,
    "speed_svor": svor_tables,
    "scale": scale_tables,
}


def write_all(results: Path, folder: Path) -> None:
    """Write every table whose results exist."""
    folder.mkdir(parents=True, exist_ok=True)
    tables = (
        list(accuracy_tables(results)) if (results / "accuracy.csv").exists() else []
    )
    for name, make in _MAKERS.items():
        if (results / f"{name}.csv").exists():
            tables += make(pd.read_csv(results / f"{name}.csv"))
    for name, table in tables:
        (folder / f"{name}.md").write_text(markdown(table), encoding="utf-8")
