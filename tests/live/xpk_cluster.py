"""A cluster as xpk and the shell guide build it: by gcloud and kubectl, with nothing of ours.

The rig's gcloud has no beta track. So the guide's commands run on the GA one, and their one beta
flag, --host-maintenance-interval, reaches the stand-in by its side door.
"""

import json

import yaml

from tests.live.rig import parts
from tests.live.rig.kubernetes.client import is_true
from tests.live.rig.waiting import wait_for

CLUSTER, PROJECT, REGION, ZONE = "demo", "my-project", "us-central2", "us-central2-b"
FLAVOR = "4xv5litepod-16"

_NETWORK = (
    "networks create demo-privatenetwork --mtu=8896 --bgp-routing-mode=regional "
    "--subnet-mode=custom",
    "networks subnets create demo-privatesubnet --network=demo-privatenetwork "
    f"--range=10.10.0.0/18 --region={REGION}",
)
_CLUSTER = (
    f"container clusters create {CLUSTER} --region={REGION} --node-locations={ZONE} "
    "--cluster-version=1.34.1-gke.1000 --machine-type=e2-standard-16 --enable-autoscaling "
    "--total-min-nodes 1 --total-max-nodes 1000 --num-nodes 6 "
    "--autoscaling-profile=optimize-utilization --labels=gke_product_type=xpk "
    "--release-channel=rapid --enable-ip-alias --enable-dataplane-v2 --enable-multi-networking "
    "--enable-dns-access --location-policy=BALANCED --network=demo-privatenetwork "
    "--subnetwork=demo-privatesubnet --scopes=storage-full,gke-default --enable-private-nodes "
    "--master-ipv4-cidr 172.16.0.32/28 --cluster-ipv4-cidr=10.224.0.0/12 "
    "--no-enable-master-authorized-networks"
)
# The guide's, at 4 VMs a slice in place of 64.
_POOL = (
    f"--location={REGION} --cluster={CLUSTER} --node-locations={ZONE} "
    "--machine-type=ct5lp-hightpu-4t --enable-gvnic "
    "--node-version=1.34.1-gke.1000 --num-nodes=4 --placement-type=COMPACT --tpu-topology=4x4 "
    "--scopes=storage-full,gke-default --max-pods-per-node 15 --disk-size=50"
)
_PRIORITIES = {"very-low": 100, "low": 250, "medium": 500, "high": 750, "very-high": 1000}


def build(fleet, indexes) -> None:
    for command in _NETWORK:
        fleet.run("gcloud", "compute", *command.split())
    usage = {"CLOUDSDK_API_ENDPOINT_OVERRIDES_SERVICEUSAGE": fleet.google.url("serviceusage")}
    fleet.run("gcloud", *_CLUSTER.split(), env=usage)
    interval = json.dumps({"hostMaintenancePolicy": {"maintenanceInterval": "PERIODIC"}})
    for index in indexes:
        (fleet.pools.side_door / f"{CLUSTER}-np-{index}").write_text(interval)
    create = ("gcloud", "container", "node-pools", "create")
    pools = [fleet.start(*create, f"{CLUSTER}-np-{i}", *_POOL.split(), env=usage) for i in indexes]
    _swap_in_coredns(fleet.kube)
    for name in ("jobset", "kueue"):
        _install_without_helm(fleet, name)
    for pool in pools:
        pool.wait()
    for name in ("jobset", "kueue"):
        wait_for(name, lambda name=name: _is_ready(fleet, name))
    _apply(fleet, "queues", yaml.safe_dump_all(_queues(vms=4 * len(indexes))))


def _swap_in_coredns(kube) -> None:
    """xpk also narrows GKE's Service to its own Pods."""
    labels = {"k8s-app": "kube-dns", "app.kubernetes.io/name": "coredns"}
    ports = [{"name": "dns", "containerPort": 53, "protocol": "UDP"}]
    container = {"name": "coredns", "image": "coredns/coredns:1.9.4", "ports": ports}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    spec = {"replicas": 6, "selector": {"matchLabels": labels}, "template": template}
    kube.create("deployments", {"metadata": {"name": "coredns"}, "spec": spec}, "kube-system")
    kube.patch("services", "kube-dns", {"spec": {"selector": labels}}, "kube-system")
    for name in ("kube-dns-autoscaler", "kube-dns"):
        kube.patch("deployments", name, {"spec": {"replicas": 0}}, "kube-system")


def _is_ready(fleet, name) -> bool:
    fleet.check()
    return any(is_true(pod, "Ready") for pod in fleet.kube.list("pods", f"{name}-system"))


def _install_without_helm(fleet, name) -> None:
    namespace = f"{name}-system"
    fleet.kube.create("namespaces", {"metadata": {"name": namespace}})
    chart = parts.SHARE / name
    manifests = fleet.run("helm", "template", name, chart, "-n", namespace, "--include-crds").out
    _apply(fleet, name, manifests, "--server-side", "--validate=false")


def _apply(fleet, name, manifests, *flags) -> None:
    (path := fleet.folder / f"{name}.yaml").write_text(manifests)
    fleet.run("kubectl", "--kubeconfig", fleet.cluster.kubeconfig, "apply", "-f", path, *flags)


def _queues(vms):
    def thing(api, kind, name, **body):
        return {"apiVersion": api, "kind": kind, "metadata": {"name": name}, **body}

    def kueue(kind, name, **spec):
        return thing("kueue.x-k8s.io/v1beta1", kind, name, spec=spec)

    def quotas(flavor, **resources):
        named = [{"name": name, "nominalQuota": quota} for name, quota in resources.items()]
        flavors = [{"name": flavor, "resources": named}]
        return {"coveredResources": list(resources), "flavors": flavors}

    labels = {
        "cloud.google.com/gke-tpu-accelerator": "tpu-v5-lite-podslice",
        "cloud.google.com/gke-tpu-topology": "4x4",
    }
    return [
        kueue("ResourceFlavor", FLAVOR, nodeLabels=labels),
        kueue("ResourceFlavor", "cpu-user", nodeLabels={"cloud.google.com/gke-nodepool": "cpu-np"}),
        kueue(
            "ClusterQueue",
            "cluster-queue",
            preemption={"reclaimWithinCohort": "Never", "withinClusterQueue": "LowerPriority"},
            namespaceSelector={},
            resourceGroups=[
                quotas(FLAVOR, **{"google.com/tpu": 4 * vms}),
                quotas("cpu-user", cpu=480, memory="2000G"),  # as for Pathways
            ],
        ),
        kueue("LocalQueue", "multislice-queue", clusterQueue="cluster-queue"),
        *(
            thing("scheduling.k8s.io/v1", "PriorityClass", name, value=value)
            for name, value in _PRIORITIES.items()
        ),
        thing("v1", "ConfigMap", f"{CLUSTER}-resources-configmap", data={"v5litepod-16": str(vms)}),
        thing("v1", "ConfigMap", f"{CLUSTER}-metadata-configmap", data={"xpk_version": "1.16.0"}),
    ]
