"""The GKE cluster, its CPU pool, and the way into it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import pulumi
import pulumi_gcp as gcp
import pulumi_kubernetes as k8s

from pulumi_slicefleet.changes.cluster_edits import raw_mark
from pulumi_slicefleet.changes.standing import Standing
from pulumi_slicefleet.checks.raw import require_valid_raw
from pulumi_slicefleet.cloud.arguments import arguments
from pulumi_slicefleet.cloud.encryption import Encryption, after_grants
from pulumi_slicefleet.cloud.kubeconfig import kubeconfig, providers_sign_in
from pulumi_slicefleet.cloud.network import Network
from pulumi_slicefleet.cloud.node_account import NodeAccount
from pulumi_slicefleet.cloud.node_pool import make_node_pool
from pulumi_slicefleet.cloud.outputs import depending_on
from pulumi_slicefleet.plain_data import merge
from pulumi_slicefleet.pools.extras import CompanyRules
from pulumi_slicefleet.pools.from_specs import system_pool_of
from pulumi_slicefleet.pools.inputs import NODE_SCOPES
from pulumi_slicefleet.pools.left_to_gke import left_to_gke
from pulumi_slicefleet.pools.model import CpuPoolPlan
from pulumi_slicefleet.resources.components import CLUSTER_COMPONENT
from pulumi_slicefleet.resources.google import DNS_CACHE
from pulumi_slicefleet.sizing.system_pool import FEWEST_NODES
from pulumi_slicefleet.spec.cluster import ACCOUNT_FORM, ClusterSpec
from pulumi_slicefleet.spec.names import FLEET_LABEL
from pulumi_slicefleet.spec.outputs import text_of
from pulumi_slicefleet.spec.site import Site

Driver = Literal["filestore", "lustre", "local-checkpoints"]

_DRIVER_BLOCKS = {
    "filestore": "gcp_filestore_csi_driver_config",
    "lustre": "lustre_csi_driver_config",
    "local-checkpoints": "high_scale_checkpointing_config",
}
_EXCLUSION_START = "2025-01-01T00:00:00Z"
"""Any moment in the past. The clock would make every run a change."""


class Cluster(pulumi.ComponentResource):
    """A regional, private cluster, made from the start with what 5,000 nodes need.

    `system_nodes` sizes the CPU pool where the spec does not. `multi_networking` is for slices with
    `accelerator_network`, and `security_group` lets RBAC name Google groups. Only with `standing`
    does leaving that out turn it off again. `resource_labels` and the key of `encryption` are also
    those of every pool. `workload_identity` counts only when the cluster is made.
    """

    def __init__(
        self,
        name: str,
        spec: ClusterSpec,
        *,
        network: Network,
        system_nodes: int = FEWEST_NODES,
        multi_networking: bool = False,
        security_group: str | None = None,
        workload_identity: bool = True,
        encryption: Encryption | None = None,
        resource_labels: Mapping[str, str] | None = None,
        drivers: Collection[Driver] = (),
        standing: Standing | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        require_valid_raw(("cluster",), spec)
        super().__init__(CLUSTER_COMPONENT, name, None, opts)
        self.spec, self._standing = spec, standing
        self.encryption, self._drivers = encryption, drivers
        self.rules = CompanyRules.of(encryption, resource_labels)
        self.is_new = standing is not None and standing.cluster is None
        self.private_nodes = self._has_private_nodes()
        self.workload_identity = workload_identity
        self.site = site = network.site
        self.node_service_account = spec.node_account(site)
        self.node_account = (
            None
            if spec.node_service_account
            else NodeAccount(site, pulumi.ResourceOptions(parent=self))
        )
        system = system_pool_of(site, spec, system_nodes, self.rules)
        self._system = replace(
            system, settings=replace(system.settings, workload_identity=workload_identity)
        )
        self.cluster = self._make_cluster(network, multi_networking, security_group)
        self.system_pool = self._make_system_pool(self._system)

        endpoint = self.cluster.control_plane_endpoints_config.dns_endpoint_config.endpoint
        self.kubeconfig: pulumi.Output[str] = pulumi.Output.secret(
            endpoint.apply(lambda host: kubeconfig(site, str(host)))
        )
        as_the_provider = providers_sign_in()
        for_pulumi: pulumi.Output[str] = pulumi.Output.secret(
            endpoint.apply(lambda host: kubeconfig(site, str(host), as_the_provider))
        )
        self.kubernetes = k8s.Provider(
            site.name,
            kubeconfig=for_pulumi,
            # Without this, any change to the kubeconfig replaces every object in the cluster.
            cluster_identifier=depending_on(self.cluster.name, site.cluster_id),
            enable_config_map_mutable=True,
            opts=pulumi.ResourceOptions(parent=self),
        )
        self.register_outputs({"id": site.cluster_id, "nodeAccount": self.node_service_account})

    def _has_private_nodes(self) -> bool:
        return True

    def _groups_config(self, security_group: str | None) -> dict[str, str] | None:
        """Left out, the provider keeps what GKE has. An empty name turns it off."""
        if security_group or (self._standing and self._standing.owns_security_group):
            return {"security_group": security_group or ""}
        return None

    def _changeable(self, multi_networking: bool, security_group: str | None) -> dict[str, Any]:
        """The inputs that a live cluster can change in place."""
        spec = self.spec
        return {
            "deletion_protection": spec.deletion_protection,
            "min_master_version": spec.version,
            "release_channel": {"channel": spec.release_channel},
            "maintenance_policy": _maintenance_policy(spec),
            "enable_multi_networking": multi_networking,
            "control_plane_endpoints_config": {
                "dns_endpoint_config": {"allow_external_traffic": True},
                "ip_endpoints_config": {"enabled": bool(spec.authorized_networks)},
            },
            "master_authorized_networks_config": _authorized_networks(spec),
            "authenticator_groups_config": self._groups_config(security_group),
            # Else each refresh reads every pool, and the state holds a second copy of them.
            "skip_node_pool_refresh": True,
            "ignore_node_count_changes": True,
        }

    def _make_cluster(
        self, network: Network, multi_networking: bool, security_group: str | None
    ) -> "gcp.container.Cluster":
        site, names = self.site, network.spec.names(self.site)
        key = self.rules.key
        ours: dict[str, Any] = dict(
            name=site.name,
            project=site.project,
            location=site.region,
            resource_labels={
                FLEET_LABEL: site.name,
                **self.rules.resource_labels,
                **raw_mark(self.spec),
            },
            **self._changeable(multi_networking, security_group),
            network=network.network_id,
            subnetwork=network.subnet_id,
            networking_mode="VPC_NATIVE",
            datapath_provider="ADVANCED_DATAPATH",
            ip_allocation_policy=gcp.container.ClusterIpAllocationPolicyArgs(
                cluster_secondary_range_name=names.pod_range_name,
                services_secondary_range_name=names.service_range_name,
            ),
            database_encryption={"state": "ENCRYPTED", "key_name": key} if key else None,
            private_cluster_config={
                "enable_private_nodes": True,
                "master_ipv4_cidr_block": network.spec.control_plane_range,
            },
            workload_identity_config={"workload_pool": site.workload_pool}
            if self.workload_identity
            else None,
            addons_config={
                "gcs_fuse_csi_driver_config": {"enabled": True},
                # With it, jobs cannot reach cluster DNS from the host network.
                "dns_cache_config": {"enabled": False},
                **{_DRIVER_BLOCKS[each]: {"enabled": True} for each in sorted(self._drivers)},
            },
            # GKE insists on a first pool. It is one node, and is removed at once.
            remove_default_node_pool=True,
            initial_node_count=1,
            node_locations=[self._system.settings.zone],
            node_config={
                "service_account": self._system.settings.service_account,
                "oauth_scopes": NODE_SCOPES,
                **({"boot_disk_kms_key": key} if key else {}),
            },
        )
        ignored = _ignored_inputs(self.spec, self._standing)
        options = pulumi.ResourceOptions(
            parent=self,
            depends_on=[network, *filter(None, [self.node_account])],
            delete_before_replace=True,
            ignore_changes=ignored + ["workloadIdentityConfig"] * (not self.workload_identity),
            custom_timeouts=pulumi.CustomTimeouts(create="90m", update="3h", delete="90m"),
        )
        cluster = gcp.container.Cluster(
            site.name,
            **_with_raw(ours, self.spec),
            opts=options.merge(after_grants(self.encryption)),
        )
        if not self.workload_identity:
            cluster.workload_identity_config.apply(_warn_if_it_is_on)
        return cluster

    def _make_system_pool(self, pool: CpuPoolPlan) -> "gcp.container.NodePool | None":
        references = {"cluster": self.cluster.name}
        ignored = left_to_gke(pool, is_known_to_stay=True)
        ignored += ["nodeConfig.workloadMetadataConfig"] * (not self.workload_identity)
        options = pulumi.ResourceOptions(parent=self, ignore_changes=ignored)
        return make_node_pool(self.site, pool, references, options, self._standing)


@dataclass(frozen=True)
class ExistingCluster:
    """A cluster made elsewhere, for the components that go on or in one.

    Give the provider `enable_config_map_mutable=True`, or a resize replaces ConfigMaps.
    """

    site: Site
    kubernetes: k8s.Provider | None = None
    """Left out, Pulumi's default provider."""
    node_service_account: str | None = None
    """Left out, the project's default account."""
    cluster: "gcp.container.Cluster | None" = None
    """If the same program makes it: things then wait for it, and go with it."""
    system_pool: "gcp.container.NodePool | None" = None
    """If the same program makes it: the add-ons then wait for it."""
    workload_identity: bool = True
    """Whether the cluster has it: GKE refuses a pool that asks for it otherwise."""
    private_nodes: bool = True
    """Whether its nodes are private, which a slice with `accelerator_network` must repeat."""
    encryption: Encryption | None = None
    """For the boot disks of new pools."""
    resource_labels: Mapping[str, str] = field(default_factory=dict, hash=False)
    """For new pools."""
    is_new = False

    def __post_init__(self) -> None:
        account = text_of(self.node_service_account, ACCOUNT_FORM)
        object.__setattr__(self, "node_service_account", account)

    @property
    def rules(self) -> CompanyRules:
        return CompanyRules.of(self.encryption, self.resource_labels)


