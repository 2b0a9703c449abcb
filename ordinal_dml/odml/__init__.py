"""Ordinal distance metric learning from triplets, linear and kernel."""

from .._storage.packing import stored_under
from ._estimators import KODML, LODML

__all__ = ["KODML", "LODML"]

stored_under(__name__, KODML, LODML)
