"""Run tasks in worker processes, appending the results to a file that resumes."""

import csv
import multiprocessing
import queue
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

Task = dict[str, Any]
TIME_CAP = 300


def _on_one_thread(
    function: Callable[..., dict[str, Any]], task: Task
) -> dict[str, Any]:
    with threadpool_limits(1):
        return function(**task)


def run_tasks(
    function: Callable[..., dict[str, Any]],
    tasks: list[Task],
    columns: list[str],
    path: Path,
    n_workers: int = 1,
    fresh: bool = False,
) -> None:
    """Record ``function(**task)`` for each task that the file lacks.

    A task that fails or passes the time cap gets a row too, with that ``status``.
    With ``fresh``, each task has a process of its own.
    """
    if not tasks:
        return
    keys = list(tasks[0])
    done = set()
    if path.exists():
        done = set(pd.read_csv(path)[keys].itertuples(index=False, name=None))
    waiting: queue.SimpleQueue[Task] = queue.SimpleQueue()
    for task in tasks:
        if tuple(task.values()) not in done:
            waiting.put(task)
    bar = tqdm(desc=path.stem, total=len(tasks), initial=len(tasks) - waiting.qsize())
    lock, context = threading.Lock(), multiprocessing.get_context("spawn")
    new_pool = partial(context.Pool, 1, maxtasksperchild=1 if fresh else None)

    def record(row: dict[str, Any]) -> None:
        with lock, path.open("a", newline="") as file:
            writer = csv.DictWriter(file, [*keys, *columns, "status"])
            if not file.tell():
                writer.writeheader()
            writer.writerow(row)
            bar.update()

    def work() -> None:
        pool = new_pool()
        while True:
            try:
                task = waiting.get_nowait()
            except queue.Empty:
                return pool.terminate()
            try:
                result = pool.apply_async(_on_one_thread, (function, task))
                record(task | result.get(TIME_CAP) | {"status": "ok"})
            except multiprocessing.TimeoutError:
                record(task | {"status": f"over {TIME_CAP} s"})
                pool.terminate()
                pool = new_pool()
            except Exception as error:
                record(task | {"status": f"failed: {error!r}"[:200]})

    workers = [threading.Thread(target=work, daemon=True) for _ in range(n_workers)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    bar.close()
