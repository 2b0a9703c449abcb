"""The tables of the CMOML paper and of the MCVSVOR paper's experiment."""

from pathlib import Path

import pandas as pd
from pages import Tables, shown
from scores import LABELS, SIGN_TESTS, Scores

# The C-index columns of the CMOML paper's Tables 2 to 4; empty where a run timed out.
PUBLISHED = pd.read_csv(Path(__file__).parent / "results/published.csv", index_col=0)
PUBLISHED = PUBLISHED.rename(columns={"cmoml": "cmoml_de", "lodml": "lodml_paper"})
# The paper's own columns come first, and then our defaults.
PAPER_TABLES = {
    "table2": ["euclidean", "lodml_paper", "cmoml_de", "lodml", "cmoml", "nca"],
    "table3": [
        "kodml_poly2",
        "kodml_rbf",
        "kcmoml_poly2",
        "kcmoml_rbf",
        "kodml",
        "kcmoml",
    ],
    "table4": [
        "redsvm",
        "svorex",
        "kelmor",
        "ebnc",
        "cmoml_de",
        "cmoml",
        "kcmoml",
        "kmcvsvor",
    ],
}
PUBLISHED_TABLE_5 = {"balance": [0.976, 0.973, 0.970], "newthyroid": [0.944] * 3}


def paper_table(name: str, ours: pd.DataFrame) -> Tables:
    """Yield our C-index beside the published one: its means, and each set's."""
    theirs = PUBLISHED.reindex(ours.index).filter(ours.columns)
    means = {
        "Here": shown(ours.mean()),
        "In the paper": shown(
            theirs.dropna().mean().reindex(ours.columns), "*{:.3f}*", ""
        ),
    }
    title = f"C-index, {len(ours)} sets"
    yield name, pd.DataFrame(means).rename(LABELS).rename_axis(title)
    cells = ours.apply(shown)
    for method in theirs:
        cells[method] += shown(theirs[method], " (*{:.3f}*)", "")
    yield f"{name}_sets", cells.rename(columns=LABELS).rename_axis("Set")


def paper_tables(results: Path) -> Tables:
    """Yield the CMOML paper's tables and the sign tests."""
    scores = Scores(results)
    for name, methods in PAPER_TABLES.items():
        yield from paper_table(name, scores.shared(methods))

    solvers = {"cmoml_de": '"de"', "cmoml": "the default"}
    reduced = scores.shared([m + d for m in solvers for d in ("", "_3d", "_2d")])
    cells = {}
    for name, row in reduced.iterrows():
        cells[f"{name}, *in the paper*"] = [
            f"*{v:.3f}*" for v in PUBLISHED_TABLE_5[name]
        ]
        for solver, values in zip(
            solvers.values(), row.to_numpy().reshape(2, 3), strict=True
        ):
            cells[f"{name}, {solver}"] = [f"{value:.3f}" for value in values]
    yield (
        "table5",
        pd.DataFrame(cells, ["All dimensions", "3", "2"]).T.rename_axis("C-index"),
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


def threshold_tables(rows: pd.DataFrame) -> Tables:
    """Yield MAE and error rate for each kernel."""
    names = {
        "mcvsvor": "MCVSVOR, explicit",
        "mcvsvor_implicit": "MCVSVOR, implicit",
        "svor": "SVOR",
        "kdlor": "KDLOR",
    }
    summary = {}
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
        summary[kernel] = {name: table[name].iloc[-1] for name in names.values()}
        yield (
            f"thresholds_{kernel}",
            pd.DataFrame(table, means.index).fillna("").rename_axis("Set"),
        )
    yield "thresholds", pd.DataFrame(summary).T.rename_axis("Kernel")
