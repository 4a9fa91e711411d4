"""The JobSet: one Kubernetes Job for each slice, and one pod for each VM."""

from collections.abc import Sequence
from dataclasses import dataclass

from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.spec import job_labels
from pulumi_slicefleet.spec.names import POD_PRIORITY, POOL_LABEL, TPU_RESOURCE
from slicefleet.jobs.build import pathways
from slicefleet.jobs.build.patch import patched
from slicefleet.jobs.build.pod import (
    SHARED_MEMORY,
    Volume,
    command_container,
    indexed_job,
    pod,
    present,
    run_folder,
)
from slicefleet.jobs.build.resolve import ResolvedJob
from slicefleet.jobs.build.restarts import failure_policies
from slicefleet.jobs.build.team import check_patched_priority
from slicefleet.jobs.build.wrapper_settings import POD_FOLDER

_METRICS_PORT = 8431
"""GKE collects the chips' duty cycle and memory only from a container that declares it."""


@dataclass(frozen=True)
class Abilities:
    """What an older cluster may lack."""

    has_queue_priorities: bool = True
    reads_failure_messages: bool = True


def jobset(job: ResolvedJob, submitter: str, volumes: Sequence[Volume], cluster: Abilities) -> Json:
    request, limit = job.request, job.request.max_time_seconds
    policy, pod_policy = failure_policies(job, reads_messages=cluster.reads_failure_messages)
    is_queues = cluster.has_queue_priorities
    build = pathways.jobset_fields if request.pathways else _slice_job_fields
    fields = build(job, POD_PRIORITY if is_queues else request.priority, volumes, pod_policy)
    restarts = job_labels.AUTOMATIC if job.max_restarts is None else job_labels.CAPPED
    annotations = {
        job_labels.EXCLUSIVE_ANNOTATION: not request.pathways and POOL_LABEL,
        job_labels.SUBMITTER_ANNOTATION: submitter,
        # A restart from outside would undo what an elastic job is for.
        job_labels.RESTARTS_ANNOTATION: not request.elastic_slices and restarts,
    }
    manifest = {
        "apiVersion": job_labels.JOBSET_API,
        "kind": "JobSet",
        "metadata": {
            "name": job.name,
            "namespace": job.destination.namespace,
            "labels": {
                job_labels.QUEUE_LABEL: job.destination.local_queue,
                job_labels.XPK_LABEL: job.name,
                **({job_labels.PRIORITY_LABEL: request.priority} if is_queues else {}),
                **({job_labels.MAX_TIME_LABEL: str(limit)} if limit else {}),
                **job.labels,
            },
            "annotations": present(annotations),
        },
        "spec": {"ttlSecondsAfterFinished": request.ttl_seconds, "failurePolicy": policy, **fields},
    }
    if not request.patch:
        return manifest
    edited = patched(manifest, request.patch)
    check_patched_priority(job.fleet, job.destination.team, manifest, edited)
    return edited


def _slice_job_fields(
    job: ResolvedJob, priority: str, volumes: Sequence[Volume], pod_policy: Json
) -> Json:
    names, shared = job.containers, [SHARED_MEMORY, *volumes]
    shared += [Volume("pod", POD_FOLDER, {"emptyDir": {}})] if len(names) > 1 else []
    own = [run_folder(job, index) for index in range(len(names))]
    chips = {TPU_RESOURCE: job.shape.chips_per_vm // len(names)}
    containers = [
        command_container(job, name, [*shared, folder], dict(chips))
        for name, folder in zip(names, own, strict=True)
    ]
    containers[0]["ports"] = [{"containerPort": _METRICS_PORT}]  # it is a port of the host's
    template = pod(job, priority, [*shared, *own], containers=containers)
    # A slice cannot go on without one of its workers, so only the whole JobSet restarts.
    slice_job = indexed_job(job.shape.vms, template, backoffLimit=0, podFailurePolicy=pod_policy)
    part = {
        "name": job.layout.part,
        "replicas": job.request.slices,
        "template": {"spec": slice_job},
    }
    # The wrapper tells by DNS which workers are ready.
    return {"network": {"publishNotReadyAddresses": False}, "replicatedJobs": [part]}
