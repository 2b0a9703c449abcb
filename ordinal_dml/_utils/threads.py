"""Threads that stop on Ctrl-C and never multiply with the BLAS's own."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, Self, TypeVar

from joblib import cpu_count
from joblib.parallel import get_active_backend
from sklearn import get_config, set_config

from .blas import limit_new_thread, single_threaded_blas
from .cluster import is_inside_task

T = TypeVar("T")
R = TypeVar("R")

_member = threading.local()


def thread_count(n_jobs: int | None) -> int:
    """Resolve ``n_jobs`` as joblib does, within this worker's share of the cores."""
    configured, nested = get_active_backend()[1], is_inside_task()
    if n_jobs is None:
        n_jobs = 1 if nested else configured or 1
    if n_jobs == 1 or getattr(_member, "team", None):
        return 1
    available = cpu_count()
    if nested:
        # joblib states each worker process's share in this variable.
        share = os.environ.get("OMP_NUM_THREADS", "")
        available = max(int(share), 1) if share.isdigit() else 1
        n_jobs = min(n_jobs, available)
    return n_jobs if n_jobs > 0 else max(available + 1 + n_jobs, 1)


def check_cancelled() -> None:
    """Raise in a team's thread once the team is closing; no signal reaches it."""
    team = getattr(_member, "team", None)
    if team is not None and team.closing:
        raise KeyboardInterrupt


def spread(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map over the team that this thread has opened, unless that is at work already."""
    team = getattr(_member, "opened", None)
    if team is None or getattr(_member, "team", None):
        return list(map(function, items))
    return team.map(function, items)


def _prepare_thread(settings: dict[str, Any]) -> None:
    """Carry over what is per thread: scikit-learn's settings, and maybe the BLAS's."""
    set_config(**settings)
    limit_new_thread()


class ThreadTeam:
    """A pool for short GIL-free tasks; joblib's polling would dwarf them.

    Inside the ``with`` block the BLAS has one thread, which also keeps results
    independent of ``n_jobs``. On leaving it, no thread is left running.
    """

    def __init__(self, n_jobs: int | None = 1):
        self.n_threads = thread_count(n_jobs)
        self.closing = False
        self._pool: ThreadPoolExecutor | None = None
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        self._resources.enter_context(single_threaded_blas())
        if self.n_threads > 1:
            self._pool = ThreadPoolExecutor(
                self.n_threads - 1, "ordinal_dml", _prepare_thread, (get_config(),)
            )
            self._resources.callback(self._pool.shutdown, cancel_futures=True)
            outer, _member.opened = getattr(_member, "opened", None), self
            self._resources.callback(setattr, _member, "opened", outer)
        return self

    def __exit__(self, *exception: object) -> None:
        self.closing = True
        self._resources.close()

    def both(self, own: Callable[[], T], other: Callable[[], R]) -> tuple[T, R]:
        """Make two calls at once. The caller's ``own`` may use the team as well."""
        if self._pool is None:
            return own(), other()
        aside = self._pool.submit(self.map, lambda call: call(), [other])
        return own(), aside.result()[0]

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Apply the function to every item, keeping their order.

        The calling thread takes items too, while the others are still waking up.
        """
        waiting = deque(enumerate(items))
        results: list[Any] = [None] * len(waiting)

        def work() -> None:
            outer = getattr(_member, "team", None)
            _member.team = self if self._pool else outer
            try:
                while True:
                    check_cancelled()
                    try:
                        position, item = waiting.popleft()
                    except IndexError:
                        return
                    results[position] = function(item)
            finally:
                waiting.clear()  # after an error, nobody need go on
                _member.team = outer

        n_helpers = min(self.n_threads, len(results)) - 1
        helpers = (
            [self._pool.submit(work) for _ in range(n_helpers)] if self._pool else []
        )
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return results
