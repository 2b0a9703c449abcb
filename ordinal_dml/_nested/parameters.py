"""Hold another learner as a parameter, even one of an unregistered pydml."""

import copy
from typing import Any, ClassVar

from .copies import hides_parameters


class OpaqueLearner:
    """How such a learner appears in ``get_params``, so that nothing looks inside."""

    def __init__(self, learner: Any):
        self.learner = learner

    def __repr__(self) -> str:
        return f"{type(self.learner).__name__}(...)"

    def __eq__(self, other: object) -> bool:
        return self.learner is unwrapped(other)

    def __hash__(self) -> int:
        return id(self.learner)


def unwrapped(value: Any) -> Any:
    """Return the learner behind an OpaqueLearner, and anything else as it is."""
    return value.learner if isinstance(value, OpaqueLearner) else value


class NestedLearnerMixin:
    """Keeps ``get_params``, ``clone`` and ``repr`` working around a nested learner."""

    # Parameters whose learner is used as fitted, so a clone must not reset it.
    _fitted_parameters: ClassVar[tuple[str, ...]] = ()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters of this estimator.

        Parameters
        ----------
        deep : bool, default=True
            Whether to include those of a nested learner that reveals them.

        Returns
        -------
        dict
            Parameter names mapped to their values.
        """
        params = super().get_params(deep=False)  # type: ignore[misc]
        for name, value in list(params.items()):
            if hides_parameters(value):
                params[name] = OpaqueLearner(value)
            elif deep and hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{k}": v for k, v in value.get_params().items()}
        return params

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, unwrapped(value))

    def __sklearn_clone__(self) -> Any:
        held = {
            name: unwrapped(value)
            for name, value in self.get_params(deep=False).items()
            if isinstance(value, OpaqueLearner) or name in self._fitted_parameters
        }
        if not held:
            return super().__sklearn_clone__()  # type: ignore[misc]
        shell = copy.copy(self)
        vars(shell).update(dict.fromkeys(held))
        twin = super(NestedLearnerMixin, shell).__sklearn_clone__()  # type: ignore[misc]
        vars(twin).update(copy.deepcopy(held))
        return twin
