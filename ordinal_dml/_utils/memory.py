"""Refuse work that cannot fit in memory, before allocating it."""

import functools
import math
import os
import sys
from contextlib import suppress
from pathlib import Path

_USABLE_SHARE = 0.8
_ALWAYS_AFFORDABLE = 2**26
_CGROUP_LIMITS = (
    "/sys/fs/cgroup/memory.max",
    "/sys/fs/cgroup/memory/memory.limit_in_bytes",
)
_ASSUMED_WHEN_UNKNOWN = 32 * 2**30


@functools.cache
def _installed_memory() -> float:
    """Return the machine's memory in bytes, or its container's if that is less."""
    if sys.platform == "win32":
        return _ASSUMED_WHEN_UNKNOWN
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def _address_space_left() -> float:
    if sys.platform != "linux":
        return math.inf
    import resource

    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    if cap == resource.RLIM_INFINITY:
        return math.inf
    pages_in_use = int(Path("/proc/self/statm").read_text().split()[0])
    return cap - pages_in_use * resource.getpagesize()


def usable_memory() -> float:
    """Return how many bytes one step of a fit may take."""
    return _USABLE_SHARE * min(_installed_memory(), _address_space_left())


def require_memory(n_values: float, purpose: str, remedy: str) -> None:
    """Raise a MemoryError unless this many float64 values fit."""
    needed = 8.0 * n_values
    if needed > _ALWAYS_AFFORDABLE and needed > usable_memory():
        raise MemoryError(
            f"{purpose} needs about {needed / 1e9:,.1f} GB, but only "
            f"{usable_memory() / 1e9:,.1f} GB can be used. {remedy}"
        )
