"""Time the objective of a pydml tree's own CMOML, at its defaults, on one thread."""

import inspect
import time
import timeit
from functools import partial

import numpy as np
from dml import CMOML

rng = np.random.default_rng(0)
X = rng.random((500, 8))
y = (5 * X[:, 0]).astype(int)
objective = partial(CMOML._compute_L_objective, np.eye(8), y=y, k=3, neigh_size=50)
calls = [objective]
if "counting_function" in inspect.signature(objective).parameters:
    # Unpatched, a fit takes whichever of these is fastest.
    names = [name for name in dir(CMOML) if name.startswith("numOfIncSubseq")]
    calls = [partial(objective, counting_function=getattr(CMOML, n)) for n in names]

seconds = min(
    min(timeit.repeat(partial(call, X=X, n_jobs=1), timer=time.process_time, number=1))
    for call in calls
)
plain, tied = (-calls[0](X=rows, n_jobs=1) for rows in (X, X.round()))
print(
    f"  {1000 * seconds:.1f} ms; {plain:,.0f} chains, and {tied:,.0f} on 0/1 features"
)
