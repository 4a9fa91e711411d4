"""What follows from a cluster's being adopted or our own. Others ask this, not the record."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pulumi_slicefleet.spec.adopted import AdoptedSpec
from pulumi_slicefleet.spec.site import Site


@dataclass(frozen=True)
class ClusterPlan:
    """The defaults describe a cluster that slicefleet makes."""

    is_adopted: bool = False
    """It is left as it was found, and can never be replaced or made again."""
    has_system_pool: bool = True
    has_workload_identity: bool = True
    has_dataplane_v2: bool = True
    adopted_pools: Mapping[str, str] = field(default_factory=dict)
    """Each one's group, by the pool's name."""
    found_objects: frozenset[str] = frozenset()
    """The names of the Kubernetes objects that were there already."""


def cluster_plan(site: Site, record: AdoptedSpec | None) -> ClusterPlan:
    if record is None:
        return ClusterPlan()
    return ClusterPlan(
        is_adopted=True,
        has_system_pool=False,  # it keeps the CPU pools that it has
        has_workload_identity=record.workload_identity,
        has_dataplane_v2=record.dataplane_v2,
        adopted_pools=record.pools(site),
        found_objects=frozenset({*record.objects, *record.flavors.values()}),
    )
