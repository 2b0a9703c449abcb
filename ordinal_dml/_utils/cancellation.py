"""Stop work in threads that no Ctrl-C reaches."""

import threading


class _Running(threading.local):
    """The parallel loops that the current task of a thread belongs to."""

    jobs: tuple = ()


running = _Running()


def check_cancelled() -> None:
    """Raise if nobody waits for this thread's task any more."""
    for job in running.jobs:
        if job.is_over:
            raise KeyboardInterrupt
