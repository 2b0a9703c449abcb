from ..._utils.typing import Array

def optimize_terms(
    gram: Array,
    edges: Array,
    lower: Array,
    upper: Array,
    gradients: Array,
    multipliers: Array,
    order: Array,
    explicit: bool,
    tol: float,
    max_steps: int,
) -> int: ...
def add_stored_rows(store: Array, slots: Array, weights: Array, out: Array) -> None: ...
def stored_square(store: Array, rows: Array, out: Array) -> None: ...
