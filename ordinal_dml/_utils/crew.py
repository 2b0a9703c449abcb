"""Threads that share out maps, and the maps inside those, without ever adding up."""

import contextvars
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from sklearn import config_context, get_config

from .blas import limit_new_thread


class _Place(threading.local):
    """A thread's crew, and the jobs that its current item is a part of."""

    crew: "Crew | None" = None
    lineage: tuple["_Job", ...] = ()


place = _Place()
if hasattr(os, "register_at_fork"):  # a child process has none of the helpers
    os.register_at_fork(after_in_child=lambda: vars(place).clear())


class _Job:
    """The items of one map, and what their threads need to know of the caller's."""

    def __init__(self, function: Callable, items: Iterable):
        self.function, self.waiting = function, deque(enumerate(items))
        self.results: list[Any] = [None] * len(self.waiting)
        self.n_unfinished = len(self.results)
        self.error: BaseException | None = None
        self.is_over = not self.results
        self.ancestors = place.lineage
        self._context, self._settings = contextvars.copy_context(), get_config()

    def run_for_caller(self, item: Any) -> Any:
        """Apply the function in another thread, under the caller's settings."""
        with config_context(**self._settings):
            return self._context.copy().run(self.function, item)


class Crew:
    """The thread that opened it, and helpers that start once there is work for them.

    An executor's caller can only wait for its last item. Here it takes on the maps that
    this item has opened, so no core idles while any loop has work left.
    """

    def __init__(self, size: int):
        self.size, self._is_closed = size, False
        self._jobs: list[_Job] = []
        self._helpers: list[threading.Thread] = []
        self._changed = threading.Condition()

    def map(self, function: Callable, items: Iterable) -> list:
        """Apply the function to every item; the first error ends the others."""
        job = _Job(function, items)
        try:
            with self._changed:
                self._jobs.append(job)
                self._hire()
                self._changed.notify_all()
            self._work(job)
        finally:
            job.is_over = True
            with self._changed:
                self._jobs = [each for each in self._jobs if each is not job]
        if job.error is not None:
            raise job.error
        return job.results

    def close(self) -> None:
        """Wait until all helpers have ended."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        for helper in self._helpers:
            helper.join()

    def _hire(self) -> None:
        n_items = sum(job.n_unfinished for job in self._jobs)
        while len(self._helpers) + 1 < min(self.size, n_items) and not self._is_closed:
            helper = threading.Thread(target=self._help, name="ordinal_dml")
            helper.start()
            self._helpers.append(helper)

    def _help(self) -> None:
        limit_new_thread()
        place.crew = self
        self._work(None)

    def _work(self, own: _Job | None) -> None:
        """Run items until the thread's own job is over; a helper has none."""
        while taken := self._take(own):
            self._run(*taken, is_own=taken[0] is own)
            del taken  # or an idle helper would keep its last job's arrays

    def _run(self, job: _Job, position: int, item: Any, is_own: bool) -> None:
        run = job.function if is_own else job.run_for_caller
        outer, error = place.lineage, None
        try:
            place.lineage = (*job.ancestors, job)
            job.results[position] = run(item)
        except BaseException as caught:
            error = caught
        finally:
            place.lineage = outer
        with self._changed:
            job.n_unfinished -= 1
            if not job.is_over and (error is not None or not job.n_unfinished):
                job.error, job.is_over = error, True
                self._changed.notify_all()

    def _take(self, own: _Job | None) -> tuple[_Job, int, Any] | None:
        """Wait for an item; return None once there will be no more."""
        with self._changed:
            while not (own.is_over if own else self._is_closed):
                if own and self._is_closed:
                    raise KeyboardInterrupt
                if taken := self._next_item(own):
                    return taken
                self._changed.wait()
        return None

    def _next_item(self, own: _Job | None) -> tuple[_Job, int, Any] | None:
        """Prefer the oldest job, whose items are the longest."""
        for job in self._jobs:
            # Other work than a part of its own could keep a caller for long.
            is_allowed = own is None or own is job or own in job.ancestors
            if job.waiting and is_allowed and not job.is_over:
                return job, *job.waiting.popleft()
        return None
