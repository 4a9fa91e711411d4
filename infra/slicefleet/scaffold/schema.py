"""A JSON Schema for stack files, made from the spec."""

import ast
import inspect
import itertools
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from pulumi_slicefleet.spec.base import Spec
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.shapes import parse_shape, size_names
from pulumi_slicefleet.stackfile.project import NAMESPACE

_USUAL_CHIPS = 4096
_SECRET = {"type": "object", "required": ["secure"]}


def stack_file_schema() -> dict[str, Any]:
    """For editors. It knows keys and kinds of value; judging the values is for `check`."""
    schema: dict[str, Any] = _as_yaml_may_spell_it(spec_schema())
    config, definitions = schema["properties"]["config"], schema["$defs"]
    other_tools = {"not": {"pattern": f"^{NAMESPACE}:"}}
    config["propertyNames"] = {"anyOf": [{"enum": list(config["properties"])}, other_tools]}
    definitions["SliceGroupSpec"]["properties"]["type"]["examples"] = [
        name for name in size_names() if parse_shape(name).chips <= _USUAL_CHIPS
    ]
    env = definitions["JobsSpec"]["properties"]["env"]
    env["additionalProperties"] = {"anyOf": [env["additionalProperties"], _SECRET]}
    return schema


def _as_yaml_may_spell_it(node: Any) -> Any:
    """A stack file may quote a number, and leave text such as 1.34 unquoted."""
    if isinstance(node, list):
        return [_as_yaml_may_spell_it(each) for each in node]
    if not isinstance(node, dict):
        return node
    spelt = {key: _as_yaml_may_spell_it(each) for key, each in node.items()}
    if node.get("type") == "integer":
        return spelt | {"type": ["integer", "string"], "pattern": "^[0-9]+$"}
    if node.get("type") == "string" and "enum" not in node:
        return spelt | {"type": ["string", "number", "boolean"]}
    return spelt


def spec_schema() -> dict[str, Any]:
    """A stack file's keys, each with the one type that the spec gives it."""
    fleet = FleetSpec.model_json_schema(schema_generator=_Described)

    def full(key: str) -> str:
        return key if ":" in key else f"{NAMESPACE}:{key}"

    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        "title": "A slicefleet stack file",
        "type": "object",
        "properties": {
            "config": {
                "type": "object",
                "properties": {full(key): each for key, each in fleet["properties"].items()},
                "required": [full(key) for key in fleet["required"]],
            }
        },
        "$defs": fleet["$defs"],
    }


class _Described(GenerateJsonSchema):
    """Adds fields' docstrings. Pydantic can, but at import, which every command would pay for."""

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        described, spec = super().model_schema(schema), schema["cls"]
        for name, text in _docstrings(spec).items():
            if field := spec.model_fields.get(name):
                described["properties"][field.validation_alias]["description"] = text
        return described

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        """Pydantic leaves a bound in its own words when a validator stands before it."""
        described = super().generate_inner(schema)
        words = {"ge": "minimum", "le": "maximum"}
        if described.get("type") == "array":
            words["maxLength"] = "maxItems"
        for theirs in words.keys() & described.keys():
            described[words[theirs]] = described.pop(theirs)
        return described

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value


def _docstrings(spec: type[Spec]) -> dict[str, str]:
    found = {}
    for cls in reversed([each for each in spec.__mro__ if issubclass(each, Spec)]):
        (definition,) = ast.parse(inspect.getsource(cls)).body
        assert isinstance(definition, ast.ClassDef)
        for pair in itertools.pairwise(definition.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = " ".join(text.split())
    return found
