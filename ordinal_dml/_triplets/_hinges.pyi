from .._utils.typing import Array

def add_up_hinges(
    X: Array,
    Z: Array,
    neighbors: Array,
    ranks: Array,
    first: int,
    stop: int,
    pulls: Array,
) -> tuple[float, int]: ...
