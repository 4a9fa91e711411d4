"""Leave an adopted resource as it was found, but for what the stack asks to change.

Everything is ignored, and then single inputs are let through. The other way round, any setting
that we had not thought of would be reset, and many of them replace the resource.
"""

import inspect
from collections.abc import Collection

import pulumi_gcp as gcp

from pulumi_slicefleet.changes.losses import differences
from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.observe.model import FleetReader
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.pools import Pool, PoolSettings

_NODE_CONFIG = "nodeConfig"


def inputs_of(args: type, *, but: Collection[str] = ()) -> list[str]:
    """Every input that one of the SDK's `Args` classes has, as the engine spells it."""
    names = (name for name, _ in inspect.getmembers(args, lambda each: isinstance(each, property)))
    return [each for each in map(engine_name, names) if each not in but]


def engine_name(name: str) -> str:
    # Pydantic's `to_camel` would put the s of k8s in capitals.
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def adopted_slices(spec: FleetSpec, reader: FleetReader | None) -> dict[str, PoolSettings]:
    """Those that still stand as they were found. With no reader, all are taken to."""
    if spec.adopted is None:
        return {}
    recorded = spec.adopted.pools(spec.site)
    if reader is None:
        return {pool.name: pool.settings for pool in spec.pools() if pool.name in recorded}
    live = reader.cluster(spec.site)
    return {
        name: pool.settings
        for name, pool in (live.pools.items() if live else ())
        if name in recorded and (pool.is_adopted or pool.fleet is None)
    }


def left_as_found(wanted: Pool, found: PoolSettings) -> list[str]:
    """The inputs to ignore. None where the edit replaces the slice: our metadata then does that."""
    edits = differences(wanted, found)
    if any(edit.effect is Effect.REPLACE for edit in edits):
        return []
    paths = {edit.path for edit in edits}
    nested = {path.partition(".")[2] for path in paths if path.startswith(f"{_NODE_CONFIG}.")}
    if not nested:
        return inputs_of(gcp.container.NodePoolArgs, but=paths)
    if "diskSizeGb" in nested:
        nested.add("bootDisk")  # GKE gives the size under both names
    fields = inputs_of(gcp.container.NodePoolNodeConfigArgs, but=nested)
    return [
        *inputs_of(gcp.container.NodePoolArgs, but={*paths, _NODE_CONFIG}),
        *(f"{_NODE_CONFIG}.{field}" for field in fields),
    ]
