"""Compare two sets of a resource's inputs, and look each difference up in the table."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.plain_data import value_at
from pulumi_slicefleet.resources import rule_at


@dataclass(frozen=True)
class FieldChange:
    path: str
    old: Any
    new: Any
    effect: Effect
    key: str
    """The stack key behind it, where the table knows one."""


def compare(
    resource_type: str, old: Mapping[str, Any], new: Mapping[str, Any]
) -> list[FieldChange]:
    """Inputs are camelCase, as the engine has them. Lists are compared whole."""
    rules = dict.fromkeys(rule_at(resource_type, path) for path in _differences(old, new))
    sides = ((rule, value_at(old, rule.path), value_at(new, rule.path)) for rule in rules)
    return [
        FieldChange(rule.path, before, after, rule.effect_of(before, after), rule.key)
        for rule, before, after in sides
    ]


def worst(effects: Iterable[Effect]) -> Effect:
    return max(effects, key=lambda effect: effect.severity)


def _differences(old: Any, new: Any, path: str = "") -> Iterator[str]:
    if old == new:
        return
    if all(side is None or isinstance(side, Mapping) for side in (old, new)):
        old, new = old or {}, new or {}
        for name in sorted({*old, *new}):
            yield from _differences(old.get(name), new.get(name), f"{path}.{name}".lstrip("."))
    else:
        yield path
