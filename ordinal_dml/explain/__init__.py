"""Explanations as plain data: the training cases behind each prediction."""

from .._storage.packing import stored_under
from ._explanation import Counterfactual, Explanation, SampleExplanation
from ._records import Comparable, Contrast, Neighbors

__all__ = [
    "Comparable",
    "Contrast",
    "Counterfactual",
    "Explanation",
    "Neighbors",
    "SampleExplanation",
]

stored_under(__name__, *(globals()[name] for name in __all__))
