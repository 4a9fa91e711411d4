"""What `slicefleet adopt` took over from a cluster that something else made."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, Field

from pulumi_slicefleet.spec.base import Spec
from pulumi_slicefleet.spec.fields import (
    NAME_PATTERN,
    OBJECT_NAME_PATTERN,
    PROJECT_PATTERN,
    ListOrSingle,
    Name,
    Text,
    matching,
)
from pulumi_slicefleet.spec.site import Site
from pulumi_slicefleet.spec.slices import TpuType, index_range

ObjectName = Annotated[
    Text,
    matching(
        OBJECT_NAME_PATTERN,
        "the name of a Kubernetes object",
        "Write it as `kubectl get` shows it.",
    ),
]


def _indexes(ranges: str) -> set[int]:
    return {index for each in ranges.split(",") for index in index_range(each)}


def _index_ranges(ranges: str) -> str:
    _indexes(ranges)
    return ranges


class FoundFlavor(Spec):
    """A flavor's quotas in a ClusterQueue."""

    name: ObjectName
    """The ResourceFlavor's."""
    resources: tuple[Mapping[str, Text], ...]
    """Each a `name`, a `nominalQuota` and any limits, as in Kueue."""


class FoundResourceGroup(Spec):
    """One of a ClusterQueue's `resourceGroups`."""

    covered_resources: tuple[str, ...]
    """As in Kueue."""
    flavors: tuple[FoundFlavor, ...]
    """In Kueue's order of preference."""


class AdoptedSpec(Spec):
    """Nothing that was taken over carries our labels, so this record is what makes it ours."""

    cluster: Annotated[
        Text,
        matching(
            rf"projects/{PROJECT_PATTERN}/locations/[-a-z0-9]+/clusters/{NAME_PATTERN}",
            "a cluster's ID",
            "Write it like projects/my-project/locations/us-central2/clusters/train.",
        ),
    ]
    """The cluster's ID. The stack can never stand for another."""
    slices: Annotated[
        Mapping[Name, Annotated[Text, Field(max_length=10_000), AfterValidator(_index_ranges)]],
        Field(max_length=100),
    ] = Field(default_factory=dict)
    """By group, the indexes taken over, like `"0-3, 5"`. It stays as it is when `count` changes."""
    flavors: Mapping[TpuType, ObjectName] = Field(default_factory=dict)
    """By type, the Kueue flavor that the queue had for it. It keeps its name and its jobs."""
    objects: Annotated[tuple[ObjectName, ...], ListOrSingle] = ()
    """The queues, priority classes and ConfigMaps that were there. Only their quota is changed."""
    resource_groups: tuple[FoundResourceGroup, ...] = ()
    """The queue's quotas as found, where they were for more than these slices' chips."""
    workload_identity: bool = True
    """Whether the cluster has it. `storage` and `monitoring` need it."""
    dataplane_v2: bool = True
    """Whether the cluster has it. It cannot be added."""

    def pools(self, site: Site) -> dict[str, str]:
        """Each pool's group, by the pool's name. None is in any other cluster."""
        return {
            site.pool_name(group, index): group
            for group, ranges in self.slices.items()
            for index in (_indexes(ranges) if site.cluster_id == self.cluster else ())
        }
