"""Pieces of Kubernetes' roles."""

from collections.abc import Sequence

import pulumi
import pulumi_kubernetes as k8s

from pulumi_slicefleet.spec.names import UPSTREAM_DNS

RBAC = "rbac.authorization.k8s.io"
READ = ("get", "list", "watch")
WRITE = (*READ, "create", "patch", "update", "delete")


def rule(
    group: str, resources: Sequence[str], verbs: Sequence[str]
) -> "k8s.rbac.v1.PolicyRuleArgsDict":
    return {"api_groups": [group], "resources": list(resources), "verbs": list(verbs)}


def groups(names: Sequence[str]) -> "list[k8s.rbac.v1.SubjectArgsDict]":
    return [{"api_group": RBAC, "kind": "Group", "name": name} for name in names]


def role_ref(kind: str, name: str) -> "k8s.rbac.v1.RoleRefArgsDict":
    return {"api_group": RBAC, "kind": kind, "name": name}


def grant(
    resource_name: str,
    name: str,
    rules: "Sequence[k8s.rbac.v1.PolicyRuleArgsDict]",
    subjects: "Sequence[k8s.rbac.v1.SubjectArgsDict]",
    opts: pulumi.ResourceOptions,
    namespace: str | None = None,
) -> pulumi.Resource:
    """A role and its binding, which is returned. With no `namespace`, for the whole cluster."""
    api = k8s.rbac.v1
    metadata: k8s.meta.v1.ObjectMetaArgsDict = {"name": name}
    if namespace:
        metadata["namespace"] = namespace
    role, binding = (
        (api.Role, api.RoleBinding) if namespace else (api.ClusterRole, api.ClusterRoleBinding)
    )
    role(resource_name, metadata=metadata, rules=rules, opts=opts)
    return binding(
        resource_name,
        metadata=metadata,
        role_ref=role_ref(role.__name__, name),
        subjects=subjects,
        opts=opts,
    )


def to_run_jobs() -> "list[k8s.rbac.v1.PolicyRuleArgsDict]":
    """In their namespace."""
    return [
        rule("jobset.x-k8s.io", ["jobsets"], WRITE),
        rule("jobset.x-k8s.io", ["jobsets/status"], ["patch"]),  # `job cancel`
        rule("batch", ["jobs"], READ),
        rule("", ["pods/log", "events"], READ),
        # A WebSocket opens with a GET, and from Kubernetes 1.35 it needs `create` too.
        rule("", ["pods/exec", "pods/portforward"], ["get", "create"]),
        rule("", ["configmaps"], [*READ, "create"]),  # `job submit --report`
        rule("kueue.x-k8s.io", ["workloads"], ["patch"]),  # `job hold`
    ]


def to_see_jobs() -> "list[k8s.rbac.v1.PolicyRuleArgsDict]":
    return [
        rule("", ["pods"], READ),
        rule("jobset.x-k8s.io", ["jobsets"], READ),
        rule("kueue.x-k8s.io", ["workloads", "localqueues"], READ),
    ]


def to_see_the_fleet() -> "list[k8s.rbac.v1.PolicyRuleArgsDict]":
    return [
        rule("", ["nodes"], READ),
        rule("", ["services"], ["get"]) | {"resource_names": [UPSTREAM_DNS]},
        rule("apps", ["daemonsets"], READ),
        rule("kueue.x-k8s.io", ["clusterqueues"], READ),
        rule("kueue.x-k8s.io", ["workloadpriorityclasses"], ["get"]),
    ]
