"""Distance metric learning for ordered labels, for pydml and scikit-learn."""

from . import datasets, metrics
from ._chains.progress import SearchRecord
from ._labels import LabelOrderWarning, to_ranks
from .chains import count_chains
from .cmoml import CMOML, KCMOML
from .mcvsvor import KMCVSVOR, MCVSVOR
from .neighbors import OrdinalKNN