AnyCluster = Cluster | ExistingCluster


def _with_raw(ours: dict[str, Any], spec: ClusterSpec) -> dict[str, Any]:
    if not spec.raw:
        return ours
    blocks = ours | {"ip_allocation_policy": vars(ours["ip_allocation_policy"])}
    return merge(blocks, arguments(gcp.container.ClusterArgs, spec.raw))


def _warn_if_it_is_on(config: "gcp.container.outputs.ClusterWorkloadIdentityConfig | None") -> None:
    if config and config.get("workload_pool"):
        pulumi.log.warn(
            "This cluster was made with Workload Identity, and keeps it: turning it off would "
            "recreate every node. Pass `workload_identity=True` to say so."
        )


def _authorized_networks(
    spec: ClusterSpec,
) -> "gcp.container.ClusterMasterAuthorizedNetworksConfigArgsDict | None":
    if not spec.authorized_networks:
        return None
    return {
        "cidr_blocks": [{"cidr_block": cidr} for cidr in sorted(set(spec.authorized_networks))],
        "gcp_public_cidrs_access_enabled": False,
    }


def _maintenance_policy(spec: ClusterSpec) -> "gcp.container.ClusterMaintenancePolicyArgsDict":
    hold: gcp.container.ClusterMaintenancePolicyMaintenanceExclusionArgsDict = {
        "exclusion_name": "hold-node-upgrades",
        "start_time": _EXCLUSION_START,
        "exclusion_options": {
            "scope": "NO_MINOR_OR_NODE_UPGRADES",
            "end_time_behavior": "UNTIL_END_OF_SUPPORT",
        },
    }
    policy: gcp.container.ClusterMaintenancePolicyArgsDict = {
        "daily_maintenance_window": {"start_time": spec.maintenance.daily_start}
    }
    if spec.maintenance.hold_upgrades:
        policy["maintenance_exclusions"] = [hold]
    return policy


def _ignored_inputs(spec: ClusterSpec, standing: Standing | None) -> list[str]:
    # Both are for the first pool only. Later, the provider would compare nodeConfig with
    # another pool's and replace the cluster; nodeLocations would move every pool.
    first_pool = ["nodeConfig", "nodeLocations"]
    # With no IP endpoint the provider never sends this, yet reads it back as true.
    unsent = [] if spec.authorized_networks else ["privateClusterConfig.enablePrivateEndpoint"]
    # A change would recreate every node. A replacement would get the old value if it were ignored.
    when_made = [] if standing and standing.replaces_cluster else [DNS_CACHE]
    return first_pool + unsent + when_made
