"""The tables of the CMOML paper and of the MCVSVOR paper's experiment."""

from pathlib import Path

import pandas as pd
from accuracy import COMPARED, MONOTONE, PARTS
from pages import Tables, shown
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
    "table4_ours": ["mcvsvor", "kmcvsvor", *COMPARED[:2], *COMPARED[3:]],
}
PUBLISHED_TABLE_5 = {"balance": [0.976, 0.973, 0.970], "newthyroid": [0.944] * 3}
_FOLD_MARKS = {15: "", 5: " †", 1: " ‡"}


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
            columns[f"*{LABELS[method]}, paper*"] = with_summary(theirs, method, cells)
    return pd.DataFrame(columns).rename_axis("Set")


def paper_tables(results: Path) -> Tables:
    """Yield the summary, the CMOML paper's tables and the sign tests."""
    scores = Scores(results)
    small, everything = scores.small, scores.sets.index
    entrants = scores.by_set().columns.difference([*PARTS, *MONOTONE])
    methods = [method for method in LABELS if method in entrants]
    gains = pd.DataFrame({method: scores.gains(method) for method in methods})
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
        pd.DataFrame(summary).loc[methods].rename(LABELS).rename_axis("Method"),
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
        means.apply(shown, form="{:.4f}")
        .rename(members)
        .rename(columns=measures)
        .rename_axis("Six CMOML members"),
    )

    chains = scores.paired("cmoml", "cmoml_de", "chains").reindex(small)
    es, de = chains["first"], chains["second"]
    ratios = {
        "Ratio of the mean counts": es.mean() / de.mean(),
        "Mean of the sets' ratios": (es / de).mean(),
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
