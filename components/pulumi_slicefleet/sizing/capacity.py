"""How much of its network a fleet uses, and how far it can grow."""

import bisect
from dataclasses import dataclass, replace

from pulumi_slicefleet.sizing.addresses import address_count, node_capacity, pod_block_size
from pulumi_slicefleet.sizing.system_pool import counted_cpu_pools, nodes_for_fleet, system_pool
from pulumi_slicefleet.spec.fleet import FleetSpec

SPARE_NODES = 1
"""The temporary default pool's node at creation; later, the extra CPU node during an upgrade."""


@dataclass(frozen=True)
class AddressUse:
    nodes: int
    pod_addresses: int


def address_use(spec: FleetSpec) -> AddressUse:
    """With each pool at its own block size."""
    pools = [*spec.pools(), *counted_cpu_pools(spec), replace(system_pool(spec), nodes=SPARE_NODES)]
    return AddressUse(
        sum(pool.size.nodes for pool in pools),
        sum(pool.size.nodes * pod_block_size(pool.settings.max_pods_per_node) for pool in pools),
    )


@dataclass(frozen=True)
class Ceiling:
    """The most slices that a group can have, with the other groups as they are."""

    by_node_range: int
    by_pod_range: int

    @property
    def slices(self) -> int:
        return min(self.by_node_range, self.by_pod_range)


def slice_ceilings(spec: FleetSpec) -> dict[str, Ceiling]:
    """For a fleet that fits today. The system pool grows along with each group."""
    used, system, tpu_vms = address_use(spec), system_pool(spec), spec.tpu_vms
    free_nodes = node_capacity(spec.network.node_range) - used.nodes
    free_pod_addresses = address_count(spec.network.pod_range) - used.pod_addresses

    def more_vms(free: int, per_vm: int, per_cpu_node: int) -> int:
        def cost(vms: int) -> int:
            grown = 0 if spec.cluster.system_pool.count else nodes_for_fleet(tpu_vms + vms)
            return vms * per_vm + max(0, grown - system.nodes) * per_cpu_node

        return bisect.bisect_right(range(1, max(0, free) + 1), free, key=cost)

    system_block = pod_block_size(system.settings.max_pods_per_node)
    return {
        name: Ceiling(
            group.count + more_vms(free_nodes, 1, 1) // group.shape.vms,
            group.count
            + more_vms(free_pod_addresses, pod_block_size(group.max_pods_per_node), system_block)
            // group.shape.vms,
        )
        for name, group in sorted(spec.slices.items())
    }
