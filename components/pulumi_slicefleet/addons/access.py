"""Who jobs run as, and what people may do in the cluster."""

from collections.abc import Collection, Sequence
from typing import Any

import pulumi
import pulumi_gcp as gcp
import pulumi_kubernetes as k8s

from pulumi_slicefleet.addons import rbac
from pulumi_slicefleet.addons.options import after_cluster, in_cluster
from pulumi_slicefleet.cloud.cluster import AnyCluster, Cluster
from pulumi_slicefleet.cloud.node_account import NODE_ROLES
from pulumi_slicefleet.cloud.renamed import formerly
from pulumi_slicefleet.spec.names import JOB_NAMESPACE
from pulumi_slicefleet.spec.project import ProjectSpec, job_account


class JobIdentity(pulumi.ComponentResource):
    """The Kubernetes service account of jobs.

    `members` is what to grant a role to, for jobs to have it. That is the nodes' account too: a
    Pod on the host network, as TPU jobs are, acts as its node and not through Workload Identity.
    They get `roles` on the project.
    """

    def __init__(
        self,
        name: str,
        *,
        cluster: AnyCluster,
        roles: Collection[str] = (),
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("slicefleet:index:JobIdentity", name, None, opts)
        site, account = cluster.site, job_account(cluster.site)
        self.account = k8s.core.v1.ServiceAccount(
            account,
            metadata={"name": account, "namespace": JOB_NAMESPACE},
            opts=in_cluster(cluster, self),
        )
        accounts = {
            "jobs": f"{site.workload_pool}[{JOB_NAMESPACE}/{account}]",
            "nodes": cluster.node_service_account,
        }
        self.members = {
            who: after_cluster(cluster, f"serviceAccount:{account}")
            for who, account in accounts.items()
            if account
        }
        # A second record of a grant would revoke the first one's when it goes.
        makes_account = isinstance(cluster, Cluster) and cluster.node_account
        had = {("nodes", role) for role in NODE_ROLES} if makes_account else set()
        self.roles = [
            gcp.projects.IAMMember(
                site.child(f"{who}-{role.removeprefix('roles/')}"),
                project=site.project,
                role=role,
                member=member,
                opts=pulumi.ResourceOptions(parent=self),
            )
            for role in sorted(set(roles))
            for who, member in self.members.items()
            if (who, role) not in had
        ]
        self.register_outputs({"namespace": JOB_NAMESPACE, "serviceAccount": job_account(site)})


class Access(pulumi.ComponentResource):
    """Operators administer the cluster and may add nodes; researchers run jobs and read the rest.

    The cluster needs `security_group`, or GKE does not know who is in these groups.
    """

    operators_binding: "k8s.rbac.v1.ClusterRoleBinding | None" = None
    researchers_role: "k8s.rbac.v1.Role | None" = None
    researchers_binding: "k8s.rbac.v1.RoleBinding | None" = None
    researchers_cluster_role: "k8s.rbac.v1.ClusterRole | None" = None
    researchers_cluster_binding: "k8s.rbac.v1.ClusterRoleBinding | None" = None

    def __init__(
        self,
        name: str,
        spec: ProjectSpec,
        *,
        cluster: AnyCluster,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("slicefleet:index:Access", name, None, opts)
        self._cluster = cluster
        self.account_users: list[gcp.serviceaccount.IAMMember] = []
        if spec.operators:
            self._admit_operators(spec.operators)
        if spec.researchers:
            self._admit_researchers(spec.researchers)
        self.register_outputs({"operators": spec.operators, "researchers": spec.researchers})

    def _named(self, name: str, kind: str) -> dict[str, Any]:
        """The resource's name, which has the fleet's in it, and its options."""
        cluster = self._cluster
        options = in_cluster(cluster, self).merge(formerly(name, kind, is_new=cluster.is_new))
        return {"resource_name": cluster.site.child(name), "opts": options}

    def _admit_operators(self, groups: Sequence[str]) -> None:
        cluster, name = self._cluster, "slicefleet-operators"
        self.operators_binding = k8s.rbac.v1.ClusterRoleBinding(
            **self._named(name, "ClusterRoleBinding"),
            metadata={"name": name},
            role_ref=rbac.role_ref("ClusterRole", "cluster-admin"),
            subjects=rbac.groups(groups),
        )
        if account := cluster.node_service_account:
            # Making a pool is acting as its nodes' account.
            self.account_users = [
                gcp.serviceaccount.IAMMember(
                    cluster.site.child(f"{group}-iam.serviceAccountUser"),
                    service_account_id=after_cluster(
                        cluster, f"projects/-/serviceAccounts/{account}"
                    ),
                    role="roles/iam.serviceAccountUser",
                    member=f"group:{group}",
                    opts=pulumi.ResourceOptions(parent=self),
                )
                for group in groups
            ]

    def _admit_researchers(self, groups: Sequence[str]) -> None:
        # Not `rbac.grant`: each of the four has an alias of its own, and is a public attribute.
        name = "slicefleet-researchers"
        self.researchers_role = k8s.rbac.v1.Role(
            **self._named(name, "Role"),
            metadata={"name": name, "namespace": JOB_NAMESPACE},
            rules=rbac.to_run_jobs(),
        )
        self.researchers_binding = k8s.rbac.v1.RoleBinding(
            **self._named(name, "RoleBinding"),
            metadata={"name": name, "namespace": JOB_NAMESPACE},
            role_ref=rbac.role_ref("Role", name),
            subjects=rbac.groups(groups),
        )
        self.researchers_cluster_role = k8s.rbac.v1.ClusterRole(
            **self._named(name, "ClusterRole"),
            metadata={"name": name},
            rules=[*rbac.to_see_the_fleet(), *rbac.to_see_jobs()],
        )
        self.researchers_cluster_binding = k8s.rbac.v1.ClusterRoleBinding(
            **self._named(name, "ClusterRoleBinding"),
            metadata={"name": name},
            role_ref=rbac.role_ref("ClusterRole", name),
            subjects=rbac.groups(groups),
        )
