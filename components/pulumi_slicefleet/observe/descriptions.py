"""From GKE's description of a cluster to the values that a stack's own compare with."""

import re

from pulumi_slicefleet.clients.google import Json
from pulumi_slicefleet.observe.model import ClusterSettings, LiveCluster, LivePool
from pulumi_slicefleet.spec import names
from pulumi_slicefleet.spec.pools import PoolSettings
from pulumi_slicefleet.spec.slices import Capacity

# Not the whole of cloud.google.com: users switch GKE's features on with labels of that domain.
_ADDED_BY_GKE = re.compile(
    r"cloud\.google\.com/(gke-(tpu-.*|accelerator.*|nodepool|spot|preemptible|flex-start|queued"
    r"|provisioning)|placement-policy-name|reservation-.*)|(.*\.)?(kubernetes|k8s)\.io/.*"
)


def live_cluster(cluster: Json, node_range: str | None = None) -> LiveCluster:
    network = cluster.get("networkConfig", {})
    ranges = cluster.get("ipAllocationPolicy", {})
    settings = ClusterSettings(
        network=network.get("network"),
        subnet=network.get("subnetwork"),
        node_range=node_range,
        pod_range=ranges.get("clusterIpv4CidrBlock"),
        pod_range_name=ranges.get("clusterSecondaryRangeName"),
        service_range=ranges.get("servicesIpv4CidrBlock"),
        service_range_name=ranges.get("servicesSecondaryRangeName", ""),
        control_plane_range=cluster.get("privateClusterConfig", {}).get("masterIpv4CidrBlock"),
    )
    return LiveCluster(
        status=cluster.get("status", "STATUS_UNSPECIFIED"),
        version=cluster.get("currentMasterVersion", ""),
        fleet=cluster.get("resourceLabels", {}).get(names.FLEET_LABEL),
        settings=settings,
        pools={pool["name"]: live_pool(pool) for pool in cluster.get("nodePools", [])},
    )


def live_pool(pool: Json) -> LivePool:
    labels = pool.get("config", {}).get("resourceLabels", {})
    autoscaling = pool.get("autoscaling", {})
    # A flex-start slice starts with no nodes, and may grow only to its whole size.
    per_zone = pool.get("initialNodeCount") or autoscaling.get("maxNodeCount", 0)
    reasons = [condition.get("message") for condition in pool.get("conditions", [])]
    return LivePool(
        name=pool["name"],
        status=pool.get("status", "STATUS_UNSPECIFIED"),
        reason=" ".join(dict.fromkeys(filter(None, reasons))) or pool.get("statusMessage", ""),
        vms=per_zone * max(1, len(pool.get("locations", []))),
        settings=_settings(pool),
        fleet=labels.get(names.FLEET_LABEL),
        group=labels.get(names.GROUP_LABEL),
    )


def _settings(pool: Json) -> PoolSettings:
    config, placement = pool.get("config", {}), pool.get("placementPolicy", {})
    affinity = config.get("reservationAffinity", {})
    is_reserved = affinity.get("consumeReservationType") == "SPECIFIC_RESERVATION"
    reservation = next(iter(affinity.get("values", [])), None) if is_reserved else None
    policy = placement.get("policyName")
    account, labels = config.get("serviceAccount"), config.get("labels", {})
    return PoolSettings(
        machine_type=config.get("machineType", ""),
        topology=None if policy else placement.get("tpuTopology"),
        workload_policy=policy,
        zone=",".join(sorted(pool.get("locations", []))),
        capacity=_capacity(config, reservation),
        reservation=reservation,
        version=pool.get("version"),
        max_pods_per_node=int(pool.get("maxPodsConstraint", {}).get("maxPodsPerNode", 0)),
        disk_size_gb=int(config.get("diskSizeGb") or config.get("bootDisk", {}).get("sizeGb", 0)),
        maintenance_interval=_maintenance_interval(config),
        accelerator_network=bool(pool.get("networkConfig", {}).get("acceleratorNetworkProfile")),
        service_account=None if account == "default" else account,
        labels={key: value for key, value in labels.items() if not _ADDED_BY_GKE.fullmatch(key)},
        workload_identity=_workload_identity(config),
    )


def _capacity(config: Json, reservation: str | None) -> Capacity:
    if reservation:
        return "reserved"
    if config.get("flexStart"):
        return "flex-start"
    return "spot" if config.get("spot") or config.get("preemptible") else "on-demand"


def _workload_identity(config: Json) -> bool | None:
    if names.FLEET_LABEL not in config.get("resourceLabels", {}):
        return None
    return bool(config.get("workloadMetadataConfig", {}).get("mode") == "GKE_METADATA")


def _maintenance_interval(config: Json) -> str | None:
    """What was asked for: on a pool of ours the metadata says, since GKE may fill in a default."""
    metadata = config.get("metadata", {})
    if names.MACHINE_TYPE_METADATA in metadata:
        interval = metadata.get(names.MAINTENANCE_METADATA)
    else:
        interval = config.get("hostMaintenancePolicy", {}).get("maintenanceInterval")
    return interval if interval in ("AS_NEEDED", "PERIODIC") else None
