"""The path under which pickles of the first release name two public objects.

Later ones, up to format 3, name ``_data.labels`` for them, and ``_chains.progress`` for
``SearchRecord``. If one of those modules moves, its old path belongs here too.
"""

import sys
from types import ModuleType

from ..._data.labels import LabelOrderWarning, to_ranks

_first_labels = ModuleType("ordinal_dml._labels")
vars(_first_labels).update(LabelOrderWarning=LabelOrderWarning, to_ranks=to_ranks)
sys.modules[_first_labels.__name__] = _first_labels
