"""Find the Dask cluster that joblib's backend names."""

from typing import Any

from joblib.parallel import get_active_backend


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
