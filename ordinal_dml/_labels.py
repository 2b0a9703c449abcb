"""The path under which pickles of the first release name these two."""

from ._data.labels import LabelOrderWarning, to_ranks

__all__ = ["LabelOrderWarning", "to_ranks"]
