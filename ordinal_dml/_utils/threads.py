"""Threads that stop on Ctrl-C and never multiply with the BLAS's own."""

import operator
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from joblib import cpu_count
from joblib.parallel import get_active_backend

from .blas import single_threaded_blas
from .blocks import check_cancelled
from .pool import ThreadPool, place

T = TypeVar("T")
R = TypeVar("R")


def thread_count(n_jobs: int | None) -> int:
    """Resolve ``n_jobs`` as joblib does, within this worker's share of the cores."""
    if n_jobs == 1:
        return 1
    configured, nested = get_active_backend()[1], is_inside_task()
    if n_jobs is None:
        n_jobs = 1 if nested else configured or 1
    if n_jobs == 1:
        return 1
    available = cpu_count()
    if nested:
        # joblib states each worker process's share in this variable.
        share = os.environ.get("OMP_NUM_THREADS", "")
        available = max(int(share), 1) if share.isdigit() else 1
        n_jobs = min(n_jobs, available)
    return n_jobs if n_jobs > 0 else max(available + 1 + n_jobs, 1)


@contextmanager
def thread_team(n_jobs: int | None) -> Iterator[None]:
    """Give ``spread`` threads for short tasks, which joblib's polling would dwarf.

    Inside the block the BLAS has one thread, which also keeps results independent of
    ``n_jobs``. A team inside another shares its threads. On leaving the outermost, no
    thread is left running.
    """
    size = thread_count(n_jobs) if place.pool is None else 1
    with single_threaded_blas(), ExitStack() as resources:
        if size > 1:
            place.pool = ThreadPool(size)
            resources.callback(place.pool.close)
            resources.callback(setattr, place, "pool", None)
        yield


def team_size() -> int:
    """Return the number of threads in the team that this thread belongs to."""
    return 1 if place.pool is None else place.pool.size


def spread(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map over the team that this thread belongs to, if any, keeping the order."""

    def checked(item: T) -> R:
        check_cancelled()
        return function(item)

    items = list(items)
    if place.pool is None or len(items) < 2:
        return list(map(checked, items))
    return place.pool.map(checked, items)


def both(first: Callable[[], T], second: Callable[[], R]) -> tuple[T, R]:
    """Make two calls at once, if this thread belongs to a team."""
    results: list[Any] = spread(operator.call, [first, second])
    return results[0], results[1]


def is_inside_task() -> bool:
    """Tell whether this code runs in one of joblib's workers, or in a Dask task."""
    backend = get_active_backend()[0]
    if backend.nesting_level or not hasattr(backend, "client"):
        return bool(backend.nesting_level)
    # In a Dask task, joblib leaves the nesting level at 0.
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return False
    return True


def active_cluster() -> tuple[Any, dict[str, Any]] | None:
    """Return the client and its submit options, if work may be sent to it from here.

    A task may not: it would wait for others that need its own worker.
    """
    backend = get_active_backend()[0]
    if not hasattr(backend, "client") or is_inside_task():
        return None
    return backend.client, backend.submit_kwargs
