"""What the two searches have in common: their settings, and their two steps."""

from contextlib import AbstractContextManager
from typing import ClassVar

import numpy as np

from .._utils.threads import ThreadTeam
from .._utils.typing import Array
from .counter import ChainCounter
from .features import Features
from .problem import ChainProblem
from .progress import Progress
from .scoring import Score, generation_scorer


class Solver:
    """A search for the map with most chains. Each instance serves one fit."""

    # The most rows of a map that it fills when the user leaves that open.
    default_dims: ClassVar[int | None]
    # Whether it wants standardised features with proposed starts, or plain ones.
    prepares_features: ClassVar[bool]

    def __init__(
        self,
        *,
        n_rows: int,
        popsize: int | None,
        n_generations: int | None,
        n_jobs: int | None,
        team: ThreadTeam,
        progress: Progress,
        rng: np.random.Generator,
    ):
        default_popsize, default_generations = self.default_effort(n_rows)
        self.popsize = popsize or default_popsize
        self.may_stop_early = n_generations is None
        self.n_generations = (
            default_generations if n_generations is None else n_generations
        )
        self.n_jobs, self.team, self.progress, self.rng = n_jobs, team, progress, rng

    def default_effort(self, n_rows: int) -> tuple[int, int]:
        """Return the default population and number of generations."""
        raise NotImplementedError

    def check_shape(self, n_dims: int, n_columns: int) -> None:
        """Refuse, before any work, maps that it could not search."""

    def start(self, problem: ChainProblem, features: Features, n_dims: int) -> Array:
        """Return the map to search from."""
        raise NotImplementedError

    def search(self, problem: ChainProblem, features: Features, start: Array) -> Array:
        """Return the map that the generations lead to."""
        raise NotImplementedError

    def _may_search(self) -> bool:
        return self.n_generations > 0 and not self.progress.out_of_time()

    def _scorer(self, counter: ChainCounter) -> AbstractContextManager[Score]:
        return generation_scorer(counter, self.team, self.n_jobs)
