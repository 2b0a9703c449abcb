"""Refuse work that cannot fit in memory, before allocating it."""

import functools
import math
from pathlib import Path

import psutil

from .typing import Data

# The rest is left to the data, the interpreter and other programs.
_USABLE_SHARE = 0.8
# Below this, asking the system would cost more than the work.
_ALWAYS_AFFORDABLE = 2**26
# At its peak, a fit holds about this many more copies of its rows.
_WORKING_COPIES = 6


def cgroup_limit(root: Path = Path("/")) -> float:
    """Return the lowest memory limit of this process's cgroups and their parents.

    Containers, Slurm and systemd set these, and psutil does not read them.
    """
    membership, limits = root / "proc/self/cgroup", [math.inf]
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        inner = Path(group.lstrip("/"))
        for folder in (inner, *inner.parents):
            path = root / "sys/fs/cgroup" / controllers / folder / name
            if path.exists() and (text := path.read_text().strip()).isdigit():
                limits.append(int(text))
    return min(limits)


@functools.cache
def _installed_memory() -> float:
    return min(psutil.virtual_memory().total, cgroup_limit())


def _address_space_left() -> float:
    if not psutil.LINUX:
        return math.inf
    process = psutil.Process()
    cap = process.rlimit(psutil.RLIMIT_AS)[0]
    return math.inf if cap == psutil.RLIM_INFINITY else cap - process.memory_info().vms


def usable_memory() -> float:
    """Return how many bytes one step of a fit may take."""
    return _USABLE_SHARE * min(_installed_memory(), _address_space_left())


def times_affordable(n_values: float, wanted: int) -> int:
    """Return how many times this many float64 values fit, up to the number wanted."""
    if 8.0 * n_values * wanted <= _ALWAYS_AFFORDABLE:
        return wanted
    return min(int(usable_memory() / (8.0 * n_values)), wanted)


def require_memory(n_values: float, purpose: str, remedy: str) -> None:
    """Raise a MemoryError unless this many float64 values fit."""
    if times_affordable(n_values, 1) < 1:
        raise MemoryError(
            f"{purpose} needs about {8e-9 * n_values:,.1f} GB, but only "
            f"{usable_memory() / 1e9:,.1f} GB can be used. {remedy}"
        )


def require_room_for_fit(X: Data) -> None:
    """Refuse a table whose working copies do not fit, before the first is made."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) == 2:
        require_memory(
            float(_WORKING_COPIES) * shape[0] * shape[1],
            f"A fit on {shape[0]:,} rows of {shape[1]:,} columns",
            "Use fewer rows, or reduce the columns first, with PCA or TruncatedSVD.",
        )


def require_square_matrices(width: int, how_many: int) -> None:
    """Refuse data so wide that matrices over its columns cannot fit."""
    require_memory(
        how_many * float(width) ** 2,
        f"A metric on {width:,} features",
        "Reduce the features first, for instance with PCA.",
    )


def require_map(n_dims: int, width: int) -> None:
    """Refuse a map that cannot fit, with the copies that a fit makes of it."""
    require_memory(
        3.0 * n_dims * width, f"A map of {n_dims:,} x {width:,}", "Lower num_dims."
    )
