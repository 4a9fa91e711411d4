"""The regional Compute Engine quota that a fleet takes ("Deploy TPU workloads in GKE")."""

from collections import Counter
from collections.abc import Iterable

from pulumi_slicefleet.sizing.machines import machine_size
from pulumi_slicefleet.sizing.system_pool import system_nodes
from pulumi_slicefleet.spec.cluster import SYSTEM_DISK_GB
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.pools import Pool

DISK_QUOTA = "Persistent Disk SSD (GB)"
ADDRESS_QUOTA = "In-use IP addresses"
CPU_QUOTA = "CPUs"


def chip_quota(pool: Pool) -> str | None:
    """None on a reservation, which needs no chip quota. Flex-start draws on the spot quota."""
    generation, capacity = pool.shape.generation, pool.settings.capacity
    if capacity == "reserved":
        return None
    return generation.quota if capacity == "on-demand" else generation.spot_quota


def slice_quota(pools: Iterable[Pool]) -> Counter[str]:
    needed: Counter[str] = Counter()
    for pool in pools:
        if chips := chip_quota(pool):
            needed[chips] += pool.shape.chips
        needed[DISK_QUOTA] += pool.shape.vms * pool.settings.disk_size_gb
        needed[ADDRESS_QUOTA] += pool.shape.vms
    return needed


def system_quota(spec: FleetSpec) -> Counter[str]:
    if spec.adopted:  # which keeps the CPU pools that it has
        return Counter()
    nodes = system_nodes(spec)
    needed = Counter({DISK_QUOTA: nodes * SYSTEM_DISK_GB, ADDRESS_QUOTA: nodes})
    if machine := machine_size(spec.cluster.system_pool.machine_type):
        needed[CPU_QUOTA] = nodes * machine.millicpu // 1000
    return needed


def fleet_quota(spec: FleetSpec) -> Counter[str]:
    return slice_quota(spec.pools()) + system_quota(spec)
