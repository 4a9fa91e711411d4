"""Find the single values that differ inside a changed input, and say what each was and will be."""

import difflib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic.alias_generators import to_snake
from pydantic_core import to_jsonable_python

from pulumi_slicefleet.spec.fleet import FleetSpec

_LONGEST_VALUE = 140


def before_and_after(name: str, old: object, new: object) -> str:
    """`name: old -> new`, unless a side is too long to read."""
    was, now = ("unset" if side is None else _spelt(side) for side in (old, new))
    if max(len(was), len(now)) > _LONGEST_VALUE:
        return f"{name} changes"
    return f"{name}: {was} -> {now}"


def changed_values(path: str, old: Any, new: Any) -> list[str]:
    """One phrase for each value that differs, however deep in lists and mappings it lies."""
    # A list whose entries only change places has no such value.
    return list(_differences(path, (), old, new)) or [f"{path} changes"]


def is_block(value: object) -> bool:
    """A mapping, or a list of them."""
    return isinstance(value, Mapping) or (bool(value) and _are_mappings(value))


def changes_of_key(key: str, old: FleetSpec, new: FleetSpec) -> list[str]:
    """In the stack file's own terms. Empty if both have the same, or no such key."""
    return list(_differences(key, (), _value_of(key, old), _value_of(key, new)))


def _value_of(key: str, spec: FleetSpec) -> object:
    value: object = spec
    for name in key.split("."):
        value = getattr(value, to_snake(name), None)
    return to_jsonable_python(value, by_alias=True, exclude_none=True)


def _differences(path: str, owners: tuple[str, ...], old: Any, new: Any) -> Iterator[str]:
    """`owners` are the names of the list entries that lead here. `path` starts at the last."""
    if old == new:
        return
    name = f"{path} of {', '.join(owners)}" if owners else path
    was, now = _by_name(old), _by_name(new)
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in sorted({*old, *new}):
            inner = f"{path}.{key}" if path else key
            yield from _differences(inner, owners, old.get(key), new.get(key))
    elif was is not None and now is not None:
        for key in was | now:
            if key in was and key in now:
                yield from _differences("", (*owners, key), was[key], now[key])
            else:
                yield f"{name} {'gains' if key in now else 'loses'} {key}"
    elif _are_mappings(old) and _are_mappings(new) and len(old) == len(new):
        for index, sides in enumerate(zip(old, new, strict=True)):
            yield from _differences(f"{path}[{index}]", owners, *sides)
    elif all(isinstance(side, str) and "\n" in side for side in (old, new)):
        yield from _changed_lines(name, old, new)
    else:
        yield before_and_after(name, old, new)


def _are_mappings(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, Mapping) for each in value)


def _by_name(value: Any) -> dict[str, Any] | None:
    """A list whose entries each have a name of their own, as most lists in Kubernetes do."""
    if not (_are_mappings(value) and all(isinstance(each.get("name"), str) for each in value)):
        return None
    named = {each["name"]: each for each in value}
    return named if len(named) == len(value) else None


def _changed_lines(name: str, old: str, new: str) -> Iterator[str]:
    """Of a file that is held as one text, such as Kueue's configuration."""
    was, now = ([line.strip() for line in side.splitlines()] for side in (old, new))
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(a=was, b=now).get_opcodes():
        if tag != "equal":
            sides = (", ".join(lines) or None for lines in (was[start:end], now[new_start:new_end]))
            yield before_and_after(name, *sides)


def _spelt(value: object) -> str:
    return value if isinstance(value, str) and "\n" not in value else json.dumps(value)
