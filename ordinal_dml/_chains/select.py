"""Compare finished embeddings by their exact counts around one set of anchors."""

import math
from dataclasses import dataclass

import numpy as np

from .._utils.threads import ThreadTeam
from .._utils.typing import Array
from .counter import ChainCounter, exact_total


@dataclass(frozen=True)
class ChainJudge:
    """Counts among all rows; ``anchors`` of None means around all rows too."""

    ranks: Array
    chain_size: int
    sizes: Array
    anchors: Array | None
    team: ThreadTeam

    @property
    def n_anchors(self) -> int:
        """The number of rows whose chains are counted."""
        return len(self.ranks if self.anchors is None else self.anchors)

    def count(self, embedding: Array) -> int | float:
        """Return the total count."""
        counter = ChainCounter(embedding, self.ranks, self.chain_size, self.sizes)
        return exact_total(counter.per_sample(self.team, anchors=self.anchors))

    def maximum(self) -> float:
        """Return the count that perfectly ordered neighbourhoods would reach."""
        sizes = self.sizes if self.anchors is None else self.sizes[self.anchors]
        chain_size = min(self.chain_size, len(self.ranks))
        distinct, repeats = np.unique(
            np.minimum(sizes, len(self.ranks)), return_counts=True
        )
        return float(
            repeats @ [float(math.comb(size, chain_size)) for size in distinct]
        )
