"""A call that worked in a release must keep working, with the same meaning."""

import json

import pytest
from signatures import PINNED, current, extended

RELEASED, CURRENT = json.loads(PINNED.read_text("utf-8")), current()


def split(parameters):
    cut = parameters.index("*") if "*" in parameters else len(parameters)
    return parameters[:cut], set(parameters[cut + 1 :])


ATTRIBUTES = [path for path in RELEASED if path.endswith(":attributes")]


@pytest.mark.parametrize("path", sorted(RELEASED.keys() - ATTRIBUTES))
def test_a_signature_only_grows_by_optional_arguments(path):
    old_positional, old_keywords = split(RELEASED[path])
    positional, keywords = split(CURRENT[path])
    assert positional[: len(old_positional)] == old_positional
    assert old_keywords <= keywords
    added = positional[len(old_positional) :] + list(keywords - old_keywords)
    assert all("=" in parameter for parameter in added)


@pytest.mark.parametrize("path", ATTRIBUTES)
def test_a_documented_attribute_stays(path):
    assert set(RELEASED[path]) <= set(CURRENT[path])


def test_pinning_again_keeps_what_was_removed_or_changed():
    assert extended(["a", "b=1", "c=2"], ["a", "b=5", "d=3"]) == [
        *("a", "b=1", "d=3", "c=2")
    ]
