"""The fitted parts of a case classifier, which its reasons are functions of."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils.typing import Array
from ..encoding._sharing import shared_cells
from ..encoding._table import Table
from ..neighbors._cases import CaseBase
from ..neighbors._votes import Queries
from ._input import Input, Rows
from ._mixture import Mixture
from ._score_models import ScoreModel


@dataclass(frozen=True)
class CaseModel:
    """The raw training rows, and the four parts that a prediction passes through."""

    table: Table
    input: Input
    base: CaseBase
    score_model: ScoreModel
    mixture: Mixture

    def rows(self, table: Table) -> Rows:
        """Encode a table as new rows."""
        return Rows(table, self.input.read(table)[0])

    def scores(self, X: Array) -> Array:
        """Return the full fit's scores of encoded rows."""
        queries, scores = Queries(X), np.empty(len(X))
        for rows in queries.blocks(self.base.k):
            scores[rows] = self.score_model.scores(queries[rows], self.base)
        return scores

    def by_column(self, values: Array) -> Array:
        """Add up what belongs to each number, by the column that it comes from."""
        sums = np.zeros((len(values), len(self.used)))
        assert self.input.sources is not None
        columns, firsts = np.unique(self.input.sources, return_index=True)
        sums[:, columns] = np.add.reduceat(values, firsts, axis=1)
        return sums

    @cached_property
    def used(self) -> Array:
        """Marks the columns that the model may read."""
        columns, sources = np.arange(len(self.table.columns)), self.input.sources
        return np.isin(columns, columns if sources is None else sources)

    @cached_property
    def shared_table(self) -> Table:
        """The training rows as a page that is passed on may show them."""
        cases = self.base.cases
        groups = np.arange(len(self.table)) if cases.groups is None else cases.groups
        groups = np.where(
            cases.weights_of(np.arange(len(groups))) > 0,
            groups,
            groups[cases.weighted_rows[0]],
        )
        pairs = zip(self.table.columns, self.input.encoders.by_column, strict=True)
        return Table(
            [shared_cells(*pair, groups) for pair in pairs], self.table.container
        )
