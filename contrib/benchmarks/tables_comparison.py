"""The tables that compare our classifiers with the usual ones."""

from pathlib import Path

import intervals
import pandas as pd
from accuracy import CHAIN_LEARNERS, COMPARED, MONOTONE, PARTS
from data import SMALL_ROWS
from methods import LEARNERS
from pages import Tables, shown
from scores import LABELS
from tables_speed import ratios_to_forest

OURS = [*LEARNERS, "cases"]
HEADLINE = [*OURS, "catboost_linked", "random_forest"]
RIVALS = ["euclidean", "nca", "lmnn", "itml", "ridge_metric"]
DISTANCES = [*RIVALS, "lodml", "kodml", *LEARNERS]
OTHER_PEERS = ["ogboost", "realmlp"]
GROUPS = {
    "small": "30 small sets",
    "large": "6 large sets",
    "raw": "10 raw tables",
    "tocuco": "TOC-UCO, 26 sets",
}
# A loss in MAE above this is listed.
CLEAR_LOSS = 0.02


def set_means(results: Path, methods: list[str] | None = None) -> pd.DataFrame:
    """Average the folds of each set; with ``methods``, those that all of them ran.

    The paper's sets are grouped by their size.
    """
    folds = pd.read_csv(results / "accuracy.csv").drop(columns="status")
    if methods is not None:
        folds = folds[folds.method.isin(methods)]
        shared = folds.groupby(["suite", "dataset", "seed", "fold"]).method
        folds = folds[shared.transform("size") == len(methods)].copy()
    rows = pd.read_csv(results / "sets.csv", index_col="dataset").rows
    size = folds.dataset.map(rows).gt(SMALL_ROWS).map({False: "small", True: "large"})
    folds["group"] = size.where(folds.suite == "ordinal", folds.suite)
    return folds.groupby(["group", "method", "dataset"]).mean(numeric_only=True)


def _named(table: pd.DataFrame, methods: list[str]) -> pd.DataFrame:
    return table.loc[methods].rename(LABELS).rename_axis("Method")


def _best_in_bold(errors: pd.Series) -> pd.Series:
    cells = shown(errors)
    return cells.mask(errors == errors.min(), "**" + cells + "**")


def _losses(errors: pd.DataFrame) -> pd.DataFrame:
    """Count the sets that each of ours wins and loses, and name its worst."""
    gaps = errors[OURS].sub(errors.catboost_linked, axis=0).dropna().droplevel("group")
    table = {
        "Sets won": (gaps < -CLEAR_LOSS).sum(),
        "Tied": (gaps.abs() <= CLEAR_LOSS).sum(),
        "Lost": (gaps > CLEAR_LOSS).sum(),
        "Its largest losses": gaps.apply(
            lambda own: ", ".join(f"{k} ({v:+.2f})" for k, v in own.nlargest(3).items())
        ),
    }
    return _named(pd.DataFrame(table), OURS)


def _beside_other_peers(results: Path) -> pd.DataFrame:
    """Compare each on the folds that it ran."""
    columns = {}
    for peer in OTHER_PEERS:
        means = set_means(results, [*OURS, "catboost_linked", peer]).mae
        for group, errors in means.groupby(["group", "method"]).mean().groupby("group"):
            own = errors.droplevel("group").rename({peer: "That peer"})
            columns[f"{LABELS[peer]}, {GROUPS[group]}"] = _best_in_bold(own)
    return _named(pd.DataFrame(columns), [*OURS, "catboost_linked", "That peer"])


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


def _tables_of_forms(results: Path) -> Tables:
    """Yield what each part earns, and the monotone and the additive form."""

    def means(methods: list[str]) -> pd.DataFrame:
        return set_means(results, methods).groupby(["group", "method"]).mean()

    parts = means([*PARTS, "cases"])
    cells = (shown(parts.mae) + " / " + shown(parts.log_loss)).unstack("group")
    yield (
        "parts",
        _named(cells.filter(GROUPS), [*PARTS, "cases"]).rename(columns=GROUPS),
    )
    errors = means([*MONOTONE, "cases"]).mae.unstack("group").filter(GROUPS)
    yield (
        "monotone",
        _named(errors.apply(shown), [*MONOTONE, "cases"]).rename(columns=GROUPS),
    )
    additive = means(["cases_additive", "ebm"]).loc["raw"]
    table = {"MAE": shown(additive.mae)}
    yield "additive", _named(pd.DataFrame(table), ["cases_additive", "ebm"])


