from ..._utils.typing import Array

def softmax_error(
    Z: Array, neighbors: Array, levels: Array, weights: Array, first: int, stop: int
) -> tuple[float, Array]: ...
