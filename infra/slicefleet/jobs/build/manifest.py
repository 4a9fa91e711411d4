"""The JobSet: one Kubernetes Job for each slice, and one pod for each VM."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.spec import job_labels
from pulumi_slicefleet.spec.names import POOL_LABEL, TPU_RESOURCE
from slicefleet.jobs.build.command_line import literal, wrapper_command
from slicefleet.jobs.build.resolve import ResolvedJob
from slicefleet.jobs.request import SecretKey

_METRICS_PORT = 8431
"""GKE collects the chips' duty cycle and memory only from a container that declares it."""


@dataclass(frozen=True)
class Volume:
    """Something mounted in the container, with what the pod needs in order to use it."""

    name: str
    path: str
    source: Json
    read_only: bool = False
    env: list[Json] = field(default_factory=list)
    annotations: dict[str, str] = field(default_factory=dict)


_SHARED_MEMORY = Volume("shared-memory", "/dev/shm", {"emptyDir": {"medium": "Memory"}})


def jobset(job: ResolvedJob, submitter: str, volumes: Iterable[Volume] = ()) -> Json:
    slice_job = {
        "parallelism": job.shape.vms,
        "completions": job.shape.vms,
        "completionMode": "Indexed",
        # A slice cannot go on without one of its workers, so only the whole JobSet restarts.
        "backoffLimit": 0,
        "podFailurePolicy": {"rules": _pod_failure_rules(job)},
        "template": _pod(job, [_SHARED_MEMORY, *volumes]),
    }
    replicated = {"name": job.layout.part, "replicas": job.request.slices}
    return {
        "apiVersion": job_labels.JOBSET_API,
        "kind": "JobSet",
        "metadata": {
            "name": job.name,
            "namespace": job.destination.namespace,
            "labels": {
                job_labels.QUEUE_LABEL: job.destination.local_queue,
                job_labels.XPK_LABEL: job.name,
            },
            "annotations": {
                job_labels.EXCLUSIVE_ANNOTATION: POOL_LABEL,
                job_labels.SUBMITTER_ANNOTATION: submitter,
            },
        },
        "spec": {
            "ttlSecondsAfterFinished": job.request.ttl_seconds,
            "failurePolicy": {
                "maxRestarts": job.max_restarts,
                "rules": [
                    {
                        "name": "failOnExitCode",
                        "action": "FailJobSet",
                        "onJobFailureReasons": ["PodFailurePolicy"],
                    }
                ],
            },
            "replicatedJobs": [replicated | {"template": {"spec": slice_job}}],
        },
    }


def _pod_failure_rules(job: ResolvedJob) -> list[Json]:
    """`Count` spends the backoff limit, which restarts the JobSet; `FailJob` ends it."""
    exits = {
        "containerName": job.layout.container,
        "operator": "NotIn",
        "values": job.restart_codes,
    }
    disrupted = {"type": "DisruptionTarget", "status": "True"}
    return [
        # When a VM is taken away, the code with which the trainer dies is not its fault.
        {"action": "Count", "onPodConditions": [disrupted]},
        {"action": "FailJob", "onExitCodes": exits},
    ]


def _pod(job: ResolvedJob, volumes: list[Volume]) -> Json:
    env = [_variable(name, value) for name, value in job.env.items()]
    env += [each for volume in volumes for each in volume.env if each["name"] not in job.env]
    container = {
        "name": job.layout.container,
        "image": job.image,
        "command": wrapper_command(),
        "args": [literal(job.line)],
        "env": env,
        "ports": [{"containerPort": _METRICS_PORT}],
        "resources": {"limits": {TPU_RESOURCE: job.shape.chips_per_vm}},
        "securityContext": {"privileged": True},
        "volumeMounts": [
            _present({"name": each.name, "mountPath": each.path, "readOnly": each.read_only})
            for each in volumes
        ],
    }
    annotations = {key: value for each in volumes for key, value in each.annotations.items()}
    spec = {
        "priorityClassName": job.request.priority,
        "schedulerName": job.scheduler,
        "serviceAccountName": job.destination.service_account,
        "nodeSelector": dict(job.node_selector),
        "tolerations": [{"key": TPU_RESOURCE, "operator": "Exists"}],
        "hostNetwork": True,
        "dnsPolicy": "ClusterFirstWithHostNet",
        "restartPolicy": "Never",
        "containers": [_present(container)],
        "volumes": [{"name": each.name, **each.source} for each in volumes],
    }
    return {
        "metadata": _present(
            {"labels": {job_labels.XPK_LABEL: job.name}, "annotations": annotations}
        ),
        "spec": {"terminationGracePeriodSeconds": job.request.grace_period_seconds}
        | _present(spec),
    }


def _variable(name: str, value: str | SecretKey) -> Json:
    if isinstance(value, SecretKey):
        reference = {"name": value.secret, "key": value.key}
        return {"name": name, "valueFrom": {"secretKeyRef": reference}}
    return {"name": name, "value": literal(value)}


def _present(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value}
