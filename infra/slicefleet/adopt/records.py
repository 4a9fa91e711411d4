"""The state of a stack that has just adopted its cluster.

As in engine/repair.py, and for its reasons, records are written and then refreshed. They start
from what the program itself declares, so their URNs are the ones that `up` will ask for.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING

from pulumi_slicefleet import _sdk
from pulumi_slicefleet._sdk import STACK, Record
from pulumi_slicefleet.changes import applied
from pulumi_slicefleet.changes.applied import Applied
from pulumi_slicefleet.resources import CLUSTER, POOL
from pulumi_slicefleet.resources.components import DELETION_GUARD
from slicefleet.engine.state import StackState
from slicefleet.stacks import Stack

if TYPE_CHECKING:
    from pulumi_slicefleet.program.recording import Recorded


def adopted_records(stack: Stack, project: str, pools: Collection[str]) -> list[Record]:
    """`project` is the Pulumi project's name."""
    from pulumi_slicefleet.program.recording import record_config

    spec, site = stack.spec, stack.spec.site
    root = _sdk.stack_record(project, stack.name, {applied.OUTPUT: Applied.of(spec).as_output()})
    config = {"project": site.project, "zone": site.zone}
    provider, reference = _sdk.default_provider_record(root["urn"], "gcp", config)
    records: list[Record] = [root, provider]

    recording = record_config(stack.config)
    declared = {each.urn: each for each in recording.all}

    def parent_of(resource: "Recorded") -> str:
        """Its parent's URN, once that one's record and those above it are in place."""
        parent = component(declared[resource.parent]) if resource.parent in declared else root
        if parent not in records:
            records.append(parent)
        return str(parent["urn"])

    def component(resource: "Recorded") -> Record:
        return _sdk.component_record(parent_of(resource), resource.type, resource.name)

    def live(resource: "Recorded", live_id: str, after: list[str]) -> str:
        record = _sdk.custom_record(
            parent_of(resource),
            resource.type,
            resource.name,
            resource_id=live_id,
            inputs=dict(resource.inputs),
            provider=reference,
            after=after,
        )
        records.append(record)
        return str(record["urn"])

    cluster = live(recording.one(CLUSTER), site.cluster_id, [])
    slices = [
        live(pool, site.pool_id(pool.name), [cluster])
        for pool in recording.of_type(POOL)
        if pool.name in pools
    ]
    # From the first moment, or a destroy before the first `up` would take every slice.
    guard = next(each for each in recording.all if each.type == DELETION_GUARD)
    records.append(_sdk.guarding(component(guard), [cluster, *slices], protect=guard.protect))
    return records


def unread(records: list[Record]) -> list[Record]:
    """With no outputs. The provider then reads each resource as for an import; and until the stack
    has its own, the program refuses to run."""
    return [record | {"outputs": {}} if record["type"] == STACK else record for record in records]


def filled_in(records: list[Record], read: StackState) -> list[Record]:
    """Only outputs are taken: the inputs that an import guesses can fail the provider's checks."""
    outputs = {each["urn"]: each.get("outputs") for each in read.resources}
    return [
        record | {"outputs": outputs[record["urn"]]} if _sdk.is_custom(record) else record
        for record in records
    ]
