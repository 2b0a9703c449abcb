from ..._utils.typing import Array

class InteriorPoint:
    multipliers: Array
    complementarity: float
    infeasibility: float
    def __init__(
        self, A: Array, costs: Array, pull: Array, x: Array, n_dims: int, band: float
    ) -> None: ...
    def step(self) -> bool: ...
