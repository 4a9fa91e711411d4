"""The whole fleet, from one spec."""

from collections.abc import Collection

import pulumi

from pulumi_slicefleet import _sdk
from pulumi_slicefleet.addons.access import Access, JobIdentity
from pulumi_slicefleet.addons.coredns import CoreDns
from pulumi_slicefleet.addons.file_systems import FileSystems
from pulumi_slicefleet.addons.image_cache import ImageCache
from pulumi_slicefleet.addons.jobset import JobSet
from pulumi_slicefleet.addons.kueue import Kueue
from pulumi_slicefleet.addons.local_checkpoints import LocalCheckpoints
from pulumi_slicefleet.addons.recovery import Recovery
from pulumi_slicefleet.addons.teams import Teams
from pulumi_slicefleet.addons.xpk_config import XpkConfig
from pulumi_slicefleet.changes.applied import POOLS_OUTPUT
from pulumi_slicefleet.changes.standing import Standing
from pulumi_slicefleet.checks.report import check_spec
from pulumi_slicefleet.cloud.adopted_cluster import AdoptedCluster
from pulumi_slicefleet.cloud.as_found import adopted_slices
from pulumi_slicefleet.cloud.cluster import Cluster, Driver
from pulumi_slicefleet.cloud.cpu_pool import CpuPool
from pulumi_slicefleet.cloud.deletion_guard import DeletionGuard
from pulumi_slicefleet.cloud.encryption import Encryption, Service
from pulumi_slicefleet.cloud.labelling import with_resource_labels
from pulumi_slicefleet.cloud.leaving import Changeover, keep_held_slices
from pulumi_slicefleet.cloud.monitoring.component import Monitoring
from pulumi_slicefleet.cloud.network import Network
from pulumi_slicefleet.cloud.project import Project
from pulumi_slicefleet.cloud.slice_group import SliceGroup
from pulumi_slicefleet.cloud.slice_supply import SliceSupply
from pulumi_slicefleet.cloud.storage import Storage
from pulumi_slicefleet.cloud.workload_policy import make_workload_policies
from pulumi_slicefleet.observe.model import FleetReader
from pulumi_slicefleet.resources.apis import needed_apis
from pulumi_slicefleet.resources.components import FLEET
from pulumi_slicefleet.resources.file_systems import peering_range_lookup_name
from pulumi_slicefleet.sizing.system_pool import system_nodes
from pulumi_slicefleet.sizing.totals import large_scale_request, totals_of
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.links import fleet_links
from pulumi_slicefleet.spec.storage import StorageSpec
from pulumi_slicefleet.spec.teams import members_of


