"""A whole fleet: what one stack file says."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from pulumi_slicefleet.pools.extras import CompanyRules
from pulumi_slicefleet.pools.from_specs import pools_of
from pulumi_slicefleet.pools.model import Pool
from pulumi_slicefleet.spec.addons import (
    DnsSpec,
    ImageCacheSpec,
    JobSetSpec,
    JobsSpec,
    KueueSpec,
    RecoverySpec,
)
from pulumi_slicefleet.spec.adopted import AdoptedSpec
from pulumi_slicefleet.spec.base import Spec, once_per_spec
from pulumi_slicefleet.spec.cluster import ClusterSpec
from pulumi_slicefleet.spec.cluster_plan import ClusterPlan, cluster_plan
from pulumi_slicefleet.spec.cpu_pools import CpuPoolSpec
from pulumi_slicefleet.spec.fields import Name, ProjectId, Zone
from pulumi_slicefleet.spec.file_systems import FileSystem
from pulumi_slicefleet.spec.monitoring import MonitoringSpec
from pulumi_slicefleet.spec.network import NetworkSpec
from pulumi_slicefleet.spec.pathways import OWN_POOL, PathwaysSpec, own_pool
from pulumi_slicefleet.spec.project import ProjectSpec, job_account
from pulumi_slicefleet.spec.quotas import Quota, labelled, quotas_of
from pulumi_slicefleet.spec.rules import EncryptionSpec, ResourceLabels
from pulumi_slicefleet.spec.shapes import Shape
from pulumi_slicefleet.spec.site import Site
from pulumi_slicefleet.spec.slices import SliceGroupSpec, within_slice_limit
from pulumi_slicefleet.spec.storage import Bucket, StorageSpec
from pulumi_slicefleet.spec.teams import TeamSpec


class FleetSpec(Spec):
    """A network, a cluster, its slices and what runs beside them."""

    project_id: ProjectId = Field(validation_alias="gcp:project")
    """The Google Cloud project."""
    zone: Zone = Field(validation_alias="gcp:zone")
    """Where nodes go unless they say otherwise. The cluster is in its region."""
    name: Name
    """The cluster's name, and the prefix of every other name."""
    slices: Annotated[Mapping[Name, SliceGroupSpec], BeforeValidator(within_slice_limit)]
    """Groups of slices. Pools are named `<name>-<group>-<index>`; `np` gives xpk's names."""
    network: NetworkSpec = Field(default_factory=NetworkSpec)
    """The VPC, its ranges and its NAT."""
    cluster: ClusterSpec = Field(default_factory=ClusterSpec)
    """The GKE cluster."""
    dns: DnsSpec = Field(default_factory=DnsSpec)
    """Cluster DNS."""
    kueue: KueueSpec = Field(default_factory=KueueSpec)
    """Kueue, which queues jobs."""
    jobset: JobSetSpec = Field(default_factory=JobSetSpec)
    """JobSet, which runs a job across slices."""
    cpu_pools: Annotated[Mapping[Name, CpuPoolSpec], Field(max_length=50)] = Field(
        default_factory=dict
    )
    """Pools of CPU nodes for your own work, each named `<name>-<key>`."""
    pathways: PathwaysSpec | None = None
    """For `job submit --pathways`. It turns `storage` on."""
    resource_labels: ResourceLabels = Field(default_factory=dict)
    """Billing labels, for every resource that takes them. A change recreates every node."""
    encryption: EncryptionSpec | None = None
    """Your own key for boot disks, Kubernetes secrets and all storage. Left out, Google's."""
    image_cache: Mapping[Name, ImageCacheSpec] = Field(default_factory=dict)
    """Images to keep on every TPU node."""
    jobs: JobsSpec = Field(default_factory=JobsSpec)
    """Defaults for `slicefleet job submit`."""
    teams: Annotated[Mapping[Name, TeamSpec], Field(max_length=200)] = Field(default_factory=dict)
    """Who shares the fleet. Left out, everyone has the one default queue."""
    recovery: RecoverySpec = Field(default_factory=RecoverySpec)
    """What keeps jobs running through failures."""
    project: ProjectSpec | None = None
    """The project's APIs, groups and budget. Left out, the project is taken as it is."""
    storage: StorageSpec | None = None
    """Buckets and a Docker repository. Left out, none is made."""
    monitoring: MonitoringSpec | None = None
    """Alerts and a dashboard. Left out, none is made."""
    adopted: AdoptedSpec | None = None
    """What `slicefleet adopt` took over. It writes this; keep it as long as the cluster."""

    @model_validator(mode="before")
    @classmethod
    def _pathways_needs_a_bucket(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("pathways") is not None:
            return data if data.get("storage") is not None else data | {"storage": {}}
        return data

    @property
    def site(self) -> Site:
        return Site.model_construct(name=self.name, project=self.project_id, zone=self.zone)

    @property
    def cluster_plan(self) -> ClusterPlan:
        return cluster_plan(self.site, self.adopted)

    @property
    def shapes(self) -> list[Shape]:
        """Each group's shape, once, those of parked groups included."""
        shapes = {group.shape for group in self.slices.values()}
        return sorted(shapes, key=lambda shape: (shape.flavor, shape.chips_per_vm))

    @property
    def control_plane_range(self) -> str | None:
        """An adopted cluster may have none, so the default does not hold for it."""
        is_stated = "control_plane_range" in self.network.model_fields_set
        is_known = is_stated or self.cluster_plan.can_be_made
        return self.network.control_plane_range if is_known else None

    @property
    def tpu_vms(self) -> int:
        return sum(group.count * group.shape.vms for group in self.slices.values())

    @property
    def job_service_account(self) -> str | None:
        """What jobs run as, in a fleet that has something to grant them."""
        is_needed = self.storage or self.monitoring or self.jobs.roles
        return job_account(self.site) if is_needed else None

    @property
    def rules(self) -> CompanyRules:
        return CompanyRules.of(self.encryption, self.resource_labels)

    @property
    def work_pools(self) -> dict[str, CpuPoolSpec]:
        """`cpuPools`, and the one that is made for Pathways."""
        made = {OWN_POOL: own_pool()} if self.pathways and not self.pathways.cpu_pool else {}
        return dict(sorted({**made, **self.cpu_pools}.items()))

    @property
    def has_lustre(self) -> bool:
        return any(each.kind == "lustre" for each in self.file_systems().values())

    @property
    def has_filestore(self) -> bool:
        return any(each.kind == "filestore" for each in self.file_systems().values())

    @property
    def makes_file_systems(self) -> bool:
        return any(each.is_made for each in self.file_systems().values())

    @property
    def has_recovery(self) -> bool:
        install = self.recovery.install
        return not self.cluster_plan.is_adopted if install is None else install

    def quotas(self) -> dict[str, Quota]:
        """What each group's slices count towards."""
        return quotas_of(self.slices)

    @once_per_spec
    def labelled_groups(self) -> dict[str, SliceGroupSpec]:
        """The groups, with the node labels that keep a `separate` one apart."""
        return labelled(self.slices)

    def flavor_of(self, shape: Shape) -> str:
        """The Kueue flavor whose quota is that shape's chips."""
        return self.cluster_plan.flavor_of(shape)

    def buckets(self) -> dict[str, Bucket]:
        return self.storage.buckets_at(self.site) if self.storage else {}

    def file_systems(self) -> dict[str, FileSystem]:
        return self.storage.file_systems_at(self.site) if self.storage else {}

    def pools(self) -> list[Pool]:
        """The slices."""
        return list(self._pools())

    @once_per_spec
    def _pools(self) -> list[Pool]:
        site, cluster, rules = self.site, self.cluster_plan, self.rules
        account = self.cluster.node_account(site)
        identity = cluster.has_workload_identity if cluster.is_adopted else None
        return [
            pool
            for name, group in sorted(self.labelled_groups().items())
            for pool in pools_of(site, name, group, account, identity, cluster.adopted_pools, rules)
        ]
