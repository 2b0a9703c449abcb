"""Type aliases shared by the package."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = int | np.random.RandomState | None
# Anything array-like, including pandas objects, which numpy's own alias handles poorly.
Data: TypeAlias = Any
