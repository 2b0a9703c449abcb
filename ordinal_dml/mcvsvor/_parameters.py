"""The parameters that MCVSVOR and KMCVSVOR share: their rules, and their problem."""

from dataclasses import replace
from typing import Any

from .._utils.params import (
    MAPPING,
    NONE,
    NUM_DIMS,
    integer,
    one_of,
    real,
    warn_if_ignored,
)
from ._solver.model import Settings
from ._solver.scatter import Penalty

THRESHOLD_RULES = {
    "C": real(0) | one_of("auto"),
    "shrinkage": real(0, 1, closed="right") | one_of("auto"),
    "rho": real(0, closed="left") | NONE,
    "constraints": one_of("auto", "explicit", "implicit"),
    "num_dims": NUM_DIMS,
    "residual_weight": real(0, 1, closed="both"),
    "class_weight": one_of("balanced") | MAPPING | NONE,
    "tol": real(0),
    "max_iter": integer(1) | NONE,
}
# What "auto" means unless the data clearly calls for something else.
_USUAL_C, _USUAL_SHRINKAGE = 0.3, 0.5


def papers_setting(learner: Any) -> str | None:
    """Name the argument that asks for the paper's problem, if it is given."""
    return None if learner.rho is None else f"rho={learner.rho!r}"


def problem_of(learner: Any, n_dims: int) -> Settings:
    """State the problem, with the usual values where the data may choose others."""
    if (setting := papers_setting(learner)) and learner.shrinkage != "auto":
        warn_if_ignored(learner, "shrinkage", beside=setting)
    if learner.num_dims == 1:
        warn_if_ignored(learner, "residual_weight", beside="num_dims=1")
    C = _USUAL_C if learner.C == "auto" else learner.C
    shrinkage = _USUAL_SHRINKAGE if learner.shrinkage == "auto" else learner.shrinkage
    is_papers = learner.constraints == "auto" and learner.rho is not None
    return Settings(
        penalty=Penalty(C, shrinkage, learner.rho),
        explicit=is_papers or learner.constraints == "explicit",
        tol=learner.tol,
        max_iter=learner.max_iter,
        residual_weight=learner.residual_weight,
        n_dims=n_dims,
    )


def with_penalty(settings: Settings, **changes: float | None) -> Settings:
    """Return the settings with these fields of the penalty changed."""
    return replace(settings, penalty=replace(settings.penalty, **changes))  # type: ignore[arg-type]
