"""Turn the journals into result files, and those into tables and figures."""

from pathlib import Path

import figures
import pages
import pandas as pd
import tables_comparison
import tables_papers
import tables_speed
from data import Collection

ROOT = Path(__file__).resolve().parents[2]
_MAKERS = {
    "intervals": tables_comparison.interval_tables,
    "embeddings": tables_comparison.embedding_tables,
    "searches": tables_comparison.search_tables,
    "alarms": tables_comparison.alarm_tables,
    "likeness": tables_comparison.likeness_tables,
    "groups": tables_comparison.group_tables,
    "counterfactuals": tables_comparison.counterfactual_tables,
    "plausibility": tables_comparison.plausibility_tables,
    "thresholds": tables_papers.threshold_tables,
    "speed_query": tables_speed.query_tables,
    "speed_count": tables_speed.count_tables,
    "speed_copies": tables_speed.copy_tables,
    "speed_fits": tables_speed.fit_tables,
    "speed_threads": tables_speed.thread_tables,
    "speed_explain": tables_speed.explanation_tables,
    "speed_svor": tables_speed.svor_tables,
    "speed_hard": tables_speed.hard_tables,
    "speed_interfaces": tables_speed.interface_tables,
    "speed_wide": tables_speed.wide_tables,
    "speed_authors": tables_speed.author_tables,
    "scale": tables_speed.scale_tables,
    "scale_capped": tables_speed.capped_tables,
}


def collect(sets: Collection, work: Path, results: Path) -> None:
    """Copy the journals; a result file that has no journal stays as it is."""
    results.mkdir(exist_ok=True)
    for path in work.glob("*.csv"):
        rows = pd.read_csv(path, dtype=str)
        if path.stem == "accuracy":
            rows = rows.sort_values(["method", "suite", "dataset", "seed", "fold"])
        rows.to_csv(results / path.name, index=False)
        if len(unfinished := rows[rows.status != "ok"].dropna(axis=1, how="all")):
            print(f"The means of {path.name} lack:\n{unfinished.to_csv(index=False)}")
    shapes = [
        (name, *sets.arrays("ordinal", name)[0].shape) for name in sets.names("ordinal")
    ]
    pd.DataFrame(shapes, columns=["dataset", "rows", "features"]).to_csv(
        results / "sets.csv", index=False
    )


def all_tables(results: Path, suites: list[str]) -> pages.Tables:
    """Yield every table whose results exist."""
    if (results / "accuracy.csv").exists():
        yield from tables_comparison.comparison_tables(results)
        if "ordinal" in suites:
            yield from tables_papers.paper_tables(results)
    for name, make in _MAKERS.items():
        if (results / f"{name}.csv").exists():
            yield from make(pd.read_csv(results / f"{name}.csv"))


def write_manual(sets: Collection, work: Path, suites: list[str]) -> None:
    """Rewrite the committed results, and the tables and figures made from them."""
    results = ROOT / "contrib/benchmarks/results"
    collect(sets, work, results)
    tables = dict(all_tables(results, suites))
    (results / "per_set").mkdir(exist_ok=True)
    for name, table in tables.items():
        if name.endswith("_sets") or name.startswith("thresholds_"):
            table.to_csv(results / "per_set" / f"{name.removesuffix('_sets')}.csv")
    pages.fill([ROOT / "README.md", *ROOT.glob("docs/*.md")], tables)
    figures.draw_all(sets, results, ROOT / "docs/pictures")
    print(f"Rewrote {results}, the README and the manual.")


def write_aside(sets: Collection, work: Path, suites: list[str]) -> None:
    """Report a partial run in its own folder."""
    collect(sets, work, work / "results")
    pages.write_report(work / "report.md", dict(all_tables(work / "results", suites)))
    print(f"The tables are in {work / 'report.md'}.")
