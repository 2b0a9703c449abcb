"""What a fit leaves behind, and how that is stored."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar, cast

from .._utils.blas import single_threaded_blas
from .._utils.params import Rule, check_value
from .migrations import MIGRATIONS
from .packing import packed, unpacked

FORMAT_VERSION = len(MIGRATIONS) + 1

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

    def _derive(self, name: str) -> None:
        """Build derived state in ``fit``, so that predicting changes no attribute."""
        getattr(self, name)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "format_version_")

    def __getstate__(self) -> dict[str, Any]:
        state = cast(dict[str, Any], super().__getstate__())
        stored = {k: packed(v) for k, v in state.items() if not self._is_derived(k)}
        return stored | {"_format": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        stored = max(state.pop("_format", 1), state.get("format_version_", 1))
        if stored > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {stored}, but this "
                f"release reads formats up to {FORMAT_VERSION}. Upgrade ordinal_dml."
            )
        classes = {cls.__name__ for cls in type(self).__mro__}
        for migrate in MIGRATIONS[stored - 1 :]:
            state = migrate(state, classes)
        state = {name: unpacked(value) for name, value in state.items()}
        if "format_version_" in state:
            state["format_version_"] = FORMAT_VERSION
        super().__setstate__(state)  # type: ignore[misc]


@contextmanager
def new_fit(estimator: StoredEstimator) -> Iterator[None]:
    """Check the parameters first, and leave the old model intact if the fit fails.

    Public and derived attributes are cleared here. A fit must set each of its private
    ones, on every path, so that nothing of the fit before is left.
    """
    estimator._check_parameters()
    state = vars(estimator)
    before = state.copy()
    try:
        for name in before:
            is_fitted = name.endswith("_") and not name.startswith("_")
            if is_fitted or estimator._is_derived(name):
                del state[name]
        with single_threaded_blas():
            yield
    except BaseException:
        state.clear()
        state.update(before)
        raise
    estimator.format_version_ = FORMAT_VERSION


def fitting(fit: Fit) -> Fit:
    """Run a ``fit`` method as a ``new_fit``."""

    @functools.wraps(fit)
    def guarded(self: StoredEstimator, *args: Any, **kwargs: Any) -> Any:
        with new_fit(self):
            fit(self, *args, **kwargs)
        return self

    return cast(Fit, guarded)
