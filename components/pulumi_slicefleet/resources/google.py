"""One record for each type of Google resource that a fleet has."""

from ipaddress import IPv4Network
from typing import Any

from pulumi_slicefleet.effects import Effect, Rule, is_unsent
from pulumi_slicefleet.pools.extras import HARMLESS_INPUTS
from pulumi_slicefleet.pools.left_to_gke import FIRST_SIZE, PRIVATE_NODES
from pulumi_slicefleet.pools.settings import FIELDS
from pulumi_slicefleet.resources import made_up_outputs
from pulumi_slicefleet.resources.kind import Inputs, ResourceKind, declare, replacing, updating
from pulumi_slicefleet.spec.site import service_account_email

_GLOBAL = "projects/{project}/global"
_REGIONAL = "projects/{project}/regions/{region}"
_LOCATED = "projects/{project}/locations/{location}"
_CLUSTER_ID = _LOCATED + "/clusters/{name}"
_IDS_OF_KEYS = {
    "gcp:kms/keyRing:KeyRing": _LOCATED + "/keyRings/{name}",
    "gcp:kms/cryptoKey:CryptoKey": "{keyRing}/cryptoKeys/{name}",
}

GOOGLE_PROVIDER = "pulumi:providers:gcp"
DNS_CACHE = "addonsConfig.dnsCacheConfig"
FILESTORE_DRIVER = "addonsConfig.gcpFilestoreCsiDriverConfig"
LUSTRE_DRIVER = "addonsConfig.lustreCsiDriverConfig"
CHECKPOINT_DRIVER = "addonsConfig.highScaleCheckpointingConfig"

_IN_PROJECT = replacing("project", key="gcp:project")
_NAMED = (*replacing("name", key="name"), *_IN_PROJECT)
_NAMED_IN_REGION = (*_NAMED, *replacing("region", key="gcp:zone"))


def _widens(old: str, new: str) -> bool:
    return IPv4Network(new).supernet_of(IPv4Network(old))


def _only_adds(old: list[Any] | None, new: list[Any] | None) -> bool:
    return all(each in (new or []) for each in old or [])


def _account_id(inputs: Inputs) -> str:
    email = service_account_email(inputs["project"], inputs["accountId"])
    return f"projects/{inputs['project']}/serviceAccounts/{email}"


def _pool_id(inputs: Inputs) -> str:
    """The provider takes the cluster by its name or by its ID."""
    cluster = inputs["cluster"]
    if "/" not in cluster:
        cluster = _CLUSTER_ID.format_map({**inputs, "name": cluster})
    return f"{cluster}/nodePools/{inputs['name']}"


def cluster_of(pool_id: str) -> str:
    return pool_id.partition("/nodePools/")[0]


def _grant_id(inputs: Inputs) -> str:
    targets = ("bucket", "cryptoKeyId", "serviceAccountId", "repository", "project")
    target = next((inputs[name] for name in targets if name in inputs), "")
    return f"{target}/{inputs['role']}/{inputs['member']}"


def _grant(token: str, *target: str, api: str | None = None, needs: str = "") -> ResourceKind:
    """One member's role on the resource that the inputs in `target` name."""
    rules = replacing(*target, "role", "member")
    return ResourceKind(token, rules, _grant_id, api, needs=needs, may_repeat=True)


def undeclared_kind(token: str) -> ResourceKind:
    """What can be said of a Google resource that a program declares beside its fleet."""
    if token.lower().endswith("iammember"):
        return ResourceKind(token, id_pattern=_grant_id, may_repeat=True)
    if token in _IDS_OF_KEYS:  # a fleet can be given one, and checks its form
        return ResourceKind(token, id_pattern=_IDS_OF_KEYS[token])
    is_compute = token.startswith("gcp:compute/")
    return ResourceKind(token, outputs=made_up_outputs.self_link if is_compute else None)


