"""Choose among the instruction sets that the vector code was compiled for."""

import os

from ._finder import vector_paths

PATH_VARIABLE = "ORDINAL_DML_SIMD"


def chosen_path() -> int:
    """Return the index of the vector path to use: the fastest, unless one is forced."""
    paths = vector_paths()
    name = os.environ.get(PATH_VARIABLE) or paths[0]
    if name not in paths:
        raise ValueError(f"{PATH_VARIABLE}={name!r}, but this machine offers {paths}.")
    return paths.index(name)
