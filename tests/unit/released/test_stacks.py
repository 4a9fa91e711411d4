"""The keys that a stack file may have, and the outputs that a stack gives."""

import json

import pytest

from pulumi_slicefleet.testing import record_stack
from tests.conftest import ROOT
from tests.unit.released.pin import assert_kept, fields


def keys(node, definitions, path=""):
    """Each key's types, choices and default, and whether it may be left out."""
    if "$ref" in node:
        yield from keys(definitions[node["$ref"].rpartition("/")[2]], definitions, path)
    for choice in (*node.get("anyOf", ()), *node.get("oneOf", ())):
        yield from keys(choice, definitions, path)
    types = node.get("type", [])
    for each in [types] if isinstance(types, str) else types:
        yield f"{path} takes {each}"
    for value in node.get("enum", [node["const"]] if "const" in node else []):
        yield f"{path} may be {json.dumps(value)}"
    # A section's default is its keys' defaults, and it may gain keys.
    if node.get("default") is not None and not isinstance(node["default"], dict):
        yield f"{path} defaults to {json.dumps(node['default'])}"
    for name, child in node.get("properties", {}).items():
        below = f"{path}.{name}".lstrip(".")
        if name not in node.get("required", ()):
            yield f"{below} is optional"
        yield from keys(child, definitions, below)
    for holder, mark in (("additionalProperties", ".*"), ("items", "[]")):
        if isinstance(node.get(holder), dict):
            yield from keys(node[holder], definitions, path + mark)
    for child in node.get("patternProperties", {}).values():
        if isinstance(child, dict):
            yield from keys(child, definitions, f"{path}.*")


def test_every_stack_key_is_kept(slicefleet):
    schema = slicefleet("schema").json
    found = keys(schema["properties"]["config"], schema["$defs"])
    assert_kept("stack-keys", (fact for fact in found if not fact.startswith(" ")))


@pytest.mark.parametrize(
    ("name", "stack"),
    [
        ("outputs", "stacks/Pulumi.prod.yaml"),
        ("outputs-adopted", "tests/sandbox/upgrade/0.1.0/adopted/Pulumi.dev.yaml"),
    ],
)
def test_every_stack_output_is_kept(name, stack):
    assert_kept(name, fields(dict(record_stack(ROOT / stack).outputs)))