NETWORK = declare(
    ResourceKind(
        "gcp:compute/network:Network",
        (*_NAMED, *replacing("autoCreateSubnetworks"), Rule("mtu", Effect.UPDATE, "network.mtu")),
        _GLOBAL + "/networks/{name}",
        api="compute",
        may_be_kept=True,
        used_through="network",
        outputs=made_up_outputs.self_link,
    )
)
SUBNET = declare(
    ResourceKind(
        "gcp:compute/subnetwork:Subnetwork",
        (
            *_NAMED_IN_REGION,
            *replacing("network", key="name"),
            Rule("ipCidrRange", Effect.REPLACE, "network.nodeRange", unless=_widens),
            Rule(
                "secondaryIpRanges",
                Effect.IMPOSSIBLE,
                "network.podRange or network.serviceRange",
                unless=_only_adds,
            ),
            *updating("privateIpGoogleAccess"),
        ),
        _REGIONAL + "/subnetworks/{name}",
        api="compute",
        holds_nodes=True,
        used_through="subnetwork",
        outputs=made_up_outputs.self_link,
    )
)
declare(
    ResourceKind(
        "gcp:compute/firewall:Firewall",
        (
            *_NAMED,
            *replacing("direction"),
            Rule("network", Effect.UPDATE, "name"),
            Rule("sourceRanges", Effect.UPDATE, "network"),
        ),
        _GLOBAL + "/firewalls/{name}",
        api="compute",
        schema_version=1,
        outputs=made_up_outputs.self_link,
    )
)
ROUTER = declare(
    ResourceKind(
        "gcp:compute/router:Router",
        (*_NAMED_IN_REGION, *replacing("network", key="name")),
        _REGIONAL + "/routers/{name}",
        api="compute",
        used_through="router",
        outputs=made_up_outputs.self_link,
    )
)
declare(
    ResourceKind(
        "gcp:compute/routerNat:RouterNat",
        (
            *_NAMED_IN_REGION,
            *replacing("router", key="name"),
            Rule("natIps", Effect.UPDATE, "network.natAddresses"),
        ),
        "{project}/{region}/{router}/{name}",
        api="compute",
        outputs=made_up_outputs.self_link,
    )
)
WORKLOAD_POLICY = declare(
    ResourceKind(
        "gcp:compute/resourcePolicy:ResourcePolicy",
        (
            *_IN_PROJECT,
            *replacing("region", key="gcp:zone"),
            Rule("name", Effect.UPDATE, "type"),
            *replacing("workloadPolicy", key="type"),
        ),
        _REGIONAL + "/resourcePolicies/{name}",
        api="compute",
        used_through="placementPolicy.policyName",
        outputs=made_up_outputs.self_link,
    )
)

