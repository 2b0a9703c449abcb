"""The same answer in any batch, row order or form, on both sides of size thresholds."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array, dok_array
from scipy.spatial.distance import pdist
from sklearn.base import is_classifier
from support import ESTIMATORS, KERNEL_LEARNERS, LEARNERS, each, output, quick

import ordinal_dml as od

pytestmark = pytest.mark.filterwarnings("ignore:.*copies of others")
# Below 4 and below 10 rows for each of the 6 columns, and above both.
FEW_ROWS = [22, 50, 70]
# The numbers of rows at which a fit changes its method, or begins to sample.
LIMITS = [
    (od.MCVSVOR, 120),
    (od.MCVSVOR, 1000),
    (od.MCVSVOR, 20_000),
    (od.KMCVSVOR, 1500),
    (od.KODML, 300),
    (od.KODML, 5000),
    (od.CMOML, 2000),
    (od.KCMOML, 2500),
    (od.OrdinalKNN, 3000),
    (od.OrdinalCaseClassifier, 2000),
]
MANY_ROWS = [(cls, limit + side) for cls, limit in LIMITS for side in (-5, 5)]
CASES = [(cls, n) for cls in ESTIMATORS for n in FEW_ROWS] + MANY_ROWS


def drawn(n_rows):
    X, y = od.datasets.make_ordinal(n_rows + 12, 6, 3, random_state=n_rows)
    return X[12:], y[12:], X[:12]


def answers(model, X):
    """Return what a rotation of the learned space leaves alone."""
    return model.predict_proba(X) if is_classifier(model) else pdist(model.transform(X))


@pytest.mark.filterwarnings("ignore:Column")
@pytest.mark.parametrize(("cls", "n_rows"), CASES)
def test_batches_row_order_and_repeats(cls, n_rows):
    X, y, new = drawn(n_rows)
    model, rng = quick(cls).fit(X, y), np.random.default_rng(0)
    batch = np.r_[new[:3], X[:3], X[3:6].astype(np.float32)]
    alone = [output(model, row[np.newaxis])[0] for row in batch]
    assert_allclose(alone, output(model, batch), atol=1e-7)

    is_drawn = cls in (od.OrdinalCaseClassifier, od.OrdinalMetricEnsemble)
    is_drawn |= cls in (od.CMOML, od.KCMOML) and n_rows > 2000  # their anchors are
    if not is_drawn:
        order = rng.permutation(n_rows)
        shuffled = quick(cls).fit(X[order], y[order])
        assert_allclose(answers(shuffled, new), answers(model, new), atol=5e-3)

    if cls in (od.MCVSVOR, od.KMCVSVOR):
        counts = rng.integers(1, 4, n_rows)
        weighted = quick(cls).fit(X, y, counts)
        repeated = quick(cls).fit(X.repeat(counts, axis=0), y.repeat(counts))
        assert_allclose(answers(repeated, new), answers(weighted, new), atol=5e-3)


@pytest.mark.filterwarnings("ignore:Column")
@pytest.mark.parametrize("n_columns", [200, 201, 3000, 3001])
@each([od.MCVSVOR, od.KMCVSVOR])
def test_wide_tables_in_any_batch_and_order(cls, n_columns):
    X, y = od.datasets.make_ordinal(36, n_columns, 3, random_state=0)
    X[:, :3] += 3 * y[:, np.newaxis]
    model, backwards = (quick(cls).fit(X[:30][::s], y[:30][::s]) for s in (1, -1))
    alone = np.vstack([model.predict_proba(row[np.newaxis]) for row in X[27:]])
    assert_allclose(backwards.predict_proba(X[27:]), alone, atol=5e-3)


@each([od.OrdinalKNN, od.OrdinalMetricEnsemble, od.OrdinalCaseClassifier])
def test_a_frequency_table_gives_the_model_of_its_rows(cls):
    cells = np.indices((3, 3, 3)).reshape(3, -1).T
    X, y = cells[:, :2], cells[:, 2]
    counts = 1 + 8 * (X.sum(axis=1) % 3 == y)
    counted = quick(cls).fit(X, y, sample_weight=counts)
    listed = quick(cls).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(counted.predict_proba(X), listed.predict_proba(X), atol=1e-9)
    assert len(counted.predict()) == len(X)


@each(KERNEL_LEARNERS)
def test_no_step_from_a_training_row_is_a_jump(cls):
    X, y, _ = drawn(80)
    model = quick(cls).fit(X, y)
    shifts = model.transform() - model._map.apply(X, model.L_)
    row = np.linalg.norm(shifts, axis=1).argmax()
    steps = np.r_[0, np.geomspace(1e-9, 0.2, 2000)][:, np.newaxis]
    path = model.transform(X[row] + steps * (X[row - 1] - X[row]))
    jumps = np.linalg.norm(np.diff(path, axis=0), axis=1)
    assert jumps.max() < 0.1 * np.linalg.norm(shifts[row])


def sparse_frame(X):
    return pd.DataFrame(X).astype(pd.SparseDtype(float, 0))


@pytest.mark.parametrize("as_sparse", [csr_array, dok_array, sparse_frame])
@each([*LEARNERS, od.OrdinalKNN])
def test_sparse_input_is_its_dense_form(cls, as_sparse):
    X, y, new = drawn(70)
    X, new = X * (X > 0), new * (new > 0)
    sparse, dense = quick(cls).fit(as_sparse(X), y), quick(cls).fit(X, y)
    assert_allclose(output(sparse, as_sparse(new)), output(dense, new))
    assert od.count_chains(as_sparse(X), y) == od.count_chains(X, y)
    if cls is od.OrdinalKNN:
        found, expected = sparse.explain(as_sparse(new)), dense.explain(new)
        assert found[0].distribution == expected[0].distribution
    else:
        rows = as_sparse(new[:1]), as_sparse(new[1:2])
        assert sparse.get_metric()(*rows) == pytest.approx(dense.get_metric()(*new[:2]))


def test_sparse_input_that_cannot_be_made_dense_is_refused():
    with pytest.raises(MemoryError, match="TruncatedSVD"):
        od.OrdinalKNN().fit(csr_array((10**6, 10**6)), np.arange(10**6) % 3)
