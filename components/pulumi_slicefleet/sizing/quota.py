"""The regional Compute Engine quota that a fleet takes ("Deploy TPU workloads in GKE")."""

from collections import Counter
from collections.abc import Iterable

from pulumi_slicefleet.pools.model import CpuPool, NodePoolPlan, Pool
from pulumi_slicefleet.sizing.machines import machine_size
from pulumi_slicefleet.sizing.system_pool import node_pools
from pulumi_slicefleet.spec.fleet import FleetSpec

DISK_QUOTA = "Persistent Disk SSD (GB)"
ADDRESS_QUOTA = "In-use IP addresses"
CPU_QUOTA = "CPUs"


def chip_quota(pool: Pool) -> str | None:
    """None on a reservation, which needs no chip quota. Flex-start draws on the spot quota."""
    generation, capacity = pool.shape.generation, pool.settings.capacity
    if capacity == "reserved":
        return None
    return generation.quota if capacity == "on-demand" else generation.spot_quota


def quota_of(pools: Iterable[NodePoolPlan]) -> Counter[str]:
    needed: Counter[str] = Counter()
    for pool in pools:
        nodes, settings = pool.size.nodes, pool.settings
        if isinstance(pool, Pool) and (chips := chip_quota(pool)):
            needed[chips] += pool.shape.chips
        needed[DISK_QUOTA] += nodes * settings.disk_size_gb
        needed[ADDRESS_QUOTA] += nodes
        if isinstance(pool, CpuPool) and (machine := machine_size(settings.machine_type)):
            needed[CPU_QUOTA] += nodes * machine.millicpu // 1000
    return +needed


def fleet_quota(spec: FleetSpec) -> Counter[str]:
    return quota_of(node_pools(spec))
