"""Nearest-neighbour classification for ordered labels, and the vote behind it."""

from .._storage.packing import stored_under
from ._classifier import OrdinalKNN

__all__ = ["OrdinalKNN"]

stored_under(__name__, OrdinalKNN)
