"""From a raw table to the numbers that a metric learner needs."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ._base.stored import StoredEstimator, fitting
from ._base.tabular import read_table
from ._tables.coding import Coding
from ._tables.table import Table
from ._utils.linalg import probe_rows
from ._utils.typing import Array, Data
from ._utils.warn import warn_caller


class TableEncoder(StoredEstimator, TransformerMixin, BaseEstimator):
    """Encode a table with text, gaps and mixed units for a metric learner.

    It takes pandas, polars and Arrow tables and arrays, and does not use the labels.

    - Numbers, booleans, dates, durations and ordered categories become the mean of
      their place in the training range and their quantile. Outliers and values beyond
      the range act as its ends.
    - Text and unordered categories get one output for each of their twelve commonest
      levels, and one for the rare and unseen ones.
    - A gap stands at its column's median. Columns with gaps in ``fit`` also get an
      output that marks them.
    - Numbers and unambiguous dates saved as text are read, and levels that differ only
      in spaces, case or a final full stop are joined. Each such column gets a warning.

    Every output is then centred, and divided by the square root of its standard
    deviation, so that rare levels weigh more than their variance but do not dominate.

    Attributes
    ----------
    source_columns_ : ndarray of shape (n_features_out,)
        The position of the column that each output comes from.
    ignored_columns_ : list
        The names, or else positions, of the columns that are empty, constant, or text
        that differs on nearly every row.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they are all text.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"age": [31, 58, None, 44], "ward": ["a", "b", "b", "a"]})
    >>> TableEncoder().fit(table).get_feature_names_out().tolist()
    ['age', 'age=(missing)', 'ward=b']
    """

    @fitting
    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn each column's scale or levels.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            The training rows.
        y : ignored
            Accepted for pipelines.

        Returns
        -------
        self
            The fitted encoder.
        """
        table = read_table(self, X, reset=True)
        self._coding, remarks = Coding.fit(table)
        for remark in remarks:
            warn_caller(remark, UserWarning)
        pairs = zip(table.columns, self._coding.codes, strict=True)
        self.ignored_columns_ = [cells.name for cells, code in pairs if code is None]
        self.source_columns_ = self._coding.sources()
        if not len(self.source_columns_):
            raise ValueError(
                f"X has no usable column in its {len(table)} samples (n_samples="
                f"{len(table)}): each is empty, constant, or text that differs on "
                "nearly every row. Free text needs an encoder such as TfidfVectorizer."
            )
        outputs = self._coding.outputs(table.take(probe_rows(len(table), 100_000)))
        spreads = outputs.std(axis=0)
        self.mean_ = outputs.mean(axis=0)
        self.scale_ = np.sqrt(np.where(spreads > 0, spreads, 1.0))
        return self

    def transform(self, X: Data) -> Array:
        """Encode rows.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            Rows with the columns of the fit.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            Finite numbers.
        """
        check_is_fitted(self)
        return self._encode(read_table(self, X, reset=False))

    def _encode(self, table: Table) -> Array:
        for remark in self._coding.remarks_on(table):
            warn_caller(remark, UserWarning)
        outputs = self._coding.outputs(table)
        outputs -= self.mean_
        outputs /= self.scale_
        return outputs

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """Name the outputs: "age", "age=(missing)", "ward=east", "ward=(rare)".

        Parameters
        ----------
        input_features : array-like of str, default=None
            The columns' names; by default those of the fit, or x0, x1, ...

        Returns
        -------
        ndarray of shape (n_features_out,)
            The names.
        """
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        pairs = zip(names, self._coding.codes, strict=True)
        return np.array(
            [
                f"{name}{suffix}"
                for name, code in pairs
                if code
                for suffix in code.suffixes()
            ],
            dtype=object,
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
