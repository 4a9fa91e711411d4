"""The state of a stack that has just adopted its cluster.

As in deploy/repair.py, and for its reasons, records are written and then refreshed. They start
from what the program itself declares, so their URNs are the ones that `up` will ask for.
"""

import uuid
from collections.abc import Collection
from importlib import metadata
from typing import TYPE_CHECKING

from pulumi_slicefleet.changes import applied
from pulumi_slicefleet.changes.applied import Applied
from pulumi_slicefleet.resources import CLUSTER, POOL, STACK
from slicefleet.engine.state import Record, StackState
from slicefleet.stacks import Stack

if TYPE_CHECKING:
    from pulumi_slicefleet.testing import Recorded

_PROVIDER = "pulumi:providers:gcp"
_GUARD = "slicefleet:index:DeletionGuard"


def adopted_records(stack: Stack, project: str, pools: Collection[str]) -> list[Record]:
    """`project` is the Pulumi project's name."""
    from pulumi_slicefleet.testing import record_config

    spec, site = stack.spec, stack.spec.site
    prefix = f"urn:pulumi:{stack.name}::{project}::"
    root = {
        "urn": f"{prefix}{STACK}::{project}-{stack.name}",
        "type": STACK,
        "outputs": {applied.OUTPUT: Applied.of(spec).as_output()},
    }
    provider = _default_provider(prefix, site.project, site.zone)
    records: list[Record] = [root, provider]

    recording = record_config(stack.config)
    declared = {each.urn: each for each in recording.all}

    def placed(resource: "Recorded") -> Record:
        """Its record, once those of its parents are in place."""
        parent = placed(declared[resource.parent]) if resource.parent in declared else root
        if parent not in records:
            records.append(parent)
        urn = prefix + resource.urn.split("::", 2)[2]
        return {"urn": urn, "type": resource.type, "parent": parent["urn"]}

    def live(resource: "Recorded", live_id: str, after: list[str]) -> str:
        record = placed(resource) | {
            "custom": True,
            "id": live_id,
            "inputs": dict(resource.inputs),
            "provider": f"{provider['urn']}::{provider['id']}",
            "dependencies": after,
        }
        records.append(record)
        return str(record["urn"])

    cluster = live(recording.one(CLUSTER), site.cluster_id, [])
    slices = [
        live(pool, site.pool_id(pool.name), [cluster])
        for pool in recording.of_type(POOL)
        if pool.name in pools
    ]
    # From the first moment, or a destroy before the first `up` would take every slice.
    guard = next(each for each in recording.all if each.type == _GUARD)
    records.append(placed(guard) | {"protect": guard.protect, "dependencies": [cluster, *slices]})
    return records


def unread(records: list[Record]) -> list[Record]:
    """With no outputs. The provider then reads each resource as for an import; and until the stack
    has its own, the program refuses to run."""
    return [record | {"outputs": {}} if record["type"] == STACK else record for record in records]


def filled_in(records: list[Record], read: StackState) -> list[Record]:
    """Only outputs are taken: the inputs that an import guesses can fail the provider's checks."""
    outputs = {each["urn"]: each.get("outputs") for each in read.resources if each.get("custom")}
    return [
        record | {"outputs": outputs[record["urn"]]} if record.get("custom") else record
        for record in records
    ]


def _default_provider(prefix: str, project: str, zone: str) -> Record:
    """As the engine would make it from the stack's `gcp:` keys."""
    version = metadata.version("pulumi-gcp")
    settings = {"project": project, "zone": zone, "version": version}
    return {
        "urn": f"{prefix}{_PROVIDER}::default_{version.replace('.', '_')}",
        "type": _PROVIDER,
        "custom": True,
        "id": str(uuid.uuid4()),
        "inputs": settings,
        "outputs": settings,
    }
