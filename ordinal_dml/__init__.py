"""Distance metric learning for ordered labels, for pydml and scikit-learn."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from . import datasets, explain, metrics
from ._input.labels import LabelOrderWarning, to_ranks
from ._pydml.registry import add_to_host
from ._report.building import report
from ._report.record import Report
from ._storage import legacy as _legacy  # noqa: F401 (stored models name its parts)
from ._storage.packing import stored_under as _stored_under
from .cases import OrdinalCaseClassifier
from .chains import chain_gradient, count_chains
from .cmoml import CMOML, KCMOML
from .cmoml._progress import SearchRecord
from .conformal import ConformalOrdinalClassifier
from .encoding import TableEncoder
from .ensemble import OrdinalMetricEnsemble
from .mcvsvor import KMCVSVOR, MCVSVOR
from .neighbors import OrdinalKNN
from .odml import KODML, LODML

if TYPE_CHECKING:
    from . import plotting

__version__ = "0.6.0"
__all__ = [
    "CMOML",
    "KCMOML",
    "KMCVSVOR",
    "KODML",
    "LODML",
    "MCVSVOR",
    "ConformalOrdinalClassifier",
    "LabelOrderWarning",
    "OrdinalCaseClassifier",
    "OrdinalKNN",
    "OrdinalMetricEnsemble",
    "Report",
    "SearchRecord",
    "TableEncoder",
    "chain_gradient",
    "count_chains",
    "datasets",
    "explain",
    "metrics",
    "plotting",
    "register",
    "report",
    "to_ranks",
]

_stored_under(__name__, LabelOrderWarning, Report, SearchRecord, report, to_ranks)


def __getattr__(name: str) -> ModuleType:
    # matplotlib is slow to load, and a prediction never needs it.
    if name == "plotting":
        return importlib.import_module(".plotting", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def register(*, replace: bool = False) -> ModuleType:
    """Add the estimators to pydml, and repair what today's libraries broke in it.

    It is safe to call more than once.

    Parameters
    ----------
    replace : bool, default=False
        Whether our estimators take the place of pydml's own of the same name, which its
        development version has. If not, those stay, and a warning names them.

    Returns
    -------
    module
        ``dml``. Use it in place of ``import dml``, which fails on its own.

    Raises
    ------
    ImportError
        If pydml is missing. The message gives the commands that install it.

    Examples
    --------
    >>> dml = register()
    >>> dml.CMOML is CMOML
    True
    """
    learners = [CMOML, KCMOML, MCVSVOR, KMCVSVOR, LODML, KODML]
    return add_to_host(
        [*learners, OrdinalKNN, OrdinalMetricEnsemble, OrdinalCaseClassifier], replace
    )
