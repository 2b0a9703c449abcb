"""Threads that run nested loops, stop on Ctrl-C, and never multiply with the BLAS's."""

import contextvars
import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from joblib import cpu_count
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config

from .blas import limit_new_thread, single_threaded_blas
from .blocks import check_cancelled, running

# In seconds. On Windows, Ctrl-C takes effect only once a wait has ended.
_LONGEST_WAIT = 0.1
T = TypeVar("T")
R = TypeVar("R")


class _Place(threading.local):
    """The pool that a thread belongs to."""

    pool: "ThreadPool | None" = None


place = _Place()
if hasattr(os, "register_at_fork"):  # a child process has none of the helpers
    os.register_at_fork(after_in_child=lambda: vars(place).clear())
    os.register_at_fork(after_in_child=lambda: vars(running).clear())


class _Job:
    """The items of one map, and what their threads need to know of the caller's."""

    def __init__(self, function: Callable, items: Iterable):
        self.waiting = deque(enumerate(items))
        self.size, self.ancestors = len(self.waiting), running.jobs
        self.results: dict[int, Any] = {}
        self.errors: list[BaseException] = []
        self.is_abandoned = False
        self._function = function
        self._context, self._settings = contextvars.copy_context(), get_config()

    @property
    def is_over(self) -> bool:
        """Whether nobody has a use for more of its results."""
        return self.is_abandoned or bool(self.errors) or len(self.results) == self.size

    def run(self, position: int, item: Any, is_caller: bool) -> None:
        """Apply the function to one item, under the caller's settings."""
        outer = running.jobs
        try:
            running.jobs = (*self.ancestors, self)
            if is_caller:
                self.results[position] = self._function(item)
            else:
                with config_context(**self._settings):
                    result = self._context.copy().run(self._function, item)
                self.results[position] = result
        except BaseException as error:
            self.errors.append(error)
        finally:
            running.jobs = outer


class ThreadPool:
    """The thread that opened it, and helpers that start once there is work for them.

    With ``ThreadPoolExecutor``, a caller can only wait for its last item. Here it helps
    with the loops inside that item, so no core idles while any loop has work left. That
    makes the case classifier over 10% faster on two threads; see ``docs/speed.md``.

    Ctrl-C can leave a Condition locked for good, so all shared steps are atomic ones.
    """

    def __init__(self, size: int):
        self.size, self._is_closed = size, False
        self._jobs: list[_Job] = []
        self._vacancies = deque(range(size - 1))
        self._helpers: list[threading.Thread] = []
        # One for each waiting thread, which looks for work again when it rings.
        self._bells: list[SimpleQueue] = []

    def map(self, function: Callable, items: Iterable) -> list:
        """Apply the function to every item; the first error ends the others."""
        job = _Job(function, items)
        self._jobs.append(job)
        try:
            self._ring()
            self._hire()
            self._work(job)
        finally:
            job.is_abandoned = True
            self._jobs.remove(job)
        if job.errors:
            raise job.errors[0]
        return [job.results[position] for position in range(job.size)]

    def close(self) -> None:
        """Wait until all helpers have ended."""
        self._is_closed = True
        self._ring()
        for helper in self._helpers:
            while helper.is_alive():
                helper.join(_LONGEST_WAIT)

    def _ring(self) -> None:
        for bell in self._bells.copy():
            bell.put(None)

    def _hire(self) -> None:
        n_items = sum(job.size - len(job.results) for job in self._jobs.copy())
        with suppress(IndexError):
            while len(self._helpers) + 1 < n_items:
                self._vacancies.pop()
                helper = threading.Thread(None, self._help, "ordinal_dml", daemon=True)
                self._helpers.append(helper)
                helper.start()

    def _help(self) -> None:
        limit_new_thread()
        place.pool = self
        self._work(None)

    def _work(self, own: _Job | None) -> None:
        """Run items until the thread's own job is over; a helper has none."""
        bell: SimpleQueue = SimpleQueue()
        self._bells.append(bell)
        try:
            while not (own and own.is_over) and not self._is_closed:
                if not self._run_an_item(own):
                    with suppress(Empty):
                        bell.get(timeout=_LONGEST_WAIT)
        finally:
            self._bells.remove(bell)
        if own and not own.is_over:
            raise KeyboardInterrupt

    def _run_an_item(self, own: _Job | None) -> bool:
        """Prefer the oldest job, whose items are the longest."""
        for job in self._jobs.copy():
            # Other work than a part of its own could keep a caller for long.
            if job.is_over or not (own is None or own is job or own in job.ancestors):
                continue
            try:
                position, item = job.waiting.popleft()
            except IndexError:
                continue
            job.run(position, item, is_caller=job is own)
            if job.is_over and job is not own:
                self._ring()
            return True
        return False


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
