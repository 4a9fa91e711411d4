"""The node pools that a group stands for, with every default and override applied."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pulumi_slicefleet.spec.names import ACCELERATOR_NETWORK_LABEL
from pulumi_slicefleet.spec.shapes import Shape
from pulumi_slicefleet.spec.site import Site
from pulumi_slicefleet.spec.slices import Capacity, ResolvedSettings, SliceGroupSpec


@dataclass(frozen=True)
class PoolSettings:
    """A pool as GKE is told it and tells it back, so that wanted and live ones compare."""

    machine_type: str
    topology: str | None
    """None on a single host, and where a workload policy carries it."""
    workload_policy: str | None
    zone: str
    capacity: Capacity
    reservation: str | None
    version: str | None
    max_pods_per_node: int
    disk_size_gb: int
    maintenance_interval: str | None
    accelerator_network: bool
    service_account: str | None
    labels: Mapping[str, str]
    workload_identity: bool | None = None
    """None where no edit can change it: in a cluster of our own making, and on an adopted pool."""


@dataclass(frozen=True)
class Pool:
    """One slice."""

    name: str
    group: str
    index: int
    shape: Shape
    settings: PoolSettings
    origin: ResolvedSettings = field(repr=False)

    def key_of(self, setting: str) -> tuple[str, ...]:
        """The stack key that decides a field of `SliceGroupSpec` for this slice."""
        return ("slices", self.group, *self.origin.key_of(setting))


def pools_of(
    site: Site,
    group: str,
    spec: SliceGroupSpec,
    service_account: str | None,
    workload_identity: bool | None = None,
) -> list[Pool]:
    shape = spec.shape
    policy = spec.workload_policy or shape.workload_policy
    pools = []
    for index, settled in spec.settled().items():
        stated = settled.settings
        driver = {ACCELERATOR_NETWORK_LABEL: "true"} if stated.accelerator_network else {}
        settings = PoolSettings(
            machine_type=shape.machine_type,
            topology=shape.topology if shape.is_multi_host and not policy else None,
            workload_policy=policy,
            zone=stated.zone or site.zone,
            capacity=stated.capacity or "on-demand",
            reservation=stated.reservation,
            version=stated.version,
            max_pods_per_node=stated.max_pods_per_node,
            disk_size_gb=stated.disk_size_gb,
            maintenance_interval=stated.maintenance_interval,
            accelerator_network=stated.accelerator_network,
            service_account=service_account,
            labels={**stated.labels, **driver},
            workload_identity=workload_identity,
        )
        pools.append(Pool(site.pool_name(group, index), group, index, shape, settings, settled))
    return pools


def slices_by_shape(shapes: Iterable[Shape], pools: Iterable[Pool]) -> dict[Shape, int]:
    """How many of `pools` have each shape; a shape with none stays in, at zero."""
    counts = dict.fromkeys(shapes, 0)
    for pool in pools:
        counts[pool.shape] += 1
    return counts