CLUSTER = declare(
    ResourceKind(
        "gcp:container/cluster:Cluster",
        (
            *_NAMED,
            *replacing("location", key="gcp:zone"),
            *replacing("network", "subnetwork", key="network.existing"),
            *replacing("ipAllocationPolicy.clusterSecondaryRangeName", key="network.existing"),
            *replacing("ipAllocationPolicy.servicesSecondaryRangeName", key="network.serviceRange"),
            *replacing("privateClusterConfig.masterIpv4CidrBlock", key="network.controlPlaneRange"),
            *replacing("datapathProvider", "networkingMode", "initialNodeCount"),
            Rule("minMasterVersion", Effect.UPDATE, "cluster.version"),
            Rule("releaseChannel", Effect.UPDATE, "cluster.releaseChannel"),
            Rule("maintenancePolicy", Effect.UPDATE, "cluster.maintenance"),
            Rule("deletionProtection", Effect.UPDATE, "cluster.deletionProtection"),
            Rule("masterAuthorizedNetworksConfig", Effect.UPDATE, "cluster.authorizedNetworks"),
            Rule("controlPlaneEndpointsConfig", Effect.UPDATE, "cluster.authorizedNetworks"),
            Rule("enableMultiNetworking", Effect.UPDATE, "acceleratorNetwork"),
            Rule("authenticatorGroupsConfig", Effect.UPDATE, "project.securityGroup"),
            Rule("databaseEncryption", Effect.UPDATE, "encryption.key"),
            *updating("resourceLabels", "addonsConfig.gcsFuseCsiDriverConfig"),
            Rule(FILESTORE_DRIVER, Effect.UPDATE, "storage.fileSystems"),
            # Left out, a driver stays as it is.
            Rule(LUSTRE_DRIVER, Effect.RECREATE_NODES, "storage.fileSystems", unless=is_unsent),
            Rule(CHECKPOINT_DRIVER, Effect.UPDATE, "storage.localCheckpoints"),
            *updating("costManagementConfig", "monitoringConfig", "notificationConfig"),
            Rule(DNS_CACHE, Effect.RECREATE_NODES),
            # Pools that exist keep their own setting.
            *updating("privateClusterConfig.enablePrivateNodes", "workloadIdentityConfig"),
            # It deletes GKE's first pool, which a cluster of our making never keeps.
            *updating("removeDefaultNodePool"),
            # These only change what the provider reads back.
            *updating("skipNodePoolRefresh", "ignoreNodeCountChanges"),
            # Never sent, but not always ignored, so what GKE has can show as a difference.
            *updating(
                "privateClusterConfig.enablePrivateEndpoint", "autopilotPrivilegedAdmissions"
            ),
        ),
        _CLUSTER_ID,
        api="container",
        holds_nodes=True,
        is_slow=True,
        schema_version=2,
        labels_input="resourceLabels",
        outputs=made_up_outputs.cluster,
    )
)
POOL = declare(
    ResourceKind(
        "gcp:container/nodePool:NodePool",
        (
            *_NAMED,
            *replacing("cluster", key="name"),
            *replacing("location", key="gcp:zone"),
            *replacing("nodeConfig.metadata", key="type"),
            *replacing("nodeConfig.oauthScopes"),
            Rule("nodeCount", Effect.UPDATE, "count"),
            *updating(*HARMLESS_INPUTS),
            Rule(FIRST_SIZE, Effect.REPLACE, "min", unless=is_unsent),
            *replacing("queuedProvisioning", key="queued"),
            *replacing("nodeConfig.bootDiskKmsKey", key="encryption.key"),
            Rule("nodeConfig.diskType", Effect.RECREATE_NODES),
            # Both belong to the VMs, unlike Kubernetes labels, which GKE changes on running nodes.
            Rule("nodeConfig.gvnic", Effect.RECREATE_NODES),
            Rule("nodeConfig.resourceLabels", Effect.RECREATE_NODES),
            Rule(PRIVATE_NODES, Effect.RECREATE_NODES),
            *dict.fromkeys(row.rule for row in FIELDS),
        ),
        _pool_id,
        api="container",
        holds_nodes=True,
        is_slow=True,
    )
)

declare(
    ResourceKind(
        "gcp:serviceaccount/account:Account",
        (*replacing("accountId", key="name"), *_IN_PROJECT),
        _account_id,
        api="iam",
        outputs=made_up_outputs.account,
    )
)
declare(_grant("gcp:serviceaccount/iAMMember:IAMMember", "serviceAccountId", api="iam"))

