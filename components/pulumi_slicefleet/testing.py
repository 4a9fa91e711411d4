"""Run a program with no engine and no cloud, and see what it declares.

This is what `slicefleet render` and `plan` use, and it is meant for your own unit tests too.
"""

import asyncio
import contextvars
import logging
import os
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from inspect import isawaitable
from pathlib import Path
from typing import Any

import pulumi
from google.protobuf import json_format
from pulumi.runtime import mocks, rpc, settings
from pulumi.runtime.proto import resource_pb2
from pulumi.runtime.stack import run_pulumi_func

from pulumi_slicefleet.observe.model import EmptyReader, FleetReader
from pulumi_slicefleet.program.previous_run import NOTE_TYPE
from pulumi_slicefleet.program.run import deploy
from pulumi_slicefleet.resources import STACK
from pulumi_slicefleet.stackfile.config import SECRET, StackConfig, read_config
from pulumi_slicefleet.stackfile.project import NAMESPACE, find_project, read_limited

UNKNOWN = "<unknown>"
"""Stands for a value that only the cloud can give."""

_SILENT = logging.Logger("slicefleet.testing", logging.CRITICAL)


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

    async def run() -> Recording:
        monitor = _Recorder()
        mocks.set_mocks(
            monitor.mocks, NAMESPACE, "test", preview=True, logger=_SILENT, monitor=monitor
        )

        async def finish() -> None:
            result = program()
            if isawaitable(result):
                await result
            root = settings.get_root_resource()
            exports = await rpc.serialize_properties(getattr(root, "outputs", {}), {})
            outputs.update(_plain(json_format.MessageToDict(exports)))

        outputs: dict[str, Any] = {}
        await run_pulumi_func(finish)
        return Recording(sorted(monitor.recorded, key=lambda each: (each.type, each.name)), outputs)

    # Pulumi keeps a run's settings in context variables and the thread's event loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(contextvars.Context().run, asyncio.run, run()).result()


def record_config(config: StackConfig, reader: FleetReader | None = None) -> Recording:
    """Preview the real program, by default against an empty cloud."""

    def program() -> Awaitable[object]:
        return deploy(config, reader or EmptyReader())

    return record(program)


def record_stack(path: str | os.PathLike[str]) -> Recording:
    """Preview the real program on a stack file. Raises `InvalidStackError` as `check` refuses."""
    file = Path(path)
    return record_config(read_config(read_limited(file), str(file), find_project(file.parent)))


class _NoCloud(mocks.Mocks):
    def new_resource(self, args: mocks.MockResourceArgs) -> tuple[str, dict[str, Any]]:
        """Reached only by reads, such as a StackReference: they find an empty stack."""
        return args.name, {"outputs": {}}

    def call(self, args: mocks.MockCallArgs) -> tuple[dict[str, Any], None]:
        raise AssertionError(f"The program called {args.token}, which needs credentials.")


class _Recorder(mocks.MockMonitor):
    """Pulumi's mocks are not told dependencies or options, so this listens one level below."""

    def __init__(self) -> None:
        super().__init__(_NoCloud())
        self.recorded: list[Recorded] = []
        self._urns: set[str] = set()

    def make_urn(self, parent: str, type_: str, name: str) -> str:
        """The engine's form, in which every ancestor's type counts."""
        ancestors = parent.split("::")[2] if parent else STACK
        lineage = type_ if ancestors == STACK else f"{ancestors}${type_}"
        return f"urn:pulumi:{pulumi.get_stack()}::{pulumi.get_project()}::{lineage}::{name}"

    def RegisterResource(self, request: Any) -> Any:  # noqa: N802 (gRPC's name)
        urn = self.make_urn(request.parent, request.type, request.name)
        if urn in self._urns:
            raise AssertionError(f"Two resources have the URN {urn}.")
        self._urns.add(urn)
        if request.type not in (STACK, NOTE_TYPE):
            self.recorded.append(_recorded(urn, request))
        # As in a preview: inputs come back, and whatever else the cloud would say is unknown.
        return resource_pb2.RegisterResourceResponse(urn=urn, object=request.object)


def _recorded(urn: str, request: Any) -> Recorded:
    inputs = json_format.MessageToDict(request.object)
    return Recorded(
        urn=urn,
        type=request.type,
        name=request.name,
        inputs=_plain(inputs),
        revealed_inputs=_plain(inputs, reveal=True),
        is_component=not request.custom,
        parent=request.parent or None,
        depends_on=frozenset(urn for urn in request.dependencies if NOTE_TYPE not in urn),
        input_dependencies={
            name: frozenset(each.urns) for name, each in request.propertyDependencies.items()
        },
        provider=request.provider.rpartition("::")[0] or None,
        deleted_with=request.deletedWith or None,
        protect=request.protect,
        retain_on_delete=request.retainOnDelete,
        delete_before_replace=request.deleteBeforeReplace,
        ignore_changes=tuple(request.ignoreChanges),
        replace_on_changes=tuple(request.replaceOnChanges),
    )


def _plain(value: Any, reveal: bool = False) -> Any:
    if isinstance(value, dict):
        if rpc.is_rpc_secret(value):
            return _plain(value["value"], reveal) if reveal else SECRET
        return {name: _plain(value[name], reveal) for name in sorted(value)}
    if isinstance(value, list):
        return [_plain(item, reveal) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return UNKNOWN if value == rpc.UNKNOWN else value
