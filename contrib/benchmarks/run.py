"""Run the benchmarks. An interrupted run resumes; delete the work folder to start anew.

With the full data folder, the results are then copied to contrib/benchmarks/results,
and the manual's tables and pictures are made from them.
"""

import argparse
import os
import shutil
from pathlib import Path

import accuracy
import figures
import pandas as pd
import scale
import speed
import tables
import thresholds
from data import Collection
from joblib import cpu_count

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "contrib/benchmarks/results"
PARTS = ["accuracy", "thresholds", "speed", "scale", "report"]
FOLD_KEYS = ["method", "dataset", "seed", "fold"]
ACCURACY_COLUMNS = [*FOLD_KEYS, "c_index", "mae", "fit_seconds"]


def collect(sets: Collection, work: Path, results: Path) -> None:
    """Sort the journals into result files; what has no journal stays as it is."""
    results.mkdir(parents=True, exist_ok=True)
    for path in work.glob("*.csv"):
        if path.name == "accuracy.csv":
            rows = pd.read_csv(path).sort_values(FOLD_KEYS)
            done = rows[rows.status == "ok"]
            done[ACCURACY_COLUMNS].to_csv(results / "accuracy.csv", index=False)
            chains = done[done.method.isin(["cmoml", "cmoml_de"])]
            chains[[*FOLD_KEYS, "chains"]].to_csv(
                results / "chains.csv", index=False, float_format="%.0f"
            )
            unfinished = rows.loc[rows.status != "ok", [*FOLD_KEYS, "status"]]
            unfinished.to_csv(results / "unfinished.csv", index=False)
        else:
            shutil.copy(path, results)
    shapes = [
        (name, *sets.arrays("ordinal", name)[0].shape) for name in sets.names("ordinal")
    ]
    pd.DataFrame(shapes, columns=["dataset", "rows", "features"]).to_csv(
        results / "sets.csv", index=False
    )


def main() -> None:
    """Run the parts that were asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="part", help=f"any of {PARTS}; default all"
    )
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/datasets")
    parser.add_argument("--work", type=Path, default=ROOT / "build/benchmark")
    parser.add_argument(
        "--workers", type=int, default=cpu_count(), help="for the untimed parts"
    )
    options = parser.parse_args()
    parts = options.parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"Unknown parts {sorted(unknown)}; choose from {PARTS}.")
    os.environ["MPLBACKEND"] = "Agg"

    sets, work = Collection(options.data), options.work
    if not (options.data / "ordinal").is_dir():
        print(f"{options.data} has no data sets. Using the five that skordinal ships.")
        sets, work = Collection(None), work / "skordinal"
    work.mkdir(parents=True, exist_ok=True)
    if "accuracy" in parts:
        accuracy.run(sets, work, options.workers)
    if "thresholds" in parts:
        thresholds.run(sets, work, options.workers)
    if "speed" in parts:
        speed.run(sets, work)
    if "scale" in parts:
        scale.run(sets, work)
    if "report" in parts:
        # Only the paper's own sets may replace the manual's figures.
        complete = set(sets.names("ordinal")) == set(tables.PUBLISHED.index)
        results, docs = (
            (RESULTS, ROOT / "docs") if complete else (work / "results", work)
        )
        collect(sets, work, results)
        tables.write_all(results, docs / "tables")
        figures.draw_all(sets, results, docs / "pictures")
        print(f"The results are in {results}, and their tables in {docs / 'tables'}.")


if __name__ == "__main__":
    main()