class Fleet(pulumi.ComponentResource):
    """A network, a cluster, its slices and its add-ons; a project, storage and alerts if asked.

    It refuses a spec that `slicefleet check` would. With a `reader`, the quota counts only the
    slices that GKE calls healthy, what a destroy kept is taken back, and no default that GKE
    fills in replaces a pool. `secrets` names the charts (`kueue`, `jobset`) whose values must be
    encrypted in the state. `changeover` is for a run that makes only part of a change. Nothing here
    guards against losing slices: `program.guarded_fleet` makes a fleet that does.
    """

    project: Project | None = None
    teams: Teams | None = None
    recovery: Recovery | None = None
    access: Access | None = None
    job_identity: JobIdentity | None = None
    storage: Storage | None = None
    monitoring: Monitoring | None = None
    encryption: Encryption | None = None
    file_systems: FileSystems | None = None
    local_checkpoints: LocalCheckpoints | None = None

    def __init__(
        self,
        name: str,
        spec: FleetSpec,
        *,
        reader: FleetReader | None = None,
        secrets: Collection[str] = (),
        changeover: Changeover | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        self.spec = check_spec(spec).valid_spec()
        super().__init__(FLEET, name, None, opts)
        site = spec.site
        child = with_resource_labels(spec.resource_labels).merge(
            pulumi.ResourceOptions(parent=self)
        )
        changeover = changeover or Changeover()
        standing = changeover.standing or (Standing.read(spec, reader) if reader else None)
        if spec.project:
            self.project = Project(
                site.name,
                spec.project,
                site=site,
                more_apis=needed_apis(spec),
                more_researchers=members_of(spec.teams),
                reader=reader,
                opts=child,
            )
            child = child.merge(pulumi.ResourceOptions(depends_on=self.project.apis))

        if spec.encryption:
            self.encryption = Encryption(
                site.name, spec.encryption, site=site, services=_storage_services(spec), opts=child
            )
        peering = _has_peering(spec, standing, reader)
        self.network = Network(
            site.name, spec.network, site=site, peering=peering, reader=reader, opts=child
        )
        plan, as_found = spec.cluster_plan, adopted_slices(spec, reader)
        self.cluster = cluster = (AdoptedCluster if plan.is_adopted else Cluster)(
            site.name,
            spec.cluster,
            network=self.network,
            system_nodes=system_nodes(spec),
            multi_networking=any(pool.settings.accelerator_network for pool in spec.pools()),
            security_group=spec.project.security_group if spec.project else None,
            workload_identity=plan.has_workload_identity,
            encryption=self.encryption,
            resource_labels=spec.resource_labels,
            drivers=_drivers(spec),
            standing=standing,
            opts=child,
        )
        self.workload_policies = make_workload_policies(site, list(spec.slices.values()), child)
        self.slice_groups = {
            group: SliceGroup(
                group,
                slices,
                cluster=cluster,
                workload_policies=self.workload_policies,
                adopted=as_found,
                unbuilt=changeover.unbuilt,
                standing=standing,
                opts=child,
            )
            for group, slices in sorted(spec.labelled_groups().items())
        }
        self.cpu_pools = {
            key: CpuPool(key, pool, cluster=cluster, standing=standing, opts=child)
            for key, pool in spec.work_pools.items()
        }
        held = keep_held_slices(changeover, cluster, self.slice_groups, child)
        groups = list(self.slice_groups.values())
        self.supply = supply = SliceSupply(site, groups, reader, changeover)

        self.dns = CoreDns(site.name, spec.dns, cluster=cluster, tpu_vms=spec.tpu_vms, opts=child)
        self.jobset = JobSet(
            site.name,
            spec.jobset,
            cluster=cluster,
            tpu_vms=spec.tpu_vms,
            secret_values="jobset" in secrets,
            opts=child,
        )
        self.kueue = Kueue(
            site.name,
            spec.kueue,
            cluster=cluster,
            supply=supply,
            jobset=self.jobset,
            secret_values="kueue" in secrets,
            adopted=spec.adopted,
            has_teams=bool(spec.teams),
            opts=child,
        )
        if spec.teams:
            self.teams = Teams(
                site.name,
                spec.teams,
                cluster=cluster,
                supply=supply,
                kueue=self.kueue,
                before=standing.shares if standing else None,
                opts=child,
            )
        self.xpk_config = XpkConfig(
            site.name,
            cluster=cluster,
            supply=supply,
            found=plan.found_objects,
            opts=child,
        )
        self.image_cache = (
            ImageCache(site.name, spec.image_cache, cluster=cluster, opts=child)
            if spec.image_cache
            else None
        )
        self._make_optional_parts(reader, child)

        # Not a whole group, which stands for its failed pools too: the guard would be skipped.
        parts = [each for each in _sdk.children_of(self) if not isinstance(each, SliceGroup)]
        self.deletion_guard = DeletionGuard(
            name,
            protect=spec.cluster.deletion_protection,
            guarded=supply.pools.apply(lambda pools: [*parts, *held, *pools]),
            parent=self,
        )
        self.register_outputs({"clusterId": site.cluster_id, "groups": list(self.slice_groups)})

    def _make_optional_parts(
        self, reader: FleetReader | None, opts: pulumi.ResourceOptions
    ) -> None:
        spec, site = self.spec, self.spec.site
        if spec.has_recovery:
            self.recovery = Recovery(
                site.name,
                spec.recovery,
                cluster=self.cluster,
                supply=self.supply,
                kueue=self.kueue,
                adopted=spec.adopted,
                teams=self.teams,
                opts=opts,
            )
        groups = spec.project.groups if spec.project else ()
        if spec.project and groups:
            self.access = Access(site.name, spec.project, cluster=self.cluster, opts=opts)
        if spec.job_service_account:
            roles = spec.jobs.roles
            self.job_identity = JobIdentity(site.name, cluster=self.cluster, roles=roles, opts=opts)
        jobs = self.job_identity.members if self.job_identity else None
        if spec.storage:
            self.storage = Storage(
                site.name,
                spec.storage,
                site=site,
                jobs=jobs,
                groups=groups,
                bucket_users={key: self.teams.users_of(key) for key in spec.buckets()}
                if self.teams
                else None,
                image_writers=members_of(spec.teams),
                encryption=self.encryption,
                reader=reader,
                opts=opts,
            )
            self._make_volumes(spec.storage, self.storage, reader, opts)
        if spec.monitoring:
            flex = [pool.name for pool in spec.pools() if pool.settings.capacity == "flex-start"]
            self.monitoring = Monitoring(
                site.name,
                spec.monitoring,
                site=site,
                jobs=jobs,
                may_be_empty=flex,
                has_teams=bool(spec.teams),
                opts=opts,
            )

    def _make_volumes(
        self,
        spec: StorageSpec,
        storage: Storage,
        reader: FleetReader | None,
        opts: pulumi.ResourceOptions,
    ) -> None:
        name = self.spec.name
        if spec.file_systems:
            self.file_systems = FileSystems(
                name,
                spec.file_systems,
                network=self.network,
                cluster=self.cluster,
                teams=self.teams,
                encryption=self.encryption,
                reader=reader,
                opts=opts,
            )
        if local := spec.local_checkpoints:
            made = storage.buckets.get(local.bucket)
            self.local_checkpoints = LocalCheckpoints(
                name,
                local,
                cluster=self.cluster,
                supply=self.supply,
                bucket=made.name if made else self.spec.buckets()[local.bucket].name,
                opts=opts,
            )

    def outputs(self) -> dict[str, object]:
        """What the stack exports. Only the kubeconfig waits for a resource."""
        spec, request = self.spec, large_scale_request(self.spec)
        buckets = {key: f"gs://{bucket.name}" for key, bucket in spec.buckets().items()}
        repository = (
            spec.storage and spec.storage.repository and spec.storage.repository_url(spec.site)
        )
        return {
            "kubeconfig": self.cluster.kubeconfig,
            POOLS_OUTPUT: [pool.name for pool in self.supply.wanted],
            "totals": totals_of(spec).as_json(),
            "links": fleet_links(spec.site),
            **({"largeScaleRequest": request} if request else {}),
            **({"buckets": buckets} if buckets else {}),
            **({"repository": repository} if repository else {}),
        }


def _storage_services(spec: FleetSpec) -> list[Service]:
    made = {each.kind for each in spec.file_systems().values() if each.is_made}
    used: dict[Service, object] = {
        "storage": any(bucket.is_made for bucket in spec.buckets().values()),
        "artifactregistry": spec.storage and spec.storage.repository,
        "file": "filestore" in made,
        "lustre": "lustre" in made,
    }
    return [service for service, is_used in used.items() if is_used]


def _drivers(spec: FleetSpec) -> set[Driver]:
    local: set[Driver] = (
        {"local-checkpoints"} if spec.storage and spec.storage.local_checkpoints else set()
    )
    return local | {each.kind for each in spec.file_systems().values()}


def _has_peering(spec: FleetSpec, standing: Standing | None, reader: FleetReader | None) -> bool:
    """A file system outlives its key, and the VPC cannot be deleted from under it."""
    if spec.network.existing or spec.makes_file_systems:
        return not spec.network.existing
    if reader is None or (standing and standing.has_peering is False):
        return False
    name = peering_range_lookup_name(spec.network, spec.site)
    return bool(reader.existing(spec.site, [name]))
