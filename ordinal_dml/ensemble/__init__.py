"""Soft ordinal votes under several learned metrics."""

from .._storage.packing import stored_under
from ._classifier import OrdinalMetricEnsemble

__all__ = ["OrdinalMetricEnsemble"]

stored_under(__name__, OrdinalMetricEnsemble)
