"""Leave an adopted resource as it was found, but for what the stack asks to change.

Everything is ignored, and then single inputs are let through. The other way round, any setting
that we had not thought of would be reset, and many of them replace the resource.
"""

import pulumi_gcp as gcp

from pulumi_slicefleet.cloud.input_names import inputs_of
from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.observe.adopted import still_as_found
from pulumi_slicefleet.observe.model import FleetReader
from pulumi_slicefleet.pools.differences import differences
from pulumi_slicefleet.pools.model import Pool
from pulumi_slicefleet.pools.settings import PoolSettings
from pulumi_slicefleet.spec.fleet import FleetSpec

_NODE_CONFIG = "nodeConfig"


def adopted_slices(spec: FleetSpec, reader: FleetReader | None) -> dict[str, PoolSettings]:
    """Those that still stand as they were found. With no reader, all are taken to."""
    recorded = spec.cluster_plan.adopted_pools
    if reader is None or not recorded:
        return {pool.name: pool.settings for pool in spec.pools() if pool.is_adopted}
    live = reader.cluster(spec.site)
    found = still_as_found(live, recorded) if live else {}
    return {name: pool.settings for name, pool in found.items()}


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
