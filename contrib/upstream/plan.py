"""Which patches make up each pull request, and which other requests it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import additions
import cloning
from repairs import mend, mend_the_build
from tree import Tree


@dataclass(frozen=True)
class Request:
    """A pull request. Each step makes one patch, unless the tree does not need it.

    All but the first request build on the first. ``needs`` names any others, and
    ``why`` gives the reason.
    """

    name: str
    title: str
    steps: dict[str, Callable[[Tree], str | None]]
    section: str = "Fixed"
    needs: tuple[str, ...] = ()
    why: str = ""


def _repairs(faults: str) -> dict[str, Callable[[Tree], None]]:
    return {fault: partial(mend, fault=fault) for fault in faults.split()}


REQUESTS = [
    Request(
        "build",
        "Build, and run on current libraries",
        {"build": mend_the_build}
        | _repairs("transform itml lsi lsi_copies dml_eig starting_matrix")
        | _repairs("real_kanmm real_kllda"),
    ),
    Request(
        "scores",
        "Fix wrong scores in the tuners and classifiers",
        _repairs("tune_best fold_rows leave_one_out probabilities add_list")
        | _repairs("same_folds precomputed"),
    ),
    Request(
        "plots",
        "Fix the plots",
        _repairs("colormap region_colors histogram_rows pairplot_labels default_k")
        | _repairs("fitted_learner swapped_columns upright_boundary"),
    ),
    Request(
        "factoring", "Fix the factoring of a learned metric", _repairs("real_root")
    ),
    Request(
        "cloning",
        "Allow cloning and printing",
        {
            "basic_parameters": cloning.store_basic_arguments,
            "parameters": cloning.store_linear_arguments,
            "kernel_parameters": cloning.store_kernel_arguments,
        },
    ),
    Request(
        "count", "Compile the chain count", {"count": additions.add_count}, "Added"
    ),
    Request(
        "search",
        "Add a fast search to CMOML and KCMOML",
        {"kcmoml": additions.export_kcmoml, "search": additions.add_search},
        "Added",
        needs=("cloning", "count"),
        why="It adds arguments to the constructors, and calls the compiled count.",
    ),
    Request(
        "mcvsvor",
        "Add MCVSVOR and KMCVSVOR",
        {
            "solver": additions.add_solver,
            "mcvsvor": partial(additions.add_learner, module="mcvsvor"),
            "link": additions.add_probabilities,
            "kmcvsvor": additions.add_kernel_learner,
        },
        "Added",
        needs=("count",),
        why="It shares the module that orders labels.",
    ),
]
