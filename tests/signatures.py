"""Describe the public API. Run it to pin new names in tests/data/signatures.json."""

import inspect
import json

from support import DATA

import ordinal_dml as od

PINNED = DATA / "signatures.json"
MODULES = [od, od.datasets, od.explain, od.metrics, od.plotting]


def is_ours(value):
    return inspect.isfunction(value) and value.__module__.startswith("ordinal_dml")


def public_callables():
    for module in MODULES:
        for name in module.__all__:
            item, path = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isfunction(item):
                yield path, item
            elif inspect.isclass(item) and not issubclass(item, Warning):
                yield path, item
                for method, function in inspect.getmembers(item, is_ours):
                    if not method.startswith("_"):
                        yield f"{path}.{method}", function


def parameters(function):
    """List each parameter as "name" or "name=default", with "*" before keywords."""
    listed = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in listed:
            listed.append("*")
        listed.append(str(each.replace(annotation=each.empty)))
    return listed


def current():
    return {path: parameters(function) for path, function in public_callables()}


if __name__ == "__main__":
    lines = [f"{json.dumps(path)}: {json.dumps(v)}" for path, v in current().items()]
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
