"""From a raw table to the numbers that a metric learner needs."""

from .._storage.packing import stored_under
from ._encoder import TableEncoder

__all__ = ["TableEncoder"]

stored_under(__name__, TableEncoder)
