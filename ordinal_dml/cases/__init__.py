"""Predict from a raw table by similar cases, and explain each prediction by them."""

from .._storage.packing import stored_under
from ._classifier import OrdinalCaseClassifier

__all__ = ["OrdinalCaseClassifier"]

stored_under(__name__, OrdinalCaseClassifier)
