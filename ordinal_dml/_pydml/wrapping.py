"""Wrap a host function while keeping its signature and its documentation."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

Function: TypeAlias = Callable[..., Any]
Arguments: TypeAlias = dict[str, Any]


def with_arguments(
    repair: Callable[[Function, Arguments], Any],
) -> Callable[[Function], Function]:
    """Make a decorator from ``repair(host, arguments)``.

    ``arguments`` holds every argument by name, defaults included, and
    ``host(arguments)`` calls the original with them.
    """

    def decorate(original: Function) -> Function:
        signature = inspect.signature(original)

        def host(arguments: Arguments) -> Any:
            call = inspect.BoundArguments(signature, arguments)  # type: ignore[arg-type]
            return original(*call.args, **call.kwargs)

        @functools.wraps(original)
        def repaired(*args: Any, **kwargs: Any) -> Any:
            call = signature.bind(*args, **kwargs)
            call.apply_defaults()
            return repair(host, dict(call.arguments))

        return repaired

    return decorate
