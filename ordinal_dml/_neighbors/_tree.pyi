class BoxTree:
    n_points: int
    n_dims: int
    def __init__(self, n_points: int, n_dims: int) -> None: ...
