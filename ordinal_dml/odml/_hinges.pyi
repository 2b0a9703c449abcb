from .._utils.typing import Array

def add_up_hinges(
    X: Array,
    Z: Array,
    neighbors: Array,
    ranks: Array,
    row_weights: Array,
    first: int,
    stop: int,
    pair_weights: Array,
    pulls: Array,
    moved: Array,
) -> tuple[float, float, int]: ...
