"""Ask a fitted learner for distances, and for the columns that matter to them."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import check_array, get_tags
from sklearn.utils.validation import check_is_fitted

from .._input.features import check_features
from .._utils.blas import single_threaded_blas
from .._utils.typing import Array, Data
from .importance import shuffled_movements


class DistanceMixin:
    """The methods of metric-learn, for a learner that has ``_embed`` and ``_map``."""

    X_: Array
    L_: Array
    n_features_in_: int
    _row_weights: Array | None
    _map: Any
    _embed: Any
    _warn_of_other_ranges: Any
    # What ``_embed`` reads.
    _embedding_state: tuple[str, ...] = ("L_", "_left_out", "n_features_in_")

    def pair_distance(self, pairs: Data) -> Array:
        """Compute the learned distance between the two samples of each pair.

        Parameters
        ----------
        pairs : array-like of shape (n_pairs, 2, n_features)
            The pairs. Their columns are in the order of the fit.

        Returns
        -------
        ndarray of shape (n_pairs,)
            The Euclidean distance between the two samples after ``transform``.
        """
        check_is_fitted(self)
        pairs = check_array(pairs, allow_nd=True, ensure_2d=False, input_name="pairs")
        if pairs.shape[1:] != (2, self.n_features_in_):
            raise ValueError(
                f"pairs must have the shape (n_pairs, 2, {self.n_features_in_}); got "
                f"{pairs.shape}."
            )
        X = check_features(pairs.reshape(-1, self.n_features_in_))
        self._warn_of_other_ranges(X)
        first, second = (self._embed(X[side::2].copy()) for side in (0, 1))
        return np.linalg.norm(first - second, axis=1)

    def get_metric(self) -> Callable[..., float]:
        """Return the learned distance as a function of two samples.

        It suits the ``metric`` argument of other libraries. For many distances it is
        much faster to call ``transform``, and to use the Euclidean distance.

        Returns
        -------
        callable
            ``metric(u, v, squared=False)``, for two rows of ``n_features`` numbers. It
            can be pickled, and a later fit does not change it.
        """
        check_is_fitted(self)
        twin = type(self)()
        for name in self._embedding_state:
            setattr(twin, name, copy.deepcopy(getattr(self, name)))
        return twin._distance

    # A pickled metric holds this method's name.
    def _distance(self, u: Data, v: Data, squared: bool = False) -> float:
        rows = [np.asarray(row, dtype=np.float64).reshape(1, -1) for row in (u, v)]
        if any(row.size != self.n_features_in_ for row in rows):
            raise ValueError(
                f"u and v must each be one row of {self.n_features_in_} numbers; got "
                f"shapes {np.shape(u)} and {np.shape(v)}."
            )
        first, second = (self._embed(check_features(row))[0] for row in rows)
        square = float((first - second) @ (first - second))
        return square if squared else square**0.5

    @cached_property
    def feature_importances_(self) -> Array:
        """Each column's share of the movement in the learned space when it is shuffled.

        The shares are not negative, and sum to 1.
        """
        check_is_fitted(self)
        if get_tags(self).input_tags.pairwise:
            raise AttributeError("A precomputed kernel has no columns to shuffle.")
        weights = self._row_weights
        weights = np.ones(len(self.X_)) if weights is None else weights
        with single_threaded_blas():
            movements = shuffled_movements(self._map, self.L_, self.X_, weights)
        if not movements.any():
            return np.full(len(movements), 1 / len(movements))
        return movements / movements.sum()
