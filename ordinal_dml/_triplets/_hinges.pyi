from .._utils.typing import Array

def add_up_hinges(
    X: Array,
    Z: Array,
    neighbors: Array,
    ranks: Array,
    row_weights: Array,
    first: int,
    stop: int,
    pulls: Array,
) -> tuple[float, float, int]: ...
