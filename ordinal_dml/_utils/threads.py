"""Threads that stop on Ctrl-C and never multiply with the BLAS's own."""

import operator
import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any, Self, TypeVar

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
    if place.pool is not None:
        return 1 if n_jobs is None else place.pool.size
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


def spread(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map over the team that this thread belongs to, if any."""
    return _map(place.pool, function, items)


def both(first: Callable[[], T], second: Callable[[], R]) -> tuple[T, R]:
    """Make two calls at once, if this thread belongs to a team."""
    results: list[Any] = spread(operator.call, [first, second])
    return results[0], results[1]


def _map(
    pool: ThreadPool | None, function: Callable[[T], R], items: Iterable[T]
) -> list[R]:
    def checked(item: T) -> R:
        check_cancelled()
        return function(item)

    items = list(items)
    if pool is None or len(items) < 2:
        return list(map(checked, items))
    return pool.map(checked, items)


class ThreadTeam:
    """A pool for short GIL-free tasks; joblib's polling would dwarf them.

    Inside the ``with`` block the BLAS has one thread, which also keeps results
    independent of ``n_jobs``. A team inside another shares its threads. On leaving the
    outermost, no thread is left running.
    """

    def __init__(self, n_jobs: int | None = 1):
        self.n_threads = thread_count(n_jobs)
        self._pool: ThreadPool | None = None
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        self._resources.enter_context(single_threaded_blas())
        if self.n_threads > 1:
            if place.pool is None:
                place.pool = ThreadPool(self.n_threads)
                self._resources.callback(place.pool.close)
                self._resources.callback(setattr, place, "pool", None)
            self._pool = place.pool
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Apply the function to every item, keeping their order."""
        return _map(self._pool, function, items)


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
