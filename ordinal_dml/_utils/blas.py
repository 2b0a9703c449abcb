"""Hold the BLAS to one thread, whether its limit is per process or per thread."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from threadpoolctl import OpenBLASController, ThreadpoolController


class NativeLimit:
    """Limits one kind of native thread pool, for fits that may overlap.

    A per-thread limit, as MKL has, is set and restored by each thread for itself. A
    process-wide one, as OpenBLAS has, is set by the first fit and restored by the last.
    """

    def __init__(self, user_api: str):
        self._user_api = user_api
        self._shared_limit: Any = None
        self._holders, self._thread = 0, threading.local()
        self.renew_lock()

    def renew_lock(self) -> None:
        """Replace the lock, which a fork may have copied while it was held."""
        self._lock = threading.Lock()

    @cached_property
    def _pools(self) -> tuple[ThreadpoolController, ThreadpoolController]:
        """The process-wide pools, and the per-thread ones."""
        pools = ThreadpoolController().select(user_api=self._user_api)
        paths: dict[bool, list[str]] = {False: [], True: []}
        for pool in pools.info(debugging_info=True):
            per_thread = pool["thread_limit_scope"] == "current_thread"
            paths[per_thread].append(pool["filepath"])
        return pools.select(filepath=paths[False]), pools.select(filepath=paths[True])

    @contextmanager
    def hold(self) -> Iterator[None]:
        """Limit the pools for this thread's work."""
        if getattr(self._thread, "is_holding", False):  # the limit costs 0.1 ms to set
            yield
            return
        with self._lock:
            shared, own = self._pools
            if not self._holders:
                _let_any_thread_change_limits()
                self._shared_limit = shared.limit(limits=1)
                _let_any_thread_change_limits()
            own_limit = own.limit(limits=1)
            self._holders += 1
        try:
            self._thread.is_holding = True
            yield
        finally:
            self._thread.is_holding = False
            with self._lock:
                own_limit.restore_original_limits()
                self._holders -= 1
                if not self._holders:
                    _let_any_thread_change_limits()
                    self._shared_limit.restore_original_limits()
                    _let_any_thread_change_limits()

    def limit_new_thread(self) -> None:
        """Limit, for good, a thread that was started inside ``hold``."""
        self._pools[1].limit(limits=1)


def _let_any_thread_change_limits() -> None:
    """Stop threadpoolctl from obeying only the thread that set a limit first."""
    OpenBLASController.clear_controlling_thread(force=True)


_blas_limit = NativeLimit("blas")
single_threaded_blas = _blas_limit.hold
limit_new_thread = _blas_limit.limit_new_thread
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_blas_limit.renew_lock)
