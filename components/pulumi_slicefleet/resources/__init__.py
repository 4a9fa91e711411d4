"""What a change to each input of each resource does.

`plan`, the guards and the sandbox all read this table, and the live tests hold it against Google's
provider. An input with no row updates in place.
"""

from collections.abc import Mapping
from ipaddress import IPv4Network
from typing import Any

from pulumi_slicefleet.effects import Effect, Rule

NETWORK = "gcp:compute/network:Network"
SUBNET = "gcp:compute/subnetwork:Subnetwork"
FIREWALL = "gcp:compute/firewall:Firewall"
ROUTER = "gcp:compute/router:Router"
NAT = "gcp:compute/routerNat:RouterNat"
WORKLOAD_POLICY = "gcp:compute/resourcePolicy:ResourcePolicy"
ACCOUNT = "gcp:serviceaccount/account:Account"
PROJECT_ROLE = "gcp:projects/iAMMember:IAMMember"
CLUSTER = "gcp:container/cluster:Cluster"
POOL = "gcp:container/nodePool:NodePool"
SERVICE = "gcp:projects/service:Service"
RELEASE = "kubernetes:helm.sh/v3:Release"
STACK = "pulumi:pulumi:Stack"


def _widens(old: str, new: str) -> bool:
    return IPv4Network(new).supernet_of(IPv4Network(old))


def _only_adds(old: list[Any] | None, new: list[Any] | None) -> bool:
    return all(each in (new or []) for each in old or [])


def _lets_go(_: Any, new: Any) -> bool:
    return new is None


def replacing(*paths: str, key: str = "") -> tuple[Rule, ...]:
    return tuple(Rule(path, Effect.REPLACE, key) for path in paths)


_IN_PROJECT = replacing("project", key="gcp:project")
_IDENTITY = (*replacing("name", key="name"), *_IN_PROJECT)
_REGIONAL = (*_IDENTITY, *replacing("region", key="gcp:zone"))
_KUBERNETES_OBJECT = replacing("metadata.name", "metadata.namespace")

