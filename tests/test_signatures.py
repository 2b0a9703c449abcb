"""A call that worked in a release must keep working, with the same meaning."""

import json

import pytest
from signatures import PINNED, current

RELEASED, CURRENT = json.loads(PINNED.read_text()), current()


def split(parameters):
    cut = parameters.index("*") if "*" in parameters else len(parameters)
    return parameters[:cut], set(parameters[cut + 1 :])


@pytest.mark.parametrize("path", RELEASED)
def test_a_signature_only_grows_by_optional_arguments(path):
    old_positional, old_keywords = split(RELEASED[path])
    positional, keywords = split(CURRENT[path])
    assert positional[: len(old_positional)] == old_positional
    assert old_keywords <= keywords
    added = positional[len(old_positional) :] + list(keywords - old_keywords)
    assert all("=" in parameter for parameter in added)
