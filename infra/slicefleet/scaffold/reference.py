"""The manual's page on stack keys, made from the schema. `make docs` writes it."""

from collections.abc import Iterator
from typing import Any

from pulumi_slicefleet.stackfile.scalars import spell
from slicefleet.scaffold.schema import spec_schema

_HEAD = """\
# Stack reference

Every key of a stack file. This page is generated from the spec by `make docs`;
`slicefleet schema` prints the same as a JSON Schema. [Stack files](stack-files.md) has examples.
"""
_TYPES = {
    "string": "text",
    "integer": "whole number",
    "boolean": "true or false",
    "array": "list",
    "object": "mapping",
}


def reference() -> str:
    schema = spec_schema()
    tables = _tables("", schema["properties"]["config"], schema["$defs"])
    return "\n".join([_HEAD, *tables])


def _tables(path: str, section: dict[str, Any], definitions: dict[str, Any]) -> Iterator[str]:
    rows, below = [], []
    for name, field in section["properties"].items():
        value = next(each for each in field.get("anyOf", [field]) if each.get("type") != "null")
        key = f"{path}.{name}" if path else name.removeprefix("slicefleet:")
        entry = value.get("additionalProperties", value.get("items"))
        if "$ref" in value:
            below.append((key, value["$ref"]))
        elif isinstance(entry, dict) and "$ref" in entry:
            below.append((f"{key}.*", entry["$ref"]))
        default = field.get("default")
        shown = "" if default in (None, []) else f"`{spell(default)}`"
        if name in section.get("required", ()):
            shown = "required"
        rows.append(f"| `{name}` | {_kind(value)} | {shown} | {field['description']} |")

    heading = f"## `{path}`" if path else "## `config`"
    yield "\n".join(
        [heading, "", "| Key | Value | Default | Meaning |", "|---|---|---|---|", *rows, ""]
    )
    for key, ref in below:
        # An override's keys are its group's, which the reader has just seen.
        if not key.endswith("overrides.*"):
            yield from _tables(key, definitions[ref.rpartition("/")[2]], definitions)


def _kind(value: dict[str, Any]) -> str:
    if "enum" in value:
        return ", ".join(f"`{choice}`" for choice in value["enum"])
    kind = value.get("type", "object")
    return _TYPES.get(kind, str(kind))


if __name__ == "__main__":
    print(reference(), end="")