RULES: Mapping[str, tuple[Rule, ...]] = {
    NETWORK: (*_IDENTITY, Rule("mtu", Effect.UPDATE, "network.mtu")),
    SUBNET: (
        *_REGIONAL,
        *replacing("network", key="name"),
        Rule("ipCidrRange", Effect.REPLACE, "network.nodeRange", unless=_widens),
        Rule(
            "secondaryIpRanges",
            Effect.IMPOSSIBLE,
            "network.podRange or network.serviceRange",
            unless=_only_adds,
        ),
    ),
    FIREWALL: (
        *_IDENTITY,
        Rule("network", Effect.UPDATE, "name"),
        Rule("sourceRanges", Effect.UPDATE, "network"),
    ),
    ROUTER: (*_REGIONAL, *replacing("network", key="name")),
    NAT: (*_REGIONAL, *replacing("router", key="name")),
    WORKLOAD_POLICY: (
        *_IN_PROJECT,
        *replacing("region", key="gcp:zone"),
        Rule("name", Effect.UPDATE, "type"),
        *replacing("workloadPolicy", key="type"),
    ),
    ACCOUNT: (*replacing("accountId", key="name"), *_IN_PROJECT),
    PROJECT_ROLE: replacing("project", "role", "member"),
    CLUSTER: (
        *_IDENTITY,
        *replacing("location", key="gcp:zone"),
        *replacing("network", "subnetwork", key="network.existing"),
        *replacing("ipAllocationPolicy.clusterSecondaryRangeName", key="network.existing"),
        *replacing("ipAllocationPolicy.servicesSecondaryRangeName", key="network.serviceRange"),
        *replacing("privateClusterConfig.masterIpv4CidrBlock", key="network.controlPlaneRange"),
        Rule("minMasterVersion", Effect.UPDATE, "cluster.version"),
        Rule("releaseChannel", Effect.UPDATE, "cluster.releaseChannel"),
        Rule("maintenancePolicy", Effect.UPDATE, "cluster.maintenance"),
        Rule("deletionProtection", Effect.UPDATE, "cluster.deletionProtection"),
        Rule("masterAuthorizedNetworksConfig", Effect.UPDATE, "cluster.authorizedNetworks"),
        Rule("controlPlaneEndpointsConfig", Effect.UPDATE, "cluster.authorizedNetworks"),
        Rule("enableMultiNetworking", Effect.UPDATE, "acceleratorNetwork"),
    ),
    POOL: (
        *_IDENTITY,
        *replacing("cluster", key="name"),
        *replacing("location", key="gcp:zone"),
        *replacing("placementPolicy", "nodeConfig.metadata", key="type"),
        *replacing("maxPodsPerNode", key="maxPodsPerNode"),
        *replacing("nodeConfig.spot", "nodeConfig.flexStart", key="capacity"),
        *replacing("nodeConfig.reservationAffinity", key="reservation"),
        *replacing("nodeConfig.hostMaintenancePolicy", key="maintenanceInterval"),
        *replacing("nodeConfig.serviceAccount", key="cluster.nodeServiceAccount"),
        *replacing("networkConfig.acceleratorNetworkProfile", key="acceleratorNetwork"),
        Rule("nodeConfig.machineType", Effect.RECREATE_NODES, "machineType"),
        Rule("nodeLocations", Effect.RECREATE_NODES, "zone"),
        Rule("nodeConfig.diskSizeGb", Effect.RECREATE_NODES, "diskSizeGb"),
        Rule("version", Effect.RECREATE_NODES, "version", unless=_lets_go),
        Rule(
            "nodeConfig.workloadMetadataConfig",
            Effect.RECREATE_NODES,
            "adopted.workloadIdentity",
            unless=_lets_go,
        ),
        Rule("nodeConfig.labels", Effect.UPDATE, "labels"),
        Rule("nodeCount", Effect.UPDATE, "count"),
    ),
    "gcp:organizations/project:Project": (
        *replacing("projectId", key="gcp:project"),
        Rule("folderId", Effect.UPDATE, "project.folder"),
        Rule("billingAccount", Effect.UPDATE, "project.billingAccount"),
    ),
    SERVICE: (*_IN_PROJECT, *replacing("service")),
    "gcp:serviceaccount/iAMMember:IAMMember": replacing("serviceAccountId", "role", "member"),
    "gcp:billing/budget:Budget": (
        *replacing("billingAccount", key="project.billingAccount"),
        Rule("amount", Effect.UPDATE, "project.budget.monthlyAmount"),
        Rule("thresholdRules", Effect.UPDATE, "project.budget.alertAtPercent"),
    ),
    # The old bucket is kept, so its name is not free for one in another region.
    "gcp:storage/bucket:Bucket": (
        *replacing("name"),
        Rule("location", Effect.IMPOSSIBLE, "gcp:zone"),
    ),
    "gcp:storage/bucketIAMMember:BucketIAMMember": replacing("bucket", "role", "member"),
    "gcp:artifactregistry/repository:Repository": (
        *_IN_PROJECT,
        *replacing("repositoryId", key="name"),
        *replacing("location", key="gcp:zone"),
    ),
    "gcp:artifactregistry/repositoryIamMember:RepositoryIamMember": replacing(
        "project", "location", "repository", "role", "member"
    ),
    "gcp:logging/metric:Metric": (*_IN_PROJECT, Rule("name", Effect.UPDATE, "name")),
    "gcp:monitoring/alertPolicy:AlertPolicy": (
        *_IN_PROJECT,
        Rule("conditions", Effect.UPDATE, "monitoring"),
    ),
    "gcp:monitoring/notificationChannel:NotificationChannel": _IN_PROJECT,
    "gcp:monitoring/dashboard:Dashboard": _IN_PROJECT,
    "pulumi:providers:kubernetes": replacing("clusterIdentifier"),
    RELEASE: replacing("name", "namespace"),
    "kubernetes:scheduling.k8s.io/v1:PriorityClass": (
        *replacing("metadata.name"),
        Rule("value", Effect.IMPOSSIBLE),
    ),
}


def rules_for(resource_type: str) -> tuple[Rule, ...]:
    kubernetes = resource_type.startswith("kubernetes:")
    return RULES.get(resource_type, _KUBERNETES_OBJECT if kubernetes else ())


def rule_at(resource_type: str, path: str) -> Rule:
    """The row that covers an input, or one that says it updates in place."""
    covering = (rule for rule in rules_for(resource_type) if f"{path}.".startswith(f"{rule.path}."))
    return next(covering, Rule(path, Effect.UPDATE))
