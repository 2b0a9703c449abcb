"""Tell a prediction in the raw table's terms: its cases, pushes and contrasts."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.utils.validation import check_is_fitted

from .._guide.pushes import MixedScore, Walks, representative_rows
from .._neighbors.votes import Queries
from .._tables.table import Table
from .._utils.blas import single_threaded_blas
from .._utils.blocks import row_blocks
from .._utils.typing import Array, Data
from ..explain import Contrast, Neighbors, SampleExplanation
from ._novelty import NoveltyEstimator

# More walks steady the pushes. Each costs a score per column, so wide tables get fewer.
_WALK_RANGE = (8, 48)
_STEPS_PER_SAMPLE = 1400
# An importance is a mean over many rows, each of which needs fewer walks.
_IMPORTANCE_ROWS = 96
_IMPORTANCE_WALK_SHARE = 0.25
_CONTRASTED_COLUMNS = 3
_MIXED_VALUES = 2**22


class ReasoningClassifier(NoveltyEstimator):
    """Base of a classifier whose score can be split over the columns of a table."""

    def _latent(self, queries: Queries) -> Array:
        raise NotImplementedError

    @cached_property
    def feature_importances_(self) -> Array:
        """Each column's mean push, up or down, as a share of all columns'.

        It is estimated from about a hundred training rows, when first asked for.
        """
        check_is_fitted(self)
        walks = self._draw_walks(_IMPORTANCE_WALK_SHARE)
        rows = self._representatives(_IMPORTANCE_ROWS, np.random.default_rng(1))
        sizes = np.zeros(self.n_features_in_)
        for row, score in zip(rows, self._latent(Queries(self.X_[rows])), strict=True):
            mixed = self._mixed_score(self._table.take([row]), self.X_[row])
            sizes += np.abs(walks.steps(mixed, score).mean(axis=0))
        return sizes / sizes.sum() if sizes.any() else sizes + 1 / len(sizes)

    @cached_property
    def _walks(self) -> Walks:
        return self._draw_walks(1.0)

    def _draw_walks(self, share: float) -> Walks:
        rng, sources = np.random.default_rng(0), self._sources()
        used = np.ones(self.n_features_in_, dtype=bool)
        if sources is not None:
            used = np.isin(np.arange(len(used)), sources)
        count = share * np.clip(_STEPS_PER_SAMPLE / used.sum(), *_WALK_RANGE)
        starts = self._representatives(2 * round(count / 2), rng)
        return Walks.draw(starts, self._latent(Queries(self.X_[starts])), used, rng)

    def _representatives(self, count: int, rng: np.random.Generator) -> Array:
        rows, weights = self._probe()
        X, scores = self.X_[rows] * self._column_units(rows), self._probe_scores
        return rows[representative_rows(X, scores, weights, count, rng)]

    @cached_property
    def _probe_scores(self) -> Array:
        rows = self._probe()[0]
        return self._latent(Queries(self.X_[rows], rows))

    def _mixed_score(self, sample: Table, encoded: Array) -> MixedScore:
        """Return the score of training rows that take over some of a sample's cells."""
        sources = self._sources()

        def mix(rows: Array, taken: Array) -> Array:
            if sources is None:
                return self._encode(self._table.mixed(rows, sample, taken))
            return np.where(taken[:, sources], encoded, self.X_[rows])

        def score(rows: Array, taken: Array) -> Array:
            blocks = row_blocks(len(rows), _MIXED_VALUES / len(encoded))
            return np.concatenate(
                [self._latent(Queries(mix(rows[b], taken[b]))) for b in blocks]
            )

        return score

    def _explain(
        self, X: Data, queries: Queries, euclidean: bool
    ) -> list[SampleExplanation]:
        table = self._table if X is None else self._read_table(X)
        with single_threaded_blas():
            novelties, unusual = self._novelty(table, queries)
            return [
                replace(
                    self._retold(sample, table.take([i]), queries[i : i + 1]),
                    novelty=float(novelties[i]),
                    unusual=np.array(sample.feature_names)[unusual[i]].tolist(),
                )
                for i, sample in enumerate(super()._explain(X, queries, euclidean))
            ]

    def _retold(
        self, sample: SampleExplanation, cells: Table, query: Queries
    ) -> SampleExplanation:
        """Turn one sample's encoded numbers back into cells, and add the reasons."""
        score, mixed = self._latent(query)[0], self._mixed_score(cells, query.X[0])
        steps, classes = self._walks.steps(mixed, score), list(sample.distribution)
        sides = np.sign(self.codes_ - classes.index(sample.prediction))
        contrasts = {
            name: self._contrast(*found, cells, mixed, sample.feature_names)
            for name, found in self._nearest_on_each_side(query, sides).items()
        }
        pushes = steps.mean(axis=0).tolist()
        return replace(
            sample,
            values=cells.as_objects()[0],
            neighbors=self._in_cells(sample.neighbors, cells),
            euclidean=sample.euclidean and self._in_cells(sample.euclidean, cells),
            relevance=np.abs(steps).mean(axis=0),
            contributions=dict(zip(sample.feature_names, pushes, strict=True)),
            score=float(score),
            baseline=self._walks.baseline,
            class_scores=dict(zip(classes, self.class_scores_.tolist(), strict=True)),
            contrasts=contrasts,
        )

    def _in_cells(self, neighbors: Neighbors, sample: Table) -> Neighbors:
        cases, sources = self._table.take(neighbors.indices), self._sources()
        shares = None
        if neighbors.shares is not None and sources is not None:
            is_source = sources[:, np.newaxis] == np.arange(self.n_features_in_)
            shares = neighbors.shares @ is_source
        return replace(
            neighbors,
            values=cases.as_objects(),
            shares=shares,
            differences=self._coding.differences(cases, sample),
        )

    def _nearest_on_each_side(
        self, query: Queries, sides: Array
    ) -> dict[str, tuple[int, float]]:
        """Return the row and the distance of the nearest higher case, and lower one."""
        distances = cdist(self._embed(query.X), self.embedding_)[0]
        if query.own_rows is not None:
            sides[query.own_rows] = 0
        if self._row_weights is not None:
            sides[self._row_weights == 0] = 0
        found = {}
        for name, side in (("higher", 1), ("lower", -1)):
            if len(rows := np.flatnonzero(sides == side)):
                row = rows[distances[rows].argmin()]
                found[name] = int(row), float(distances[row])
        return found

    def _contrast(
        self,
        row: int,
        distance: float,
        sample: Table,
        mixed: MixedScore,
        names: list[str],
    ) -> Contrast:
        case = self._table.take([row])
        ours, theirs = sample.as_objects()[0], case.as_objects()[0]
        gaps = self._coding.differences(case, sample)[0]
        differing = np.flatnonzero(gaps * (self._walks.turns[0] >= 0))
        # A wide gap says little unless the model cares. So columns are ranked by how
        # far the sample's score would move with the case's cell; the last trial keeps
        # all.
        taken = np.append(differing, -1)[:, np.newaxis] != np.arange(len(gaps))
        scores = mixed(np.full(len(taken), row), taken)
        order = np.lexsort((-gaps[differing], -np.abs(scores[:-1] - scores[-1])))
        return Contrast(
            index=row,
            row_label=row if self.row_labels_ is None else self.row_labels_[row],
            label=self.y_[row : row + 1].tolist()[0],
            distance=distance,
            values=theirs,
            differences={
                names[column]: (ours[column], theirs[column])
                for column in differing[order[:_CONTRASTED_COLUMNS]]
            },
        )