def likeness_tables(rows: pd.DataFrame) -> Tables:
    """Yield how alike the first cases are, and how many another seed keeps."""
    names = {
        "cases": "Joined (default)",
        "vote_cmoml": "CMOML",
        "vote_euclidean": "Euclidean",
    }
    table = {
        name: [
            f"{rows[f'likeness_{key}'].mean():.3f}",
            f"{rows[f'kept_{key}'].mean():.0%}",
        ]
        for key, name in names.items()
    }
    columns = ["Gap to the first six cases", "First eight that another seed keeps"]
    yield "likeness", pd.DataFrame(table, columns).T.rename_axis("Metric")


def embedding_tables(rows: pd.DataFrame) -> Tables:
    """Yield the errors on embedded sentences, and how alike the neighbours are."""
    means = rows.groupby(["rows", "method"], sort=False)[["mae", "cosine"]].mean()
    table = {
        "MAE, all training rows": shown(means.mae["all"]),
        "MAE, 300 training rows": shown(means.mae["few"]),
        "Cosine to the 7 nearest": shown(means.cosine["all"], "{:.2f}", ""),
    }
    yield "embeddings", pd.DataFrame(table).rename(LABELS).rename_axis("Method")


def search_tables(rows: pd.DataFrame) -> Tables:
    """Yield what each part of CMOML adds, on real sets and on hard generated ones."""
    means = rows.groupby(["group", "part"]).mean(numeric_only=True)
    parts = rows.part.unique()
    table = {
        f"{GROUPS[group]}: {name}": shown(means.loc[group, measure], form)
        for group in ("small", "large")
        if group in means.index
        for measure, name, form in [
            ("mae", "MAE", "{:.3f}"),
            ("share", "chains", "{:.1%}"),
            ("seconds", "time", "{:.2f} s"),
        ]
    }
    yield (
        "searches",
        pd.DataFrame(table).loc[parts].fillna("not run").rename_axis("Distance"),
    )
    errors = means.mae.unstack("group").filter(regex="curved|images").dropna()
    errors = errors[sorted(errors, key=lambda name: (name[0], len(name), name))]
    errors = errors.loc[[part for part in parts if part in errors.index]]
    yield "searches_hard", errors.apply(shown).rename_axis("MAE")


def _trust(means: pd.DataFrame, groups: list[str]) -> pd.DataFrame:
    """Set leave-one-out error beside the true one, and give the steadiness."""
    rows = {}
    for method in CHAIN_LEARNERS:
        own, name = means.xs(method, level="method").loc[groups], LABELS[method]
        rows[f"{name}: leave-one-out MAE"] = shown(own.own_mae)
        rows[f"{name}: MAE on test rows"] = shown(own.mae)
        rows[f"{name}: neighbours that another seed keeps"] = shown(own.kept, "{:.0%}")
    return pd.DataFrame(rows).T.rename(columns=GROUPS)


def alarm_tables(rows: pd.DataFrame) -> Tables:
    """Yield the rates of false alarms and of cautions, and the bands' coverage."""
    means = rows.groupby(["check", "case"]).mean(numeric_only=True)
    reports, bands, pages = (means.loc[check] for check in ("report", "band", "page"))
    names = {"cases": "case classifier", "encoder": "`TableEncoder` and MCVSVOR"}
    shares = {
        f"Reports with a false alarm about {what}: {name}": reports.loc[key, what]
        for what in ("drift", "bias")
        for key, name in names.items()
    }
    for case, share in bands.covered.items():
        shares[f"Points at which the 95% band holds the true effect: {case}"] = share
    shares |= {
        'Pages that open with "Take care": the table with the most': pages.care.max(),
        "The same, where the answer is right": pages.care_if_right.mean(),
        "The same, where the answer is wrong": pages.care_if_wrong.mean(),
    }
    yield "alarms", shown(pd.Series(shares), "{:.1%}").to_frame("Share")


