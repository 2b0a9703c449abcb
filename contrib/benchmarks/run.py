"""Run the benchmarks. An interrupted run resumes; delete the work folder to start anew.

A run on all the sets rewrites contrib/benchmarks/results, and the tables and pictures
of the manual. Any other run is reported in its work folder.
"""

import argparse
import os
from pathlib import Path

import accuracy
import alarms
import authors
import counterfactuals
import embeddings
import groups
import intervals
import likeness
import plausibility
import report
import scale
import searches
import speed
import speed_interfaces
import speed_search
import speed_thresholds
import thresholds
from data import Collection
from joblib import cpu_count
from report import ROOT
from tables_papers import PUBLISHED

PARTS = [
    "accuracy",
    "searches",
    "intervals",
    "cases",
    "thresholds",
    "speed",
    "scale",
    "report",
]
SUITES = list(accuracy.ENTRANTS)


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
    parser.add_argument(
        "--suites", nargs="+", choices=SUITES, default=SUITES, help="for accuracy"
    )
    parser.add_argument(
        "--pydml", type=Path, help="a built checkout of its head, to time its CMOML"
    )
    options = parser.parse_args()
    parts = options.parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"Unknown parts {sorted(unknown)}; choose from {PARTS}.")
    os.environ["MPLBACKEND"] = "Agg"

    sets, work = Collection(options.data), options.work
    if options.suites == ["raw"]:
        sets, work = Collection(None), work / "raw"
    elif not (options.data / "ordinal").is_dir():
        print(f"{options.data} has no data sets. Using the five that skordinal ships.")
        sets, work = Collection(None), work / "skordinal"
    work.mkdir(parents=True, exist_ok=True)
    if "accuracy" in parts:
        accuracy.run(sets, work, options.workers, options.suites)
        embeddings.run(sets, work, options.workers)
    if "searches" in parts:
        searches.run(sets, work, options.workers)
    if "intervals" in parts:
        intervals.run(sets, work, options.workers)
    if "cases" in parts:
        likeness.run(sets, work, options.workers)
        alarms.run(work, options.workers)
        groups.run(work, options.workers)
        plausibility.run(work, options.workers)
        counterfactuals.run(sets, work)
    if "thresholds" in parts:
        thresholds.run(sets, work, options.workers)
    if "speed" in parts:
        speed.run(sets, work)
        speed_interfaces.run(work)
        speed_search.run(work)
        speed_thresholds.run(sets, work)
    if options.pydml:
        authors.run(sets, work, options.pydml)
    if "scale" in parts:
        scale.run(work)
    if "report" in parts:
        has_all = set(sets.names("ordinal")) == set(PUBLISHED.index)
        is_whole = has_all and set(options.suites) == set(SUITES)
        write = report.write_manual if is_whole else report.write_aside
        write(sets, work, options.suites)


if __name__ == "__main__":
    main()
