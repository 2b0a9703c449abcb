"""Threads that stop on Ctrl-C and never multiply with the BLAS's own."""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, Self, TypeVar

from joblib import cpu_count
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_member = threading.local()


@functools.cache
def _native_pools(user_api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=user_api)


def _let_any_thread_change_limits() -> None:
    """End an empty block: until one ends, threadpoolctl 3.8 obeys this thread alone."""
    with _native_pools("none").limit():
        pass


class _SharedBlasLimit:
    """The BLAS limit is process-wide, so overlapping fits must share one."""

    def __init__(self) -> None:
        self._limit: Any = None
        self._holders = 0
        self.renew_lock()

    def renew_lock(self) -> None:
        self._lock = threading.Lock()

    @contextmanager
    def hold(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limit = _native_pools("blas").limit(limits=1)
                _let_any_thread_change_limits()
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limit.restore_original_limits()
                    _let_any_thread_change_limits()


_blas_limit = _SharedBlasLimit()
single_threaded_blas = _blas_limit.hold
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_blas_limit.renew_lock)


def thread_count(n_jobs: int | None) -> int:
    """Resolve ``n_jobs`` as joblib does, within this worker's share of the cores."""
    backend, configured = get_active_backend()
    if n_jobs is None:
        n_jobs = 1 if backend.nesting_level else configured or 1
    if n_jobs == 1 or getattr(_member, "team", None):
        return 1
    available = cpu_count()
    if backend.nesting_level:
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
            self._pool = ThreadPoolExecutor(self.n_threads - 1, "ordinal_dml")
            self._resources.callback(self._pool.shutdown, cancel_futures=True)
        return self

    def __exit__(self, *exception: object) -> None:
        self.closing = True
        self._resources.close()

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
