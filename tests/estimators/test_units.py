"""At their defaults the learners are the same in any units; the papers' are not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from support import KERNEL_LEARNERS, LEARNERS, each, quick

import ordinal_dml as od

UNITS, ORIGINS = 10.0 ** np.array([-4, 0, 3, 6]), np.array([0, 50, -1e4, 0])


@each(LEARNERS)
@pytest.mark.parametrize("num_dims", [None, 0.6])
@pytest.mark.filterwarnings("error")
def test_units_and_origins_change_no_distance(cls, num_dims, data):
    X, y = data
    plain, scaled = (
        quick(cls, num_dims=num_dims).fit(A, y).transform(A)
        for A in (X, X * UNITS + ORIGINS)
    )
    assert_allclose(pdist(scaled), pdist(plain), atol=2e-3 * pdist(plain).max())


@each([od.CMOML, od.MCVSVOR, od.LODML])
def test_the_map_acts_on_the_users_own_columns(cls, data):
    X = data[0] * UNITS
    model = quick(cls).fit(X, data[1])
    assert_allclose(model.transform(X), X @ model.transformer().T)
    assert_allclose(model.L_ * UNITS, quick(cls).fit(*data).L_, atol=1e-5)


def test_cmoml_has_at_least_the_chains_of_standardised_columns(data):
    X, y = data[0] * UNITS, data[1]
    figures = quick(od.CMOML).fit(X, y).metadata()
    assert figures["euclidean_objective"] == od.count_chains(X / X.std(axis=0), y)
    papers = quick(od.CMOML, solver="de").fit(X, y).metadata()
    assert papers["euclidean_objective"] == od.count_chains(X, y)


@pytest.mark.parametrize(
    "cls, settings",
    [
        *((cls, {"gamma": 0.3}) for cls in KERNEL_LEARNERS),
        (od.KCMOML, {"solver": "de", "popsize": 5}),
        (od.KMCVSVOR, {"rho": 1.0, "C": 30}),
        (od.KODML, {"alpha": 0.01}),
    ],
)
def test_a_papers_setting_means_the_rbf_kernel(cls, settings, data):
    left_open, named = (
        quick(cls, kernel=kernel, **settings).fit(*data) for kernel in ("auto", "rbf")
    )
    assert left_open.kernel_ == "rbf"
    assert_allclose(left_open.transform(), named.transform())


@pytest.mark.parametrize("kernel", ["auto", "laplacian"])
def test_a_fitted_start_lends_its_kernel(kernel, data):
    start = quick(od.KMCVSVOR, kernel=kernel).fit(*data)
    model = od.KCMOML(initial_transform=start, max_iter=0).fit(*data)
    assert_allclose(pdist(model.transform()), pdist(start.transform()), atol=1e-7)


def test_auto_constraints_are_implicit_except_in_the_papers_problem(data):
    for settings, meant in (({}, "implicit"), ({"rho": 5, "C": 30}, "explicit")):
        auto, named = (
            od.MCVSVOR(constraints=each, **settings).fit(*data)
            for each in ("auto", meant)
        )
        assert_allclose(auto.coef_, named.coef_)
