"""Intervals of labels that hold the true one at a stated rate."""

from .._storage.packing import stored_under
from ._classifier import ConformalOrdinalClassifier

__all__ = ["ConformalOrdinalClassifier"]

stored_under(__name__, ConformalOrdinalClassifier)
