"""Minimum class variance support vector ordinal regression, linear and kernel."""

from .._storage.packing import stored_under
from ._estimators import KMCVSVOR, MCVSVOR

__all__ = ["KMCVSVOR", "MCVSVOR"]

stored_under(__name__, KMCVSVOR, MCVSVOR)
