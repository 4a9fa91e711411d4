"""From two recordings of the program to the steps between them."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pulumi_slicefleet.changes.diff import FieldChange, compare, worst
from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.plain_data import value_at
from pulumi_slicefleet.resources import POOL, kind_of, rule_at
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.names import CPU_POOL_LABEL, GROUP_LABEL
from pulumi_slicefleet.stackfile.config import SECRET
from pulumi_slicefleet.wording import listed
from slicefleet.plan.values import before_and_after, changed_values, changes_of_key, is_block

if TYPE_CHECKING:
    from pulumi_slicefleet.program.recording import Recorded

OPS = ("impossible", "replace", "delete", "recreate-nodes", "unknown", "update", "create")
"""The most dangerous first."""

_Specs = tuple[FleetSpec, FleetSpec] | None


@dataclass(frozen=True)
class PlannedStep:
    """What an edit does to one resource."""

    op: str
    type: str
    name: str
    causes: tuple[str, ...]
    """Each key or input that is behind it, with its value before and after where that is short."""

    @property
    def why(self) -> str:
        """The first few causes, as one phrase."""
        return listed(self.causes, most=3)

    @property
    def kind(self) -> str:
        return kind_of(self.type).name


def steps_between(
    old: Iterable["Recorded"], new: Iterable["Recorded"], specs: _Specs = None
) -> list[PlannedStep]:
    """`specs` are what the two recordings were made from."""
    before = {resource.urn: resource for resource in old}
    after = {resource.urn: resource for resource in new}
    steps: dict[str, PlannedStep] = {}
    for urn, resource in (before | after).items():
        if urn not in before:
            steps[urn] = _step("create", resource, "new")
        elif urn not in after:
            kept = "left as it is, and no longer managed"
            steps[urn] = _step("delete", resource, kept if resource.retain_on_delete else "removed")
        elif changes := compare(resource.type, _diffable(before[urn]), _diffable(resource)):
            steps[urn] = _change(before[urn], resource, changes, specs)
    _spread_replacements(steps, {urn: each for urn, each in after.items() if urn in before})
    return list(steps.values())


def _change(
    old: "Recorded", resource: "Recorded", changes: list[FieldChange], specs: _Specs
) -> PlannedStep:
    effect = worst(change.effect for change in changes)
    # A reviewer must see every input that costs a pool its nodes, and not only the worst.
    costly = [each for each in changes if resource.type == POOL and each.effect.loses_nodes]
    shown = costly or [each for each in changes if each.effect is effect]
    causes = dict.fromkeys(cause for each in shown for cause in _causes(each, old, resource, specs))
    if effect is not Effect.UNKNOWN:
        return _step(effect, resource, *causes)
    # A slice that may be lost is counted with those that are.
    op = Effect.RECREATE_NODES if resource.type == POOL else effect
    return _step(op, resource, *(f"{each}, whose effect is not known" for each in causes))


def _spread_replacements(steps: dict[str, PlannedStep], staying: Mapping[str, "Recorded"]) -> None:
    """What is built on a replaced resource goes down with it, though its own inputs are equal."""
    pending = [urn for urn, step in steps.items() if step.op == Effect.REPLACE]
    built_on: dict[str | None, list[Recorded]] = {}
    for resource in staying.values():
        foundations = {resource.provider}.union(
            *(
                urns
                for name, urns in resource.input_dependencies.items()
                if rule_at(resource.type, name).effect is Effect.REPLACE
            )
        )
        for foundation in foundations:
            built_on.setdefault(foundation, []).append(resource)
    while pending:
        cause = pending.pop()
        for resource in built_on.get(cause, []):
            if resource.urn not in steps or steps[resource.urn].op not in OPS[:2]:
                steps[resource.urn] = _step(Effect.REPLACE, resource, *steps[cause].causes)
                pending.append(resource.urn)


def _step(op: str, resource: "Recorded", *causes: str) -> PlannedStep:
    return PlannedStep(str(op), resource.type, resource.name, causes)


def _diffable(resource: "Recorded") -> Mapping[str, Any]:
    if not resource.ignore_changes:
        return resource.revealed_inputs
    inputs = copy.deepcopy(dict(resource.revealed_inputs))
    for path in resource.ignore_changes:
        parent, _, name = path.rpartition(".")
        if isinstance(holder := value_at(inputs, parent) if parent else inputs, dict):
            holder.pop(name, None)
    return inputs


def _causes(change: FieldChange, old: "Recorded", new: "Recorded", specs: _Specs) -> Iterator[str]:
    key, whole_input = _stack_key(change, new), change.path.partition(".")[0]
    if any(side.inputs.get(whole_input) == SECRET for side in (old, new)):
        yield f"{key or change.path} changes"
    elif specs and _wraps_its_key(change, new) and (own := changes_of_key(key, *specs)):
        yield from own
    elif key:
        yield before_and_after(key, change.old, change.new)
    else:
        yield from changed_values(change.path, change.old, change.new)


def _wraps_its_key(change: FieldChange, resource: "Recorded") -> bool:
    """Whether the input is a block of the provider's, built around the value of one stack key.

    A key with no dot is a whole section. A pool's value may come from `overrides` instead.
    """
    is_one_key = "." in change.key and resource.type != POOL
    return is_one_key and (is_block(change.old) or is_block(change.new))


def _stack_key(change: FieldChange, resource: "Recorded") -> str:
    """The table gives a pool's keys without the section that they are in."""
    if resource.type != POOL or not change.key or "." in change.key or ":" in change.key:
        return change.key
    labels = resource.inputs["nodeConfig"]["resourceLabels"]
    if group := labels.get(GROUP_LABEL):
        return f"slices.{group}.{change.key}"
    pool = labels.get(CPU_POOL_LABEL)
    return f"cpuPools.{pool}.{change.key}" if pool else f"cluster.systemPool.{change.key}"
