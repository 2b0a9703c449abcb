"""Describe the documented API. Run it to add new names to tests/data/signatures.json.

It never changes or removes a pinned entry. Do that by hand, with a line in the
changelog.
"""

import dataclasses
import inspect
import json
import re

from support import DATA

import ordinal_dml as od

PINNED = DATA / "signatures.json"
MODULES = [od, od.datasets, od.explain, od.metrics, od.plotting]


def is_ours(value):
    return inspect.isfunction(value) and value.__module__.startswith("ordinal_dml")


def parameters(function):
    """List each parameter as "name" or "name=default", with "*" before keywords."""
    listed = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in listed:
            listed.append("*")
        listed.append(str(each.replace(annotation=each.empty)))
    return listed


def attributes(cls):
    """List the attributes that a class's docstring shows."""
    section = re.search(r"Attributes\n-+\n(.*?)(\n\n|$)", inspect.getdoc(cls), re.S)
    entries = re.findall(r"^(\w[\w, ]*) :", section[1] if section else "", re.M)
    return [name for entry in entries for name in entry.split(", ")]


def described(path, item):
    # Users read a record's attributes, and never call its constructor.
    if not dataclasses.is_dataclass(item):
        yield path, parameters(item)
    if inspect.isclass(item):
        yield f"{path}:attributes", attributes(item)
        for name, method in inspect.getmembers(item, is_ours):
            if not name.startswith("_"):
                yield f"{path}.{name}", parameters(method)


def current():
    found = {}
    for module in MODULES:
        for name in module.__all__:
            item = getattr(module, name)
            is_class = inspect.isclass(item) and not issubclass(item, Warning)
            if is_class or inspect.isfunction(item):
                found.update(described(f"{module.__name__}.{name}", item))
    return found


def extended(pinned, entries):
    """Add the entries whose names are new, each where the current list has it."""
    merged, names = list(pinned), {entry.split("=")[0] for entry in pinned}
    for place, entry in enumerate(entries):
        if entry.split("=")[0] not in names:
            merged.insert(place, entry)
    return merged


if __name__ == "__main__":
    pins = json.loads(PINNED.read_text("utf-8"))
    for path, entries in current().items():
        pins[path] = extended(pins.get(path, []), entries)
    lines = [f"{json.dumps(path)}: {json.dumps(v)}" for path, v in pins.items()]
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
