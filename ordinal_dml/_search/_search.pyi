from .._utils.typing import Array

class PointSearch:
    def __init__(
        self,
        points: Array,
        sketch: Array,
        typical: Array,
        starts: Array,
        seats: Array,
        path: int,
    ) -> None: ...
    def prepare(self, sketch: Array) -> tuple[Array, Array]: ...
    def search(
        self,
        queries: Array,
        rounded: Array,
        order: Array,
        own: Array,
        distances: Array,
        seats: Array,
    ) -> None: ...
