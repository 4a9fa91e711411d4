"""The sandbox as a backend: the real engine, on a stand-in for the cloud."""

import sys
from collections.abc import Collection, Sequence
from functools import cached_property

from pulumi_slicefleet._sdk import Record
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.findings import Finding
from pulumi_slicefleet.observe.adopted import claiming, record_in
from pulumi_slicefleet.spec.site import Site
from slicefleet.backends.job_services import JobServices
from slicefleet.backends.sandbox.conditions import Conditions
from slicefleet.backends.sandbox.reader import SandboxReader
from slicefleet.backends.sandbox.store import CLOSED, Resource, Store
from slicefleet.backends.sandbox.workspace import Workspace
from slicefleet.caller import Caller
from slicefleet.engine.process import Engine
from slicefleet.events import SandboxOpened
from slicefleet.stacks import Stack


class SandboxBackend:
    """Nothing is written to disk until the engine is asked for."""

    is_sandbox = True

    def __init__(self, stack: Stack, caller: Caller, conditions: Conditions) -> None:
        self.stack = stack
        self._caller, self._conditions = caller, conditions
        self._workspace = Workspace(stack.name)
        caller.tell(SandboxOpened(self._workspace.folder))
        reader = SandboxReader(self._workspace.store, conditions)
        self.reader = claiming(reader, record_in(stack.config.values or {}))
        if conditions.faults:
            live, wanted = reader.cluster(stack.spec.site), stack.spec.pools()
            conditions.require_pools({*(live.pools if live else ()), *(p.name for p in wanted)})

    @cached_property
    def engine(self) -> Engine:
        engine = self._workspace.engine(self.stack, self._conditions, self._caller)
        if not self._workspace.has_state(self.stack):
            engine.call("stack", "select", "--create")
        return engine

    def preflight(self) -> Sequence[Finding]:
        """The stand-in has no APIs to enable, no quota and no reservations."""
        return ()

    def set_closed(self, site: Site, pools: Collection[str]) -> set[str]:
        store, cluster = Store(self._workspace.store), site.cluster_id
        with store.transaction():
            reopened = [
                each for each in store.find(type=CLOSED, cluster=cluster) if each.id not in pools
            ]
            for each in reopened:
                store.remove(each)
            for name in pools:
                store.put(Resource({}, {}, CLOSED, name, cluster))
        return {each.id for each in reopened}

    def job_services(self) -> JobServices:
        from slicefleet.backends.sandbox.jobs.records import Records
        from slicefleet.backends.sandbox.jobs.services import SandboxJobServices

        if not sys.platform.startswith("linux"):
            raise SlicefleetError(
                "The sandbox runs jobs only on Linux, because a job's wrapper reads /proc.",
                "Use a Linux container or VM. `slicefleet sandbox occupy` works anywhere.",
            )
        if self.reader.cluster(self.stack.spec.site) is None:
            raise SlicefleetError(
                f"The sandbox has no cluster {self.stack.spec.name}.",
                f"Make it with `slicefleet up {self.stack.name} --sandbox`.",
            )
        return SandboxJobServices(Records(Store(self._workspace.store)), self.stack.spec)

    def find_generated_ids(self, record: Record) -> list[str] | None:
        found = Store(self._workspace.store).find(type=record["type"])
        return [each.id for each in found if each.inputs == record["inputs"]]

    def forget_unfinished_release(self, site: Site, release_id: str) -> None:
        """Here an install happens whole or not at all."""
