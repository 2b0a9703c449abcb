"""Chain maximizing ordinal metric learning, linear and kernel."""

from .._storage.packing import stored_under
from ._estimators import CMOML, KCMOML

__all__ = ["CMOML", "KCMOML"]

stored_under(__name__, CMOML, KCMOML)
