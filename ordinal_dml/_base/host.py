"""Load the real pydml if it is there, and supply the base classes either way."""

import importlib
import importlib.util
import sys
import warnings
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

_HOW_TO_INSTALL = """\
    python -m pip install -U setuptools wheel cython numpy six
    python -m pip install --no-build-isolation pydml==0.1.0"""


def _import_host() -> ModuleType:
    if "dml" not in sys.modules:
        # A failed `import dml` leaves submodules behind that a retry would not rebind.
        leftovers = [name for name in sys.modules if name.startswith("dml.")]
    else:
        leftovers = []
    # pydml 0.1.0 reads np.float while it is imported; lend the alias for that long.
    lent = "float" not in vars(np)
    if lent:
        vars(np)["float"] = float
    try:
        host = importlib.import_module("dml")
    finally:
        if lent:
            del vars(np)["float"]
    for name in leftovers:
        vars(host).setdefault(name.removeprefix("dml."), sys.modules[name])
    return host


def _load() -> tuple[ModuleType | None, Any, Any, Exception | None]:
    if sys.modules.get("dml") is None and importlib.util.find_spec("dml") is None:
        return None, None, None, None
    try:
        host = _import_host()
        bases = importlib.import_module("dml.dml_algorithm")
        return host, bases.DML_Algorithm, bases.KernelDML_Algorithm, None
    except Exception as error:
        warnings.warn(
            f"pydml is installed but failed to load ({error!r}). The learners work "
            f"without it; to reinstall it, run:\n{_HOW_TO_INSTALL}",
            stacklevel=2,
        )
        return None, None, None, error


class _StandaloneAlgorithm(BaseEstimator, TransformerMixin):
    """Takes the place of pydml's base, with its order of parents."""


class _StandaloneKernelAlgorithm(_StandaloneAlgorithm):
    """Takes the place of pydml's kernel base."""


_host, _linear_base, _kernel_base, _failure = _load()
DML_Algorithm: Any = _linear_base or _StandaloneAlgorithm
KernelDML_Algorithm: Any = _kernel_base or _StandaloneKernelAlgorithm


def require_host() -> ModuleType:
    """Return the ``dml`` module, or raise an ImportError that says how to get it."""
    if _host is None:
        raise ImportError(
            f"This needs pydml. To install it, run:\n{_HOW_TO_INSTALL}"
        ) from _failure
    return _host
