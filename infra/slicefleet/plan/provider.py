"""What an edit of the provider's own settings does. No resource's inputs show it."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.resources import kind_of
from pulumi_slicefleet.resources.google import GOOGLE_PROVIDER
from slicefleet.plan.steps import PlannedStep
from slicefleet.stacks import Stack

if TYPE_CHECKING:
    from pulumi_slicefleet.program.recording import Recorded

_LABELS = ("gcp:defaultLabels", "gcp:addPulumiAttributionLabel")
_IN_THE_SPEC = ("gcp:project", "gcp:zone")


def with_provider_steps(
    steps: list[PlannedStep], base: Stack, stack: Stack, resources: Iterable["Recorded"]
) -> Iterator[PlannedStep]:
    """`resources` are those of the new stack."""
    old, new = _settings(base), _settings(stack)
    changed = sorted(key for key in old | new if old.get(key) != new.get(key))
    yield from steps
    if not changed:
        return
    if not any(step.type == GOOGLE_PROVIDER for step in steps):
        yield PlannedStep(str(Effect.UPDATE), GOOGLE_PROVIDER, "provider", _causes(changed))
    if labels := [key for key in changed if key in _LABELS]:
        planned = {(step.type, step.name) for step in steps}
        for each in resources:
            if kind_of(each.type).labels_input and (each.type, each.name) not in planned:
                yield PlannedStep(str(Effect.UPDATE), each.type, each.name, _causes(labels))


def _causes(keys: list[str]) -> tuple[str, ...]:
    """With no values, since a provider's setting may be a credential."""
    return tuple(f"{key} changes" for key in keys)


def _settings(stack: Stack) -> dict[str, object]:
    return {
        key: _meaning(text)
        for key, text in (stack.config.values or {}).items()
        if key.startswith("gcp:") and key not in _IN_THE_SPEC
    }


def _meaning(text: str) -> object:
    """The order of a mapping's keys is no change."""
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text)
    return text
