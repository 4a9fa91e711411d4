"""Whether a step of the engine's destroys something, from the step alone."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pulumi_slicefleet.changes.diff import compare
from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.plain_data import holds, value_at
from pulumi_slicefleet.resources import CLUSTER, POOL, kind_of
from pulumi_slicefleet.spec.job_labels import KUEUE_API

HOOK = "slicefleet-guard"
"""Stored states call the hook by this name, so it may never change."""

QUEUE = f"kubernetes:{KUEUE_API}:ClusterQueue"
"""It goes only with its cluster, and before any pool: the first sign of a cluster's replacement."""

_SIZE = ("nodeCount", "autoscaling")


@dataclass(frozen=True)
class Step:
    """What the engine is about to do to something that exists. Inputs are in camelCase."""

    op: Literal["delete", "replace", "update"]
    type: str
    name: str
    id: str
    old_inputs: Mapping[str, Any] = field(default_factory=dict)
    new_inputs: Mapping[str, Any] = field(default_factory=dict)
    old_outputs: Mapping[str, Any] = field(default_factory=dict)
    differing: Collection[str] = ()
    """The inputs on which the provider found a difference. Only a preview tells."""
    is_retained: bool = False
    ignored: Collection[str] = ()
    """The inputs that the provider was told to leave alone. Only a hook knows."""

    def may_change(self, path: str) -> bool:
        """Of an input that is sent as before."""
        if self.differing:
            return any(f"{each}.".startswith(f"{path}.") for each in self.differing)
        return not any(f"{path}.".startswith(f"{each}.") for each in self.ignored)


@dataclass(frozen=True)
class Harm:
    op: Literal["delete"] | Effect
    inputs: tuple[str, ...] = ()
    """Those to blame, where they are known."""


def is_queue(token: str) -> bool:
    return token.removesuffix("Patch") == QUEUE


def is_watched(token: str) -> bool:
    return token in (POOL, CLUSTER) or is_queue(token) or kind_of(token).holds_data


def is_deletion_a_loss(token: str, *, is_retained: bool) -> bool:
    return is_watched(token) and (is_queue(token) or not is_retained)


def harm_of(step: Step, *, is_slice: bool = False) -> Harm | None:
    if not is_watched(step.type):
        return None
    if step.op != "update":
        if not is_deletion_a_loss(step.type, is_retained=step.is_retained):
            return None
        return (
            Harm("delete") if step.op == "delete" else Harm(Effect.REPLACE, tuple(step.differing))
        )
    found = dict(_harmful_updates(step, is_slice))
    if not found:
        return None
    is_known = any(effect is not Effect.UNKNOWN for effect in found.values())
    return Harm(Effect.RECREATE_NODES if is_known else Effect.UNKNOWN, tuple(found))


def _harmful_updates(step: Step, is_slice: bool) -> Iterator[tuple[str, Effect]]:
    kind = kind_of(step.type)
    for change in compare(step.type, step.old_inputs, step.new_inputs):
        is_resize = is_slice and change.path.partition(".")[0] in _SIZE
        effect = Effect.RECREATE_NODES if is_resize else change.effect
        if change.new is None:
            # The inputs of what was read from the cloud hold every default, most of them empty.
            is_change = bool(change.old) and not kind.holds_data
        else:
            is_change = not holds(value_at(step.old_outputs, change.path), change.new)
        if is_change and effect is not Effect.UPDATE:
            yield change.path, effect

    # After a refresh the provider also undoes what was changed by hand.
    for rule in kind.rules:
        was, sent = value_at(step.old_outputs, rule.path), value_at(step.new_inputs, rule.path)
        differs = was and sent and not holds(was, sent)
        if differs and rule.effect is Effect.RECREATE_NODES and step.may_change(rule.path):
            yield rule.path, rule.effect
    for path in step.differing:
        is_sent = value_at(step.new_inputs, path) is not None
        if kind.rule_at(path).effect is Effect.UNKNOWN and not (is_sent or kind.holds_data):
            yield path, Effect.UNKNOWN
