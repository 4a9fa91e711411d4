"""Creating, cancelling and deleting jobs, with the checks that need the cluster."""

import contextlib
from datetime import UTC, datetime

from pulumi_slicefleet.clients.kubernetes import KubernetesError
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.sizing.quantities import parse_quantity
from pulumi_slicefleet.spec import job_labels
from pulumi_slicefleet.spec.names import CLUSTER_QUEUE, JOB_NAMESPACE, TPU_RESOURCE
from pulumi_slicefleet.wording import counted
from slicefleet.jobs import kube
from slicefleet.jobs.build.manifest import Object
from slicefleet.jobs.build.plan import JobPlan
from slicefleet.jobs.read.cluster import JobCluster
from slicefleet.jobs.read.watching import wait_until_gone
from slicefleet.jobs.request import SecretKey
from slicefleet.jobs.state import Job, describe, pod_spec

_CONFLICT = 409
_ATTEMPTS = 8
_DELETE_SECONDS = 600


def duplicate(name: str) -> SlicefleetError:
    return SlicefleetError(
        f"There is already a job {name}.", "Choose another name, or give --replace to delete it."
    )


def check_owner(cluster: JobCluster, jobset: Object) -> None:
    job = describe(jobset, None)
    if job.user != cluster.user:
        whose = f"was submitted by {job.user}" if job.user else "does not say who submitted it"
        raise SlicefleetError(
            f"The job {job.name} {whose}, and you are {cluster.user}.",
            "Give --force if you mean it.",
        )


def check_secrets(cluster: JobCluster, plan: JobPlan) -> None:
    """A missing one would hold the slices with nothing started. Not everyone may look."""
    for reference in {each for each in plan.env.values() if isinstance(each, SecretKey)}:
        with contextlib.suppress(KubernetesError):
            secret = cluster.kube.get(f"{kube.SECRETS}/{reference.secret}", "read a Secret")
            if reference.key not in (secret or {}).get("data", {}):
                raise SlicefleetError(
                    f"The namespace {JOB_NAMESPACE} has no Secret {reference.secret} "
                    f"with the key {reference.key}.",
                    "Create it, or correct --secret NAME=SECRET:KEY.",
                )


def quota_warning(cluster: JobCluster, plan: JobPlan) -> str | None:
    """The cluster may be behind the stack file, or have lost slices."""
    try:
        queue = cluster.kube.get(f"{kube.CLUSTER_QUEUES}/{CLUSTER_QUEUE}", "read the queue")
    except KubernetesError:
        return None
    ours = plan.fleet.flavor_of(plan.shape)
    quotas = [
        str(resource["nominalQuota"])
        for group in (queue or {}).get("spec", {}).get("resourceGroups", ())
        for flavor in group["flavors"]
        for resource in flavor["resources"]
        if flavor["name"] == ours and resource["name"] == TPU_RESOURCE
    ]
    slices = int(sum(map(parse_quantity, quotas))) // plan.shape.chips
    if slices >= plan.request.slices:
        return None
    return (
        f"The queue has {counted(slices, 'slice')} of {plan.shape.name} now, so the job will "
        "wait until `slicefleet up` has made the rest."
    )


def rehearse(cluster: JobCluster, manifest: Object) -> None:
    """Have the cluster judge a JobSet. It notices last that the name is taken."""
    try:
        cluster.kube.send("POST", kube.JOBSETS, "submit the job", manifest, dryRun="All")
    except KubernetesError as error:
        if error.code != _CONFLICT:
            raise


def create(cluster: JobCluster, manifest: Object) -> Object:
    try:
        return cluster.kube.send("POST", kube.JOBSETS, "submit the job", manifest)
    except KubernetesError as error:
        if error.code == _CONFLICT:
            raise duplicate(manifest["metadata"]["name"]) from None
        if error.code == 404:
            raise SlicefleetError(
                "The cluster has no JobSet controller.", "Finish `slicefleet up` first."
            ) from None
        raise


def ensure_config_map(cluster: JobCluster, config_map: Object) -> None:
    try:
        cluster.kube.send("POST", kube.CONFIG_MAPS, "store the reporter", config_map)
    except KubernetesError as error:
        if error.code != _CONFLICT:
            raise


def cancel(cluster: JobCluster, name: str, *, force: bool) -> Job:
    """Mark the JobSet as failed. Its controller then stops the pods, and Kueue frees the quota.

    Unlike a deleted job it stays listed, and unlike a suspended one it goes after its time to live.
    """
    for _ in range(_ATTEMPTS):
        jobset = cluster.jobset(name)
        if (job := describe(jobset, None)).state.has_ended:
            return job
        if not force:
            check_owner(cluster, jobset)
        try:
            path, patch = f"{kube.JOBSETS}/{name}/status", _cancellation(jobset, cluster.user)
            return describe(cluster.kube.send("PATCH", path, f"cancel {name}", patch), None)
        except KubernetesError as error:
            if error.code != _CONFLICT:
                raise
    raise SlicefleetError(f"The job {name} kept changing.", "Try again, or give --delete.")


def _cancellation(jobset: Object, user: str) -> Object:
    status = jobset.get("status", {})
    cancelled = {
        "type": "Failed",
        "status": "True",
        "reason": job_labels.CANCELLED_REASON,
        "message": f"Cancelled by {user}.",
        "lastTransitionTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
    }
    others = [each for each in status.get("conditions", ()) if each["type"] != "Failed"]
    return {
        # So that a job that has just ended, or another of the same name, is left alone.
        "metadata": {"resourceVersion": jobset["metadata"]["resourceVersion"]},
        "status": {
            "conditions": [*others, cancelled],
            "terminalState": "Failed",
            "restarts": status.get("restarts", 0),
        },
    }


def delete(cluster: JobCluster, jobset: Object) -> None:
    """Returns once its pods and Service have gone too, so that the name can be used again."""
    name, uid = jobset["metadata"]["name"], jobset["metadata"]["uid"]
    options = {"propagationPolicy": "Foreground", "preconditions": {"uid": uid}}
    try:
        cluster.kube.send("DELETE", f"{kube.JOBSETS}/{name}", f"delete {name}", options)
    except KubernetesError as error:
        if error.code in (404, _CONFLICT):
            return
        raise
    cluster.notify(f"Deleting {name}, and waiting for its pods to go.")
    grace = pod_spec(jobset["spec"]["replicatedJobs"][0]).get("terminationGracePeriodSeconds", 0)
    wait_until_gone(cluster, jobset, grace + _DELETE_SECONDS)
