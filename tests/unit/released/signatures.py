"""How a function or a class can be called, read from the live object, and what breaks a caller.

A parameter is one string: its kind, its name and any default, such as `keyword opts = None`.
"""

import dataclasses
import enum
import inspect
from inspect import Parameter

from pydantic import BaseModel

_KINDS = {
    Parameter.POSITIONAL_ONLY: "positional",
    Parameter.POSITIONAL_OR_KEYWORD: "either",
    Parameter.KEYWORD_ONLY: "keyword",
    Parameter.VAR_POSITIONAL: "*",
    Parameter.VAR_KEYWORD: "**",
}


def parameters(target):
    defaults = _field_defaults(target)
    if inspect.isclass(target) and issubclass(target, BaseModel):
        # Pydantic's own signature has the camelCase aliases in place of the names.
        return [_spell("keyword", name, default) for name, default in defaults.items()]
    try:
        found = inspect.signature(target).parameters.values()
    except ValueError:  # the constructor is a built-in one
        return []
    return [
        _spell(
            _KINDS[each.kind],
            each.name,
            defaults[each.name] if repr(each.default) == "<factory>" else each.default,
        )
        for each in found
    ]


def method_parameters(owner, name):
    takes_self = inspect.isfunction(inspect.getattr_static(owner, name))
    return parameters(getattr(owner, name))[takes_self:]


def broken_calls(before, after):
    old, new = _parsed(before), _parsed(after)
    for name, (place, kind, default) in old.items():
        if name not in new:
            yield f"the parameter {name} is gone"
            continue
        new_place, new_kind, new_default = new[name]
        if new_kind != kind:
            yield f"the parameter {name} was of the kind {kind}, and is of the kind {new_kind}"
        elif kind in ("positional", "either") and new_place != place:
            yield f"the parameter {name} has moved"
        if default and not new_default:
            yield f"the parameter {name} is now required"
        elif default and new_default != default:
            yield f"the default of {name} was {default}, and is {new_default}"
    for name, (_, kind, default) in new.items():
        if name not in old and not default and not kind.startswith("*"):
            yield f"the new parameter {name} is required"


def _parsed(spelt):
    parsed = {}
    for place, text in enumerate(spelt):
        head, _, default = text.partition(" = ")
        kind, name = head.split()
        # No caller can see what `*args` is called.
        parsed[kind if kind.startswith("*") else name] = (place, kind, default)
    return parsed


def _spell(kind, name, default):
    return f"{kind} {name}" + ("" if default is Parameter.empty else f" = {_value(default)}")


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
