"""A call that worked in a release must keep working, with the same meaning."""

import json

from signatures import PINNED, current, extended

RELEASED, CURRENT = json.loads(PINNED.read_text("utf-8")), current()


def split(parameters):
    cut = parameters.index("*") if "*" in parameters else len(parameters)
    return parameters[:cut], set(parameters[cut + 1 :])


def is_compatible(path):
    """A signature only grows by optional arguments, and an attribute stays."""
    if path.endswith(":attributes"):
        return set(RELEASED[path]) <= set(CURRENT[path])
    old_positional, old_keywords = split(RELEASED[path])
    positional, keywords = split(CURRENT[path])
    added = positional[len(old_positional) :] + list(keywords - old_keywords)
    return (
        positional[: len(old_positional)] == old_positional
        and old_keywords <= keywords
        and all("=" in parameter for parameter in added)
    )


def test_every_released_call_and_attribute_stays():
    assert len(RELEASED) > 100
    assert [path for path in RELEASED if not is_compatible(path)] == []


def test_pinning_again_keeps_what_was_removed_or_changed():
    assert extended(["a", "b=1", "c=2"], ["a", "b=5", "d=3"]) == [
        *("a", "b=1", "d=3", "c=2")
    ]
