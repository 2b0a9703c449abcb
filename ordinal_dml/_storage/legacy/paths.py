"""The private paths under which released pickles name public objects."""

import sys
from types import ModuleType
from typing import Any

from ..._input.labels import LabelOrderWarning, to_ranks
from ...cmoml._progress import SearchRecord

_OLD_MODULES: dict[str, list[Any]] = {
    "_labels": [LabelOrderWarning, to_ranks],
    "_data": [],
    "_data.labels": [LabelOrderWarning, to_ranks],
    "_chains": [],
    "_chains.progress": [SearchRecord],
}
for _name, _items in _OLD_MODULES.items():
    _module = sys.modules[f"ordinal_dml.{_name}"] = ModuleType(f"ordinal_dml.{_name}")
    vars(_module).update({item.__name__: item for item in _items})
