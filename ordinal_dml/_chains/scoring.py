"""Score a generation of maps on this machine's threads, or on a Dask cluster."""

import math
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from .._utils.blocks import row_blocks
from .._utils.cluster import active_cluster
from .._utils.threads import ThreadTeam
from .._utils.typing import Array
from .counter import ChainCounter

# score(maps, anchors) gives the total count under each map.
Score = Callable[[Array, Array | None], Array]


@contextmanager
def generation_scorer(
    counter: ChainCounter, team: ThreadTeam, n_jobs: int | None
) -> Iterator[Score]:
    """Yield a scorer that uses the cluster if joblib's Dask backend is active."""
    cluster = active_cluster()
    if cluster is None or n_jobs == 1:
        yield partial(counter.totals, team)
        return

    client, options = cluster
    # joblib would scatter the data anew for each generation, and scattered data dies
    # with its worker. As a task's result it is sent once, and the scheduler can
    # restore it.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        key = f"chain-counter-{uuid.uuid4().hex}"
        remote = client.submit(_keep, counter, **options | {"key": key})
    try:
        yield partial(_score_on_cluster, client, options, remote)
    finally:
        remote.cancel()


def _keep(counter: ChainCounter) -> ChainCounter:
    return counter


def _score_batch(counter: ChainCounter, maps: Array, anchors: Array | None) -> Array:
    with ThreadTeam() as team:
        return counter.totals(team, maps, anchors)


def _score_on_cluster(
    client: Any,
    options: dict[str, Any],
    remote: Any,
    maps: Array,
    anchors: Array | None,
) -> Array:
    n_threads = max(sum(client.nthreads().values()), 1)
    futures = [
        client.submit(
            _score_batch, remote, maps[batch], anchors, **options | {"pure": False}
        )
        for batch in row_blocks(len(maps), math.ceil(len(maps) / n_threads))
    ]
    return np.concatenate(client.gather(futures))
