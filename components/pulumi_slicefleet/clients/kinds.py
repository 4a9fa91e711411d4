"""The kinds of Kubernetes object that are read or written, and where the API serves each."""

from dataclasses import dataclass

from pulumi_slicefleet.spec.job_labels import JOBSET_API, KUEUE_API


@dataclass(frozen=True)
class Kind:
    api_version: str
    plural: str

    def path(self, *below: str, namespace: str | None = None) -> str:
        """Of them all, or with `below` of one and its subresource: `PODS.path(name, "log")`."""
        root = "/apis" if "/" in self.api_version else "/api"
        scope = ("namespaces", namespace) if namespace else ()
        return "/".join([root, self.api_version, *scope, self.plural, *below])


CONFIG_MAPS = Kind("v1", "configmaps")
NODES = Kind("v1", "nodes")
PODS = Kind("v1", "pods")
SECRETS = Kind("v1", "secrets")
DAEMON_SETS = Kind("apps/v1", "daemonsets")
DEPLOYMENTS = Kind("apps/v1", "deployments")
JOBS = Kind("batch/v1", "jobs")
PRIORITY_CLASSES = Kind("scheduling.k8s.io/v1", "priorityclasses")
SELF_REVIEWS = Kind("authentication.k8s.io/v1", "selfsubjectreviews")

JOBSETS = Kind(JOBSET_API, "jobsets")

CLUSTER_QUEUES = Kind(KUEUE_API, "clusterqueues")
FLAVORS = Kind(KUEUE_API, "resourceflavors")
LOCAL_QUEUES = Kind(KUEUE_API, "localqueues")
WORKLOADS = Kind(KUEUE_API, "workloads")
