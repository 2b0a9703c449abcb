import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
    check_set_output_transform_pandas,
    check_transformer_get_feature_names_out_pandas,
)
from support import CLASSIFIERS, ESTIMATORS, LEARNERS, ON_NUMBERS, as_frame, each, quick

import ordinal_dml as od

WEIGHTS_ARE_REPEATS = "check_sample_weight_equivalence_on_dense_data"


def expected_failed_checks(cls):
    excused = {}
    if cls in LEARNERS:
        excused["check_mixin_order"] = "pydml's base lists its parents the other way"
    if is_classifier(cls()):
        # The tests below make their other demands.
        excused["check_classifiers_train"] = "predict is not the most probable class"
        excused["check_classifiers_classes"] = "three words do not show their order"
    if cls is od.KMCVSVOR:
        excused[WEIGHTS_ARE_REPEATS] = "it holds at a tighter tol, as tested below"
    elif cls is not od.MCVSVOR:
        excused[WEIGHTS_ARE_REPEATS] = "a repeated row takes more places as a neighbour"
    if WEIGHTS_ARE_REPEATS in excused:
        excused[WEIGHTS_ARE_REPEATS.replace("dense", "sparse")] = "likewise"
    return excused


@each(ESTIMATORS)
@pytest.mark.filterwarnings("ignore::ordinal_dml.LabelOrderWarning")
def test_check_estimator(cls):
    results = check_estimator(
        cls(), expected_failed_checks=expected_failed_checks(cls), on_skip=None
    )
    assert len(results) > 40


def test_kernel_weights_are_repeats_at_a_tight_tolerance():
    getattr(estimator_checks, WEIGHTS_ARE_REPEATS)("KMCVSVOR", od.KMCVSVOR(tol=1e-12))


@each(CLASSIFIERS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_rest_of_check_classifiers_train(cls, n_classes):
    X, y = make_blobs(150, centers=[[0, 0], [3, 3], [6, 7]][:n_classes], random_state=0)
    model = quick(cls)
    with pytest.raises(ValueError, match="inconsistent"):
        model.fit(X, y[:-1])
    predicted = model.fit(X.tolist(), y.tolist()).predict(X)
    assert (
        predicted.shape == (150,) and model.score(X, y) == np.mean(predicted == y) > 0.9
    )
    assert model.predict_proba(X).shape == (150, n_classes)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    for method in (model.predict, model.predict_proba):
        with pytest.raises(ValueError, match="features"):
            method(X.T)


@each([*CLASSIFIERS, od.ConformalOrdinalClassifier])
@pytest.mark.parametrize(
    "order", [["one", "two", "three"], ["one", "two"], [-1, 1]], ids=str
)
@pytest.mark.filterwarnings("ignore::ordinal_dml.LabelOrderWarning")
def test_the_rest_of_check_classifiers_classes(cls, order):
    X, y = make_blobs(
        30,
        centers=[[0, 0], [3, 3], [6, 7]][: len(order)],
        cluster_std=0.1,
        random_state=0,
    )
    labels = np.array(order)[y]
    model = quick(cls, label_order=order if len(order) > 2 else None).fit(X, labels)
    assert_array_equal(model.classes_, sorted(order))
    assert_array_equal(model.predict(X), labels)
    if hasattr(model, "decision_function"):
        depths = model.decision_function(X)
        places = depths.argmax(axis=1) if depths.ndim == 2 else 1 * (depths > 0)
        assert_array_equal(model.classes_[places], labels)


@each(ON_NUMBERS)
def test_column_names_are_checked(cls):
    check_dataframe_column_names_consistency(cls.__name__, quick(cls))


@each([od.OrdinalCaseClassifier, od.TableEncoder])
def test_the_rest_of_that_check_where_columns_go_by_name(cls, data):
    X, y = as_frame(*data)
    model = quick(cls).fit(X, y)
    assert model.feature_names_in_.dtype == object
    assert list(model.feature_names_in_) == list(X)
    call = getattr(model, "predict_proba", None) or model.transform
    assert_array_equal(call(X.assign(note="a").iloc[:, ::-1]), call(X))
    with pytest.raises(ValueError, match="unseen at fit time:\n- new_f0"):
        call(X.add_prefix("new_"))
    with pytest.raises(ValueError, match="now missing:\n- f3"):
        call(X.iloc[:, :3])


@each(LEARNERS)
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_pandas_output(cls, data):
    check_set_output_transform_pandas(cls.__name__, quick(cls))
    check_transformer_get_feature_names_out_pandas(cls.__name__, quick(cls))
    X, y = as_frame(*data)
    model = quick(cls).set_output(transform="pandas").fit(X, y)
    assert isinstance(model.transform(), pd.DataFrame)
    assert_array_equal(model.transform(), model.transform(X))


@each(LEARNERS)
def test_the_pydml_interface(cls, data, dml):
    model = quick(cls, num_dims=3)
    assert isinstance(model, dml.dml_algorithm.DML_Algorithm)
    for method in (model.transform, model.transformer, model.metric, model.metadata):
        with pytest.raises(NotFittedError):
            method()
    model.fit(*data)
    assert_allclose(model.metric(), model.L_.T @ model.L_)
    figures = model.metadata()
    assert {"num_iters", "initial_objective", "final_objective"} < set(figures)
    assert figures["num_dims"] == 3
    assert all(isinstance(value, int | float) for value in figures.values())


@each(LEARNERS)
def test_the_first_column_matters_most(cls, data):
    Z = quick(cls).fit_transform(*data)
    assert Z.var(axis=0).argmax() == 0
    assert np.corrcoef(Z[:, 0], data[1])[0, 1] > 0.7


@each(ESTIMATORS)
def test_every_parameter_is_checked_by_name(cls, data):
    for name in cls().get_params():
        with pytest.raises(ValueError, match=f"^{name} must .*; got <object"):
            cls(**{name: object()}).fit(*data)


@each(ESTIMATORS)
def test_a_failed_fit_keeps_the_old_model(cls, data):
    X, y = data
    model = quick(cls).fit(X, y)
    method = model.predict_proba if is_classifier(model) else model.transform
    before = method(X)
    with pytest.raises(ValueError, match="one class"):
        model.fit(X[:, :2], 0 * y)
    assert_array_equal(method(X), before)


def test_changing_the_input_later_leaves_the_model_alone(data):
    X, y = data
    model, queries = od.OrdinalKNN().fit(X, y), X.copy()
    before = model.predict(queries)
    X[:], y[:] = 0, 0
    assert_array_equal(model.predict(queries), before)
