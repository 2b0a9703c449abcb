"""Fit a very wide table under a memory cap, in a process without the peers."""

import json
import resource
import sys
import time

CAP, SHAPE = 4 * 10**9, (500, 30_000)


def fit(name: str) -> dict[str, float | str]:
    """Return the time and the peak, and the remedy that a refusal names."""
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    import ordinal_dml as od  # only now, so that the libraries count too

    X, y = od.datasets.make_ordinal(*SHAPE, random_state=0)
    model, start, remedy = getattr(od, name)(), time.perf_counter(), ""
    try:
        model.set_params(**{"n_jobs": 2} if hasattr(model, "n_jobs") else {}).fit(X, y)
    except MemoryError as error:
        remedy = str(error).partition("can be used. ")[2] or repr(error)
    return {
        "seconds": round(time.perf_counter() - start, 1),
        "peak_mb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-6),
        "remedy": remedy,
    }


if __name__ == "__main__":
    print(json.dumps(fit(sys.argv[1])))
