"""How a function or a class can be called, read from the live object, and what breaks a caller.

A parameter is one string: its kind, name, types and default, as in `keyword tail: int = 50`.
"""

import dataclasses
import enum
import inspect
from collections import namedtuple
from inspect import Parameter

from pydantic import BaseModel

from tests.unit.released.annotations import allowed

_Parsed = namedtuple("_Parsed", "place kind types default")
_KINDS = {
    Parameter.POSITIONAL_ONLY: "positional",
    Parameter.POSITIONAL_OR_KEYWORD: "either",
    Parameter.KEYWORD_ONLY: "keyword",
    Parameter.VAR_POSITIONAL: "*",
    Parameter.VAR_KEYWORD: "**",
}


def parameters(target, released_names):
    scope = vars(inspect.getmodule(target))

    def spell(kind, name, hint, default=Parameter.empty):
        types = " | ".join(sorted(allowed(hint, scope, released_names)))
        text = f"{kind} {name}: {types}" if types else f"{kind} {name}"
        return text if default is Parameter.empty else f"{text} = {_value(default)}"

    defaults = _field_defaults(target)
    if inspect.isclass(target) and issubclass(target, BaseModel):
        # Pydantic's own signature has the camelCase aliases in place of the names.
        fields = target.model_fields
        return [spell("keyword", name, fields[name].annotation, defaults[name]) for name in fields]
    try:
        signature = inspect.signature(target)
    except ValueError:  # the constructor is a built-in one
        return []
    spelt = [
        spell(
            _KINDS[each.kind],
            each.name,
            each.annotation,
            defaults[each.name] if repr(each.default) == "<factory>" else each.default,
        )
        for each in signature.parameters.values()
    ]
    if inspect.isclass(target):
        return spelt
    return [*spelt, spell("result", "return", signature.return_annotation)]


def method_parameters(owner, name, released_names):
    takes_self = inspect.isfunction(inspect.getattr_static(owner, name))
    return parameters(getattr(owner, name), released_names)[takes_self:]


def broken_calls(before, after):
    old, new = _parsed(before), _parsed(after)
    gave, gives = old.pop("return", None), new.pop("return", None)
    if gave and gives and gave.types and (more := gives.types - gave.types):
        yield f"it may now return {' | '.join(sorted(more))}"
    for name, was in old.items():
        if name in new:
            yield from _broken_parameter(name, was, new[name])
        else:
            yield f"the parameter {name} is gone"
    for name, now in new.items():
        if name not in old and not now.default and not now.kind.startswith("*"):
            yield f"the new parameter {name} is required"


def _broken_parameter(name, was, now):
    if now.kind != was.kind:
        yield f"the parameter {name} was of the kind {was.kind}, and is of the kind {now.kind}"
    elif was.kind in ("positional", "either") and now.place != was.place:
        yield f"the parameter {name} has moved"
    if was.default and not now.default:
        yield f"the parameter {name} is now required"
    elif was.default and now.default != was.default:
        yield f"the default of {name} was {was.default}, and is {now.default}"
    if now.types and (refused := was.types - now.types):
        yield f"the parameter {name} no longer takes {' | '.join(sorted(refused))}"


def _parsed(spelt):
    parsed = {}
    for place, text in enumerate(spelt):
        typed, _, default = text.partition(" = ")
        head, _, types = typed.partition(": ")
        kind, name = head.split()
        found = _Parsed(place, kind, set(types.split(" | ")) - {""}, default)
        # No caller can see what `*args` is called.
        parsed[kind if kind.startswith("*") else name] = found
    return parsed


def _field_defaults(target):
    if not inspect.isclass(target):
        return {}
    if issubclass(target, BaseModel):
        return {
            name: Parameter.empty
            if field.is_required()
            else field.get_default(call_default_factory=True, validated_data={})
            for name, field in target.model_fields.items()
        }
    if dataclasses.is_dataclass(target):
        return {
            field.name: field.default
            if field.default_factory is dataclasses.MISSING
            else field.default_factory()
            for field in dataclasses.fields(target)
        }
    return {}


def _value(value):
    """The same on every machine, and after its class is renamed or gains a field."""
    if isinstance(value, enum.Enum):
        return _value(value.value)
    if isinstance(value, set | frozenset):
        return f"set({', '.join(sorted(map(_value, value)))})"
    if isinstance(value, tuple | list):
        items = ", ".join(map(_value, value))
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_value(item)}" for key, item in value.items()) + "}"
    if defaults := _field_defaults(type(value)):
        given = (name for name in defaults if getattr(value, name) != defaults[name])
        return f"record({', '.join(f'{name}={_value(getattr(value, name))}' for name in given)})"
    if value is None or isinstance(value, str | bytes | int | float):
        return repr(value)
    if type(value).__module__ in ("ipaddress", "datetime") or hasattr(value, "__fspath__"):
        return str(value)
    return "<function>" if callable(value) else "<object>"
