"""From the event of a step to the step that the guards judge."""

import re
from typing import Any

from pulumi_slicefleet import _sdk
from pulumi_slicefleet.changes.steps import Step, is_watched
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.resources.components import is_ours

_OPS: dict[str, Any] = {
    "delete": "delete",
    "update": "update",
    **dict.fromkeys(
        ("replace", "create-replacement", "delete-replaced", "import-replacement"), "replace"
    ),
}
_DERIVED = re.compile(r"\b(effective[A-Z]|terraformLabels|pulumiLabels)")
"""Outputs that the provider works out from inputs, and reports beside them."""


def step_in(event: Json) -> Step | None:
    """None unless it changes something that exists, is guarded, and is a part of our components."""
    old, new = event.get("old") or {}, event.get("new") or {}
    if not (event["op"] in _OPS and old.get("id") and is_watched(event["type"])):
        return None
    if not any(is_ours(each) for each in _sdk.ancestor_types_in(event["urn"])):
        return None
    paths = event.get("detailedDiff") or event.get("diffs") or event.get("keys") or ()
    whole = dict.fromkeys(path.partition("[")[0] for path in paths)  # a list or a map, not its item
    differing = [path for path in whole if not _DERIVED.search(path)]
    old_inputs, new_inputs, old_outputs = (
        _sdk.without_bookkeeping(each or {})
        for each in (old.get("inputs"), new.get("inputs"), old.get("outputs"))
    )
    return Step(
        _OPS[event["op"]],
        event["type"],
        _sdk.name_in(event["urn"]),
        old["id"],
        old_inputs,
        _with_changed_secrets(new_inputs, differing),
        old_outputs,
        differing,
        _sdk.is_retained(old),
    )


def _with_changed_secrets(value: Any, differing: list[str], path: str = "") -> Any:
    """Every secret reads the same in an event, so the provider's word tells which have changed."""
    if _sdk.is_masked(value):
        is_changed = any(each.startswith(path) or path.startswith(each) for each in differing)
        return "a new secret" if is_changed else value
    if isinstance(value, dict):
        return {
            name: _with_changed_secrets(each, differing, f"{path}.{name}".lstrip("."))
            for name, each in value.items()
        }
    if isinstance(value, list):
        return [_with_changed_secrets(each, differing, path) for each in value]
    return value
