"""CoreDNS in place of GKE's kube-dns, and back."""

import pulumi
import pulumi_kubernetes as k8s

from pulumi_slicefleet.addons.coredns_pod import COREFILE, NAME, OWN_LABELS, pod_template
from pulumi_slicefleet.addons.options import FORCE, cpu_nodes, in_cluster, patching
from pulumi_slicefleet.addons.rbac import role_ref
from pulumi_slicefleet.cloud.cluster import AnyCluster
from pulumi_slicefleet.sizing.dns import dns_replicas, dns_resources
from pulumi_slicefleet.spec.addons import DnsSpec

_NAMESPACE = "kube-system"
_METADATA: "k8s.meta.v1.ObjectMetaArgsDict" = {"name": NAME, "namespace": _NAMESPACE}
_ROLE = "system:coredns"


class CoreDns(pulumi.ComponentResource):
    """Cluster DNS, sized for `tpu_vms`.

    Either way, the new server is ready behind the kube-dns Service before the old one leaves it.
    """

    deployment: "k8s.apps.v1.Deployment | None" = None
    config_map: "k8s.core.v1.ConfigMap | None" = None
    service_account: "k8s.core.v1.ServiceAccount | None" = None
    role: "k8s.rbac.v1.ClusterRole | None" = None
    role_binding: "k8s.rbac.v1.ClusterRoleBinding | None" = None
    disruption_budget: "k8s.policy.v1.PodDisruptionBudget | None" = None

    def __init__(
        self,
        name: str,
        spec: DnsSpec,
        *,
        cluster: AnyCluster,
        tpu_vms: int = 0,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("slicefleet:index:CoreDns", name, None, opts)
        self._prefix, self._cluster = name, cluster
        if spec.install and spec.mode == "coredns":
            coredns = self._make_coredns(spec, tpu_vms)
            # The autoscaler goes first, or it would bring kube-dns back.
            self.autoscaler = self._scale("kube-dns-autoscaler", 0, after=[coredns])
            self.kube_dns = self._scale("kube-dns", 0, after=[self.autoscaler])
        elif spec.install:
            # If CoreDNS was here, the engine deletes it after these: deletions come last.
            self.kube_dns = self._scale("kube-dns", dns_replicas(tpu_vms), cpu_nodes(cluster))
            self.autoscaler = self._scale("kube-dns-autoscaler", 1, after=[self.kube_dns])
        self.register_outputs({"mode": spec.mode, "installed": spec.install})

    def _make_coredns(self, spec: DnsSpec, tpu_vms: int) -> "k8s.apps.v1.Deployment":
        name, options = f"{self._prefix}-{NAME}", in_cluster(self._cluster, self)
        self.service_account = k8s.core.v1.ServiceAccount(name, metadata=_METADATA, opts=options)
        self.role = k8s.rbac.v1.ClusterRole(
            name,
            metadata={"name": _ROLE},
            rules=[
                k8s.rbac.v1.PolicyRuleArgs(
                    api_groups=[group], resources=resources, verbs=["list", "watch"]
                )
                for group, resources in {
                    "": ["endpoints", "namespaces", "pods", "services"],
                    "discovery.k8s.io": ["endpointslices"],
                }.items()
            ],
            opts=options,
        )
        self.role_binding = k8s.rbac.v1.ClusterRoleBinding(
            name,
            metadata={"name": _ROLE},
            role_ref=role_ref("ClusterRole", _ROLE),
            subjects=[{"kind": "ServiceAccount", "name": NAME, "namespace": _NAMESPACE}],
            opts=in_cluster(self._cluster, self, after=[self.role, self.service_account]),
        )
        self.config_map = k8s.core.v1.ConfigMap(
            name, metadata=_METADATA, data={"Corefile": COREFILE}, opts=options
        )
        self.disruption_budget = k8s.policy.v1.PodDisruptionBudget(
            name,
            metadata=_METADATA,
            spec={"max_unavailable": "25%", "selector": {"match_labels": OWN_LABELS}},
            opts=options,
        )
        self.deployment = k8s.apps.v1.Deployment(
            name,
            metadata=_METADATA,
            spec={
                "replicas": spec.replicas or dns_replicas(tpu_vms),
                "selector": {"match_labels": OWN_LABELS},
                "strategy": {"rolling_update": {"max_unavailable": 0, "max_surge": "25%"}},
                "template": pod_template(spec.image, dns_resources(tpu_vms)),
            },
            opts=in_cluster(
                self._cluster, self, [self.role_binding, self.config_map, *cpu_nodes(self._cluster)]
            ),
        )
        return self.deployment

    def _scale(
        self, deployment: str, replicas: int, after: list[pulumi.Resource]
    ) -> "k8s.apps.v1.DeploymentPatch":
        """Deleting a patch restores nothing, so each direction has patches of its own."""
        options = pulumi.ResourceOptions(
            # Once it runs again, its size is the autoscaler's business.
            ignore_changes=["spec"] if replicas else None,
        )
        return k8s.apps.v1.DeploymentPatch(
            f"{self._prefix}-{'start' if replicas else 'stop'}-{deployment}",
            metadata={
                "name": deployment,
                "namespace": _NAMESPACE,
                "annotations": FORCE,
            },
            spec={"replicas": replicas},
            opts=patching(self._cluster, self, after).merge(options),
        )
