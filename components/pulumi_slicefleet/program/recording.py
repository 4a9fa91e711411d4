"""Run a program with no engine and no cloud, and see what it declares.

`render`, `plan` and `adopt` rest on this, and `pulumi_slicefleet.testing` offers it to users.
"""

import os
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import isawaitable
from pathlib import Path
from typing import Any

from pulumi_slicefleet import _sdk
from pulumi_slicefleet.observe.model import EmptyReader, FleetReader
from pulumi_slicefleet.program.previous_run import NOTE_TYPE
from pulumi_slicefleet.program.run import deploy
from pulumi_slicefleet.stackfile.config import SECRET, StackConfig, read_config
from pulumi_slicefleet.stackfile.project import NAMESPACE, find_project, read_limited

UNKNOWN = "<unknown>"
"""Stands for a value that only the cloud can give."""


@dataclass(frozen=True)
class Recorded:
    """One resource, as the engine would be told it."""

    urn: str
    type: str
    name: str
    inputs: Mapping[str, Any]
    """In camelCase, with `<unknown>` and `<secret>` in place of such values."""
    is_component: bool
    parent: str | None
    depends_on: frozenset[str]
    """URNs."""
    input_dependencies: Mapping[str, frozenset[str]]
    """For each input, the URNs whose outputs it is made from."""
    provider: str | None
    deleted_with: str | None
    protect: bool
    retain_on_delete: bool
    delete_before_replace: bool
    ignore_changes: tuple[str, ...]
    replace_on_changes: tuple[str, ...]
    revealed_inputs: Mapping[str, Any] = field(repr=False)
    """With secrets' values in place, for comparing."""


@dataclass(frozen=True)
class Recording:
    """What a program declared. Iterating gives the real resources, by type and name."""

    all: Sequence[Recorded]
    """Components too."""
    outputs: Mapping[str, Any]

    def __iter__(self) -> Iterator[Recorded]:
        return (resource for resource in self.all if not resource.is_component)

    def of_type(self, kind: str) -> list[Recorded]:
        """`kind` is a whole type token or its last part, such as `NodePool`."""
        return [each for each in self if kind in (each.type, each.type.rpartition(":")[2])]

    def one(self, kind: str, name: str | None = None) -> Recorded:
        found = [each for each in self.of_type(kind) if name in (None, each.name)]
        if len(found) != 1:
            names = [each.name for each in self.of_type(kind)]
            raise LookupError(f"Wanted one {kind} {name or ''}, and the program has {names}.")
        return found[0]

    def waits_for(self, resource: Recorded, other: Recorded) -> bool:
        """Whether `resource` comes after `other`, directly or not."""
        by_urn = {each.urn: each for each in self.all}
        seen, ahead = set[str](), [resource.urn]
        while ahead:
            current = by_urn[ahead.pop()]
            needs = {*current.depends_on, current.provider or ""} & by_urn.keys()
            ahead += needs - seen
            seen |= needs
        return other.urn in seen


def record(program: Callable[[], object]) -> Recording:
    """Preview `program`, a plain or async function that makes resources."""

    async def finish() -> None:
        if isawaitable(result := program()):
            await result

    registered, outputs = _sdk.preview_offline(finish, NAMESPACE, "test")
    recorded = (_recorded(each) for each in registered if each.type != NOTE_TYPE)
    return Recording(sorted(recorded, key=lambda each: (each.type, each.name)), _plain(outputs))


def record_config(config: StackConfig, reader: FleetReader | None = None) -> Recording:
    """Preview the real program, by default against an empty cloud."""

    def program() -> Awaitable[object]:
        return deploy(config, reader or EmptyReader())

    return record(program)


def record_stack(path: str | os.PathLike[str]) -> Recording:
    """Preview the real program on a stack file. Raises `InvalidStackError` as `check` refuses."""
    file = Path(path)
    return record_config(read_config(read_limited(file), str(file), find_project(file.parent)))


def _recorded(resource: _sdk.Registration) -> Recorded:
    ours = {
        "inputs": _plain(resource.inputs),
        "revealed_inputs": _plain(resource.inputs, reveal=True),
        "depends_on": frozenset(urn for urn in resource.depends_on if NOTE_TYPE not in urn),
    }
    return Recorded(**(vars(resource) | ours))


def _plain(value: Any, reveal: bool = False) -> Any:
    if isinstance(value, _sdk.Secret):
        return _plain(value.value, reveal) if reveal else SECRET
    if isinstance(value, dict):
        return {name: _plain(each, reveal) for name, each in value.items()}
    if isinstance(value, list):
        return [_plain(item, reveal) for item in value]
    return UNKNOWN if isinstance(value, _sdk.UnknownValue) else value
