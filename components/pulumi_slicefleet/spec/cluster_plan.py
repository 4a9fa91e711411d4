"""What follows from a cluster's being adopted or our own. Others ask this, not the record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pulumi_slicefleet.spec.adopted import AdoptedSpec, FoundResourceGroup
from pulumi_slicefleet.spec.shapes import Shape, parse_shape
from pulumi_slicefleet.spec.site import Site


@dataclass(frozen=True)
class ClusterPlan:
    """The defaults describe a cluster that slicefleet makes."""

    is_adopted: bool = False
    """It is left as it was found, in all that the stack has no key for."""
    can_be_made: bool = True
    """The stack says all that it takes to make it, or to replace it."""
    came_with_controllers: bool = False
    """Whichever of Kueue and JobSet the stack does not install was seen to be there."""
    has_system_pool: bool = True
    has_workload_identity: bool = True
    has_dataplane_v2: bool = True
    adopted_pools: Mapping[str, str] = field(default_factory=dict)
    """Each one's group, by the pool's name."""
    found_objects: frozenset[str] = frozenset()
    """The names of the Kubernetes objects that were there already."""
    found_flavors: Mapping[str, str] = field(default_factory=dict)
    """Kueue's, by the type of slice."""
    found_quota: Sequence[FoundResourceGroup] = ()
    """What the ClusterQueue had."""

    def flavor_of(self, shape: Shape) -> str:
        """A second flavor for the same nodes would count a running job's chips as free."""
        found = self.found_flavors.items()
        return next((name for kind, name in found if parse_shape(kind) == shape), shape.flavor)


def cluster_plan(site: Site, record: AdoptedSpec | None) -> ClusterPlan:
    if record is None:
        return ClusterPlan()
    return ClusterPlan(
        is_adopted=True,
        can_be_made=False,
        came_with_controllers=True,
        has_system_pool=False,  # it keeps the CPU pools that it has
        has_workload_identity=record.workload_identity,
        has_dataplane_v2=record.dataplane_v2,
        adopted_pools=record.pools(site),
        found_objects=frozenset({*record.objects, *record.flavors.values()}),
        found_flavors=record.flavors,
        found_quota=record.resource_groups,
    )
