"""The tables that compare our classifiers with the usual ones."""

from pathlib import Path

import intervals
import pandas as pd
from accuracy import COMPARED
from data import SMALL_ROWS
from pages import Tables, shown
from scores import LABELS

PEERS = ["catboost", "random_forest", "logistic"]
GROUPS = {
    "small": "30 small sets",
    "large": "6 large sets",
    "raw": "10 raw tables",
    "tocuco": "TOC-UCO, 26 sets",
}
# A loss in MAE above this is listed.
CLEAR_LOSS = 0.02


def set_means(results: Path) -> pd.DataFrame:
    """Average the folds of each set; the paper's sets are grouped by their size."""
    folds = pd.read_csv(results / "accuracy.csv").drop(columns="status")
    rows = pd.read_csv(results / "sets.csv", index_col="dataset").rows
    size = folds.dataset.map(rows).gt(SMALL_ROWS).map({False: "small", True: "large"})
    folds["group"] = size.where(folds.suite == "ordinal", folds.suite)
    return folds.groupby(["group", "method", "dataset"]).mean(numeric_only=True)


def _named(table: pd.DataFrame, methods: list[str]) -> pd.DataFrame:
    return table.loc[methods].rename(LABELS).rename_axis("Method")


def _best_in_bold(errors: pd.Series) -> pd.Series:
    cells = shown(errors)
    return cells.mask(errors == errors.min(), "**" + cells + "**")


def _group_table(means: pd.DataFrame) -> pd.DataFrame:
    table = {
        "MAE": _best_in_bold(means.mae[COMPARED]),
        "C-index": shown(means.c_index, "{:.4f}"),
        "Log loss": shown(means.log_loss, missing=""),
        "Fit": shown(means.fit_seconds, "{:.2f} s"),
        "Predict": shown(1000 * means.predict_seconds, "{:,.1f} ms"),
    }
    return _named(pd.DataFrame(table), COMPARED)


def _losses(by_set: pd.DataFrame) -> pd.DataFrame:
    errors = by_set.mae.unstack("method")[["cases", *PEERS]].dropna()
    errors = errors[errors.cases > errors[PEERS].min(axis=1) + CLEAR_LOSS]
    table = errors.apply(shown).rename(columns=LABELS).droplevel("group")
    return table.rename_axis(f"MAE, where a peer leads by over {CLEAR_LOSS}")


def _tocuco(means: pd.DataFrame, results: Path) -> pd.DataFrame:
    theirs = pd.read_csv(results / "published_tocuco.csv")
    published = theirs.groupby("method")[["MAE", "AMAE"]].mean()
    best = published.AMAE.idxmin()
    rows = {
        LABELS[method]: means.loc[method, ["mae", "amae", "balanced_amae"]].tolist()
        for method in COMPARED
    }
    rows[f"*{best}, the best published, tuned for AMAE*"] = [*published.loc[best], None]
    each_sets_best = theirs.groupby("dataset").AMAE.min().mean()
    rows["*The best published method of each set*"] = [None, each_sets_best, None]
    table = pd.DataFrame(rows, ["MAE", "AMAE", 'AMAE with `penalty="balanced"`']).T
    return table.apply(shown, missing="").rename_axis("Method")


def comparison_tables(results: Path) -> Tables:
    """Yield the headline, a table for each group of sets, and the losses."""
    by_set = set_means(results)
    means = by_set.groupby(["group", "method"]).mean()
    groups = [group for group in GROUPS if group in means.index]
    errors = means.mae.unstack("group").reindex(COMPARED)[groups]
    yield (
        "headline",
        _named(errors.apply(_best_in_bold), COMPARED).rename(columns=GROUPS),
    )
    for group in groups:
        yield group, _group_table(means.loc[group])
    yield "losses", _losses(by_set)

    parts = ["cases", "cases_unguided", "guide_alone"]
    errors = means.mae.unstack("group").reindex(parts).dropna(axis=1).filter(GROUPS)
    yield "parts", _named(errors.apply(shown), parts).rename(columns=GROUPS)
    if "text" in means.index:
        errors = by_set.loc["text"].mae.unstack("dataset").apply(shown)
        yield "text", _named(errors, ["cases", "cases_unguided", "ridge"])
    if "tocuco" in means.index:
        yield (
            "rare_classes",
            _tocuco(means.loc["tocuco"], Path(__file__).parent / "results"),
        )


def interval_tables(rows: pd.DataFrame) -> Tables:
    """Yield coverage and width, and the coverage of single classes."""
    names = {
        "ours": "Ours, frozen model",
        "per_class": "Ours, `per_class=True`",
        "mapie_lac": "MAPIE, LAC",
        "mapie_aps": "MAPIE, APS",
        "cross": "Ours, default `cv=5` (one split a set)",
    }
    means = rows.groupby(["suite", "dataset"])[intervals.MEASURES].mean().mean()
    table = {
        name: [f"{means[f'{kind}_coverage']:.3f}", f"{means[f'{kind}_width']:.3f}"]
        for kind, name in names.items()
    }
    columns = ["Coverage", "Classes in an interval"]
    yield "intervals", pd.DataFrame(table, columns).T.rename_axis("90% intervals")

    pairs = rows.set_index("dataset").class_coverages.str.split().explode().dropna()
    cells = pairs.str.split(":", expand=True)
    classes = cells[1].astype(float).groupby([cells.index, cells[0]]).mean()
    summary = {
        "Classes": len(classes),
        "Mean coverage": f"{classes.mean():.3f}",
        "Lowest": f"{classes.min():.3f}",
    }
    name = f"`per_class=True`, classes with {intervals.LEAST_TEST_ROWS} test rows"
    yield "class_coverage", pd.DataFrame(summary, [name])
