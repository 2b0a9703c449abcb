from .._utils.typing import Array

class Neighborhoods:
    def __init__(
        self,
        ranks: Array,
        queries: Array,
        sizes: Array,
        chain_size: int,
        n_dims: int,
        narrow: bool,
        path: int,
    ) -> None: ...
    def place(
        self, points: Array, sketch: Array, noise: Array, typical: Array | None
    ) -> None: ...
    def count(self, first: int, stop: int, counts: Array, residues: Array) -> None: ...
    def count_each(self, embeddings: Array, noise: Array, counts: Array) -> None: ...
