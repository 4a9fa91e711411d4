"""Clusters that xpk made, as GKE and Kubernetes describe them."""

import yaml

from pulumi_slicefleet.observe.descriptions import live_cluster
from pulumi_slicefleet.observe.model import EmptyReader, LiveJob
from pulumi_slicefleet.spec.site import Site
from slicefleet.adopt.proposal import propose
from slicefleet.adopt.survey import Contents, Survey
from tests.edits import edited
from tests.unit.builders import config_of
from tests.unit.observe.things import PROJECT, SHAPE, SUBNET, ZONE

SITE = Site(name="dev", project=PROJECT, zone=ZONE)
FLAVOR = "4xv5litepod-16"
PRIORITIES = ["very-low", "low", "medium", "high", "very-high"]


def pool(index, config=None, **fields):
    return {
        "name": f"dev-np-{index}",
        "status": "RUNNING",
        "version": "1.34.1-gke.1000",
        "initialNodeCount": 4,
        "locations": [ZONE],
        "maxPodsConstraint": {"maxPodsPerNode": "15"},
        "placementPolicy": {"type": "COMPACT", "tpuTopology": "4x4"},
        "config": {
            "machineType": "ct5lp-hightpu-4t",
            "diskSizeGb": 100,
            "serviceAccount": "default",
        }
        | (config or {}),
    } | fields


def reserved(name):
    affinity = {"consumeReservationType": "SPECIFIC_RESERVATION", "values": [name]}
    return {"reservationAffinity": affinity}


def cluster(pools=None, endpoint="dev.example.com", **fields):
    cpus = pool(0, {"machineType": "e2-standard-16"}, name="default-pool", placementPolicy={})
    return {
        "name": "dev",
        "status": "RUNNING",
        "resourceLabels": {"gke_product_type": "xpk"},
        "releaseChannel": {"channel": "RAPID"},
        "controlPlaneEndpointsConfig": {
            "dnsEndpointConfig": {"endpoint": endpoint, "allowExternalTraffic": True}
        },
        "networkConfig": {
            "network": f"projects/{PROJECT}/global/networks/private",
            "subnetwork": SUBNET,
            "datapathProvider": "ADVANCED_DATAPATH",
        },
        "ipAllocationPolicy": {
            "useIpAliases": True,
            "clusterIpv4CidrBlock": "10.224.0.0/12",
            "clusterSecondaryRangeName": "gke-dev-pods-1a2b3c4d",
        },
        "privateClusterConfig": {"masterIpv4CidrBlock": "172.16.0.32/28"},
        "nodePools": [cpus, *(map(pool, range(4)) if pools is None else pools)],
    } | fields


def quotas(flavor, resources):
    named = [{"name": name, "nominalQuota": quota} for name, quota in resources.items()]
    return {"coveredResources": list(resources), "flavors": [{"name": flavor, "resources": named}]}


def xpks(*groups, **fields):
    groups = list(groups) or [quotas(FLAVOR, {"google.com/tpu": "64"})]
    usual = {
        "has_kueue": True,
        "has_jobset": True,
        "coredns_replicas": 6,
        "cluster_queues": {"cluster-queue": {"resourceGroups": groups}},
        "local_queues": {"multislice-queue": {"clusterQueue": "cluster-queue"}},
        "flavors": {FLAVOR: {"nodeLabels": SHAPE}, "2xv5litepod-16": {"nodeLabels": SHAPE}},
        "priority_classes": PRIORITIES,
        "config_maps": ["dev-resources-configmap", "dev-metadata-configmap"],
    }
    return Contents(**usual | fields)


class Found(EmptyReader):
    """A live cluster, its proposal, and a reader of it. A job is on the pools in `busy`."""

    def __init__(self, pools=None, contents=None, topologies=None, busy=(), **fields):
        self.described, self.busy = cluster(pools, **fields), frozenset(busy)
        found = Survey(SITE, self.described, "10.10.0.0/18", topologies or {}, contents or xpks())
        self.proposal = propose(found)
        self.spec = self.proposal.spec

    @property
    def keys(self):
        config = yaml.safe_load(self.proposal.text)["config"]
        return {key.removeprefix("slicefleet:"): value for key, value in config.items()}

    def edited(self, edits=None):
        """The stack's config with keys such as "slices.np.count" set; None removes one."""
        return config_of(edited(self.proposal.text, edits or {}))

    def cluster(self, site):
        return live_cluster(self.described) if site.cluster_id == SITE.cluster_id else None

    def jobs(self, site):
        return [LiveJob("llama", "default", self.busy)]
