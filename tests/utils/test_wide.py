"""Very wide tables and many classes take other routes, which must still learn."""

import numpy as np
import pytest
from support import LEARNERS, each, quick

import ordinal_dml as od


@each([*LEARNERS, od.OrdinalCaseClassifier])
def test_a_table_of_far_more_columns_than_rows_is_learned(cls):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 4000)), np.arange(200) % 3
    X[:, :200] += y[:, np.newaxis]
    model = quick(cls) if hasattr(cls, "predict") else od.OrdinalKNN(5, quick(cls))
    assert model.fit(X[:90], y[:90]).score(X[90:], y[90:]) > 0.8


def test_kmcvsvor_keeps_a_threshold_for_each_of_many_classes():
    X, y = od.datasets.make_ordinal(1600, 3, 80, noise=0.05, random_state=0)
    model = od.KMCVSVOR().fit(X[:800], y[:800])
    assert len(np.unique(model.thresholds_)) == pytest.approx(79, abs=4)
    assert np.abs(model.predict(X[800:]) - y[800:]).mean() < 2
