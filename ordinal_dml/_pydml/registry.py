"""Put the estimators into pydml, and apply the repairs."""

import functools
import sys
import threading
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

from sklearn.base import BaseEstimator

from .._base.host import KernelDML_Algorithm, require_host
from .._utils.messages import warn_caller
from . import learners, parameters, tuning
from .wrapping import Function

_REPAIRING = threading.Lock()


def add_to_host(estimators: Iterable[type], replace: bool) -> ModuleType:
    """Return the repaired ``dml``, holding the estimators."""
    host = _repaired_host()
    kept = []
    for estimator in estimators:
        name = estimator.__name__
        if replace:
            setattr(host, name, estimator)
        elif vars(host).setdefault(name, estimator) is not estimator:
            kept.append(name)
    if kept:
        warn_caller(
            f"This pydml has its own {', '.join(kept)}, which register() has kept. "
            "Their arguments differ from ordinal_dml's. Use register(replace=True) to "
            "get ordinal_dml's in their place.",
            UserWarning,
        )
    return host


def _repaired_host() -> ModuleType:
    host = require_host()
    with _REPAIRING:  # a Dask worker unpickles in several threads
        _repair(host)
    return host


def new_repaired(cls: type) -> object:
    """Make an empty learner for unpickling, once this process has the repairs.

    Stored models name this function, so it must keep its name and its module.
    """
    _repaired_host()
    return object.__new__(cls)


def _reduce_with_repairs(self: Any, protocol: int) -> tuple[Any, ...]:
    return new_repaired, (type(self),), self.__getstate__()


@functools.cache  # so that nothing is wrapped twice
def _repair(host: ModuleType) -> None:
    # In the package, the functions `tune` and `dml_plot` hide these modules.
    tune, plot = sys.modules["dml.tune"], sys.modules["dml.dml_plot"]

    def fix(owner: object, name: str, *repairs: Callable[[Function], Function]) -> None:
        function = getattr(owner, name)
        for repair in repairs:
            function = repair(function)
        setattr(owner, name, function)
        if isinstance(owner, ModuleType):
            setattr(host, name, function)

    fix(tune, "cross_validate", tuning.index_rows_by_position)
    fix(
        tune,
        "metadata_cross_validate",
        tuning.add_ordinal_scores,
        tuning.index_rows_by_position,
    )
    fix(tune, "tune", functools.partial(tuning.finish_tune, module=tune))
    fix(tune, "tune_knn", functools.partial(tuning.finish_tune_knn, module=tune))

    from . import plots  # only now, because it loads matplotlib

    # The first repair named is the innermost. All other plots end in these three.
    in_order = plots.draw_in_rank_order
    fix(
        plot,
        "classifier_plot",
        plots.spread_colors,
        plots.fit_margins_to_axes,
        plots.follow_reordered_columns(2),
        in_order,
        plots.require_columns(2),
    )
    fix(
        plot,
        "classifier_plot_3d",
        plots.fit_margins_to_axes,
        plots.follow_reordered_columns(3),
        plots.triangulate_upright_boundaries,
        in_order,
        plots.require_columns(3),
    )
    fix(
        plot,
        "classifier_pairplots",
        plots.spread_colors,
        plots.renumber_frame_rows,
        in_order,
        plots.make_room,
        plots.require_columns(2),
    )
    fix(plot, "dml_multiplot", plots.default_missing_ks, plots.make_room)
    for name in ("dml_plot", "knn_plot"):
        fix(
            plot,
            name,
            plots.keep_fitted_learner,
            plots.skip_empty_pipeline,
            plots.carry_learners_order,
        )
    for name in ("dml_pairplots", "knn_pairplots"):
        fix(plot, name, plots.carry_learners_order)

    fix(host.kNN, "loo_pred", learners.leave_one_out_by_position)
    fix(host.MultiDML_kNN, "_loo_pred", learners.leave_one_out_by_position)
    host.kNN.loo_prob = host.MultiDML_kNN._loo_prob = (
        learners.leave_one_out_probabilities
    )
    fix(
        host.MultiDML_kNN, "predict_proba_all", learners.return_probabilities_not_labels
    )
    fix(host.MultiDML_kNN, "add", learners.add_learners_one_by_one)

    for module, name, stand_in in (
        ("itml", "np", learners.NumpyForItml()),
        ("lsi", "sqrt", learners.sqrt_for_lsi),
        ("dml_eig", "sl", learners.LinalgForDmlEig),
        ("dml_algorithm", "metric_to_linear", learners.real_root),
        ("ldml", "SDProject", learners.nearest_metric),
        ("lmnn", "SDProject", learners.nearest_metric),
        ("lsi", "SDProject", learners.nearest_metric),
        ("mcml", "SDProject", learners.nearest_metric),
    ):
        setattr(sys.modules[f"dml.{module}"], name, stand_in)
    for learner in (host.ANMM, host.KANMM, host.LLDA, host.KLLDA):
        fix(learner, "fit", learners.keep_map_real)

    for name in (
        "LMNN",
        "KLMNN",
        "NCA",
        "NCMML",
        "NCMC",
        "MCML",
        "LDML",
        "LSI",
        "ITML",
    ):
        fix(getattr(host, name), "fit", parameters.start_from_a_matrix)

    exported = [value for value in vars(host).values() if isinstance(value, type)]
    for cls in {base for value in exported for base in value.__mro__}:
        if not cls.__module__.startswith("dml."):
            continue
        if hasattr(vars(cls).get("transform"), "__wrapped__"):
            fix(cls, "transform", learners.allow_transform_without_argument)
        if cls not in exported or not hasattr(cls, "fit"):
            continue
        fix(cls, "__reduce_ex__", lambda _: _reduce_with_repairs)
        if issubclass(cls, BaseEstimator):
            parameters.reveal_parameters(cls)
        if issubclass(cls, KernelDML_Algorithm):
            fix(cls, "__sklearn_tags__", parameters.tag_precomputed_kernel)