PROJECT = declare(
    ResourceKind(
        "gcp:organizations/project:Project",
        (
            *replacing("projectId", key="gcp:project"),
            Rule("folderId", Effect.UPDATE, "project.folder"),
            Rule("billingAccount", Effect.UPDATE, "project.billingAccount"),
            *updating("name", "deletionPolicy", "labels"),
        ),
        "projects/{projectId}",
        api="cloudresourcemanager",
        needs="project.create",
        holds_data=True,
        labels_input="labels",
    )
)
declare(_grant("gcp:projects/iAMMember:IAMMember", "project", api="cloudresourcemanager"))
declare(
    ResourceKind(
        "gcp:projects/service:Service",
        (*_IN_PROJECT, *replacing("service")),
        "{project}/{service}",
        api="serviceusage",
        needs="project",
        may_repeat=True,
    )
)
declare(
    ResourceKind(
        "gcp:projects/serviceIdentity:ServiceIdentity",
        (*_IN_PROJECT, *replacing("service")),
        "projects/{project}/services/{service}",
        api="serviceusage",
        needs="encryption",
        may_repeat=True,
        is_never_read=True,
        outputs=made_up_outputs.service_agent,
    )
)
declare(
    _grant(
        "gcp:kms/cryptoKeyIAMMember:CryptoKeyIAMMember",
        "cryptoKeyId",
        api="cloudkms",
        needs="encryption",
    )
)
BUDGET = declare(
    ResourceKind(
        "gcp:billing/budget:Budget",
        (
            *replacing("billingAccount", key="project.billingAccount"),
            Rule("amount", Effect.UPDATE, "project.budget.monthlyAmount"),
            Rule("thresholdRules", Effect.UPDATE, "project.budget.alertAtPercent"),
        ),
        api="billingbudgets",
        needs="project.budget",
    )
)

BUCKET = declare(
    ResourceKind(
        "gcp:storage/bucket:Bucket",
        (
            *_IN_PROJECT,
            *replacing("name", "hierarchicalNamespace"),
            # The old bucket is kept, so its name is not free for one in another region.
            Rule("location", Effect.IMPOSSIBLE, "gcp:zone"),
            *updating(
                "labels", "forceDestroy", "publicAccessPrevention", "uniformBucketLevelAccess"
            ),
            Rule("encryption", Effect.UPDATE, "encryption.key"),
        ),
        "{name}",
        api="storage",
        needs="storage",
        holds_data=True,
        labels_input="labels",
    )
)
declare(
    _grant("gcp:storage/bucketIAMMember:BucketIAMMember", "bucket", api="storage", needs="storage")
)
REPOSITORY = declare(
    ResourceKind(
        "gcp:artifactregistry/repository:Repository",
        (
            *_IN_PROJECT,
            *replacing("repositoryId", key="name"),
            *replacing("location", key="gcp:zone"),
            *replacing("format"),
            *updating("labels", "cleanupPolicies"),
        ),
        _LOCATED + "/repositories/{repositoryId}",
        api="artifactregistry",
        collection=("v1", "projects.locations.repositories"),
        needs="storage.repository",
        holds_data=True,
        labels_input="labels",
    )
)
declare(
    _grant(
        "gcp:artifactregistry/repositoryIamMember:RepositoryIamMember",
        "project",
        "location",
        "repository",
        api="artifactregistry",
        needs="storage.repository",
    )
)

declare(
    ResourceKind(
        "gcp:logging/metric:Metric",
        (*_IN_PROJECT, *replacing("metricDescriptor.labels"), Rule("name", Effect.UPDATE, "name")),
        "{name}",
        api="logging",
        needs="monitoring",
    )
)
declare(
    ResourceKind(
        "gcp:monitoring/alertPolicy:AlertPolicy",
        (*_IN_PROJECT, Rule("conditions", Effect.UPDATE, "monitoring")),
        api="monitoring",
        collection=("v3", "projects.alertPolicies"),
        user_labels_input="userLabels",
        needs="monitoring",
    )
)
declare(
    ResourceKind(
        "gcp:monitoring/notificationChannel:NotificationChannel",
        _IN_PROJECT,
        api="monitoring",
        collection=("v3", "projects.notificationChannels"),
        user_labels_input="userLabels",
        needs="monitoring",
    )
)
declare(
    ResourceKind(
        "gcp:monitoring/dashboard:Dashboard",
        _IN_PROJECT,
        api="monitoring",
        collection=("v1", "projects.dashboards"),
        needs="monitoring",
    )
)
