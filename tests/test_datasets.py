import numpy as np
import pytest

from ordinal_dml.datasets import equal_frequency_labels, load_balance, make_ordinal


def test_balance_follows_the_moments():
    bunch = load_balance()
    assert len(np.unique(bunch.data, axis=0)) == 625
    assert set(bunch.data.ravel()) == {1, 2, 3, 4, 5}
    for (a, b, c, d), name in zip(
        bunch.data, bunch.target_names[bunch.target], strict=True
    ):
        assert name == (
            "left" if a * b > c * d else "right" if a * b < c * d else "balanced"
        )


def test_balance_as_a_frame():
    X, y = load_balance(return_X_y=True, as_frame=True)
    assert list(X.columns) == load_balance().feature_names
    np.testing.assert_array_equal(load_balance(as_frame=True).frame, np.c_[X, y])


def test_equal_frequency_labels_keep_equal_values_together():
    values = np.random.default_rng(0).lognormal(size=100)
    labels = equal_frequency_labels(values, 4)
    assert labels[np.argsort(values)].tolist() == np.repeat(range(4), 25).tolist()
    assert equal_frequency_labels([0] * 8 + [1, 2], 5).tolist() == [0] * 8 + [1, 1]


def test_make_ordinal_hides_the_labels_in_the_leading_columns():
    X, y = make_ordinal(2000, 6, 4, n_informative=2, random_state=0)
    assert np.bincount(y).tolist() == [500] * 4
    correlations = np.abs(np.corrcoef(y, X.T)[0, 1:])
    assert correlations[:2].min() > 0.3 > 0.1 > correlations[2:].max()
    np.testing.assert_array_equal(X, make_ordinal(2000, 6, random_state=0)[0])
    with pytest.raises(ValueError, match="n_informative=9"):
        make_ordinal(n_informative=9)
