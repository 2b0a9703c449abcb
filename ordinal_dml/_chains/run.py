"""What the steps of one fit share: its threads, its clock and its random numbers."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

import numpy as np

from .._stats.linalg import seeded_generator
from .._utils.bar import progress_bar
from .._utils.threads import ThreadTeam
from .counter import ChainCounter
from .progress import Progress
from .scoring import Score, generation_scorer
from .settings import SearchSettings


@dataclass(frozen=True)
class Run:
    """One fit in progress."""

    settings: SearchSettings
    team: ThreadTeam
    progress: Progress
    rng: np.random.Generator

    @property
    def may_search(self) -> bool:
        """Whether any generation is wanted, and there is time for it."""
        return self.settings.n_generations > 0 and not self.progress.out_of_time()

    @property
    def is_watched(self) -> bool:
        """Whether each generation's count is needed at once."""
        settings = self.settings
        return bool(settings.max_time or settings.verbose or settings.callback)

    def scorer(self, counter: ChainCounter) -> AbstractContextManager[Score]:
        """Count whole generations, on the threads or on a Dask cluster."""
        return generation_scorer(counter, self.team, self.settings.n_jobs)


@contextmanager
def open_run(settings: SearchSettings) -> Iterator[Run]:
    """Start the clock, the threads and the progress bar."""
    with (
        progress_bar(settings.verbose, settings.n_generations, "generation") as advance,
        ThreadTeam(settings.n_jobs) as team,
    ):
        progress = Progress(settings.max_time, settings.callback, advance)
        yield Run(settings, team, progress, seeded_generator(settings.random_state))