def group_tables(rows: pd.DataFrame) -> Tables:
    """Yield a model's own error beside that on new people, with and without groups."""
    means = rows.groupby("dataset", sort=False).mean(numeric_only=True)
    names = {
        "own_ungrouped": "Own MAE, no groups",
        "own": "Own MAE",
        "new": "MAE on new people",
        "coverage_ungrouped": "Coverage, no groups",
        "coverage": "Coverage",
    }
    yield (
        "groups",
        means[list(names)].apply(shown).rename(columns=names).rename_axis("Table"),
    )


def counterfactual_tables(rows: pd.DataFrame) -> Tables:
    """Yield how often each search succeeds, with how many changes, and how fast."""
    table = {
        name: [
            f"{rows[f'{key}_valid'].sum() / rows.rows.sum():.1%}",
            f"{rows[f'{key}_swept'].sum() / rows.swept.sum():.1%}",
            f"{rows[f'{key}_changes'].sum() / rows[f'{key}_valid'].sum():.2f}",
            f"{1000 * rows[f'{key}_seconds'].sum() / rows.rows.sum():,.0f} ms",
        ]
        for key, name in (("ours", "Ours"), ("dice", "DiCE"))
    }
    columns = [
        "Valid, of all rows",
        "Of those that one column can move",
        "Columns changed",
        "Time a row",
    ]
    yield "counterfactuals", pd.DataFrame(table, columns).T.rename_axis("Search")


def plausibility_tables(rows: pd.DataFrame) -> Tables:
    """Yield how many answers are impossible, and how many possible ones are found."""
    sums = rows.groupby("dataset").sum(numeric_only=True)
    table = {
        "Answers": sums.answers,
        "Impossible": sums.impossible,
        "Rows that a real row's cells would move": sums.exist,
        "Of those, answered": shown(sums.reached / sums.exist, "{:.0%}"),
    }
    yield "plausibility", pd.DataFrame(table).rename_axis("Table")


def comparison_tables(results: Path) -> Tables:
    """Yield the headline, a table for each group of sets, and the losses."""
    by_set = set_means(results)
    means = by_set.groupby(["group", "method"]).mean()
    groups = [group for group in GROUPS if group in means.index]

    def table(measure: str, methods: list[str]) -> pd.DataFrame:
        values = (
            means[measure].unstack("group").reindex(methods)[groups].dropna(how="all")
        )
        cells = values.apply(shown if measure == "c_index" else _best_in_bold)
        return _named(cells, list(cells.index)).rename(columns=GROUPS)

    headline = table("mae", HEADLINE)
    if (results / "speed_fits.csv").exists():
        times = ratios_to_forest(pd.read_csv(results / "speed_fits.csv"), "fit")
        headline["Time to fit"] = shown(times.rename(LABELS), "{:.2f}x")
    yield "headline", headline
    for measure in ("mae", "log_loss", "c_index"):
        yield measure, table(measure, COMPARED)
    errors = by_set.mae.unstack("method")[COMPARED].loc[groups]
    yield "trust", _trust(means, groups)
    yield "losses", _losses(errors)
    yield (
        "mae_sets",
        errors.droplevel("group")
        .apply(shown)
        .rename(columns=LABELS)
        .rename_axis("Set"),
    )
    if "small" in groups:
        yield "other_peers", _beside_other_peers(results)
        baselines = set_means(results, DISTANCES)
        errors = (
            baselines.paper_mae.fillna(baselines.mae)
            .groupby(["method", "group"])
            .mean()
            .unstack()[["small", "large"]]
        )
        yield (
            "learners",
            _named(errors.apply(shown), DISTANCES).rename(columns=GROUPS),
        )

    if "raw" in means.index:
        yield from _tables_of_forms(results)
    if "rich" in means.index:
        errors = by_set.loc["rich"].mae.unstack("dataset")
        errors["mean"] = errors.mean(axis=1)
        yield (
            "rich",
            _named(
                errors.apply(_best_in_bold), ["cases", "catboost_linked", "catboost"]
            ),
        )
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
