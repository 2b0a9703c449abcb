"""What a fit leaves behind, and how that is stored."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast

from .._utils.blas import single_threaded_blas
from .._utils.params import Rule, check_value
from .._utils.records import packed, unpacked

# Raise this when fitted state changes, and migrate older state in `_from_format_1`.
FORMAT_VERSION = 2

Fit = TypeVar("Fit", bound=Callable[..., Any])


class StoredEstimator:
    """Mixin whose pickles hold plain data under a format number.

    A ``functools.cached_property`` holds what follows from the fitted state, such as
    a neighbour index. It is never stored, and is built again on first use.
    """

    _rules: ClassVar[dict[str, Rule]] = {}
    format_version_: int

    def _check_parameters(self, *names: str) -> None:
        for name in names or self._rules:
            check_value(name, getattr(self, name), self._rules[name])

    def _is_derived(self, name: str) -> bool:
        return isinstance(getattr(type(self), name, None), functools.cached_property)

    def _from_format_1(self, state: dict[str, Any]) -> dict[str, Any]:
        """Return state of the first format, fitted or not, in today's."""
        return state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "format_version_")

    def __getstate__(self) -> dict[str, Any]:
        state = cast(dict[str, Any], super().__getstate__())
        return {k: packed(v) for k, v in state.items() if not self._is_derived(k)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An unfitted estimator has no number, so migrations must suit any such state.
        stored = state.get("format_version_", 1)
        if stored > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {stored}, but this "
                f"release reads formats up to {FORMAT_VERSION}. Upgrade ordinal_dml."
            )
        state = {name: unpacked(value) for name, value in state.items()}
        if stored == 1:
            state = self._from_format_1(state)
        if "format_version_" in state:
            state["format_version_"] = FORMAT_VERSION
        super().__setstate__(state)  # type: ignore[misc]


def fitting(fit: Fit) -> Fit:
    """Check the parameters first, and leave the old model intact if the fit fails."""

    @functools.wraps(fit)
    def guarded(self: StoredEstimator, *args: Any, **kwargs: Any) -> Any:
        self._check_parameters()
        state = vars(self)
        before = state.copy()
        try:
            for name in before:
                is_fitted = name.endswith("_") and not name.startswith("_")
                if is_fitted or self._is_derived(name):
                    del state[name]
            with single_threaded_blas():
                fit(self, *args, **kwargs)
        except BaseException:
            state.clear()
            state.update(before)
            raise
        self.format_version_ = FORMAT_VERSION
        return self

    return cast(Fit, guarded)
