"""The JobSet: one Kubernetes Job for each slice, and one pod for each VM."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pulumi_slicefleet.spec import job_labels
from pulumi_slicefleet.spec.names import JOB_NAMESPACE, LOCAL_QUEUE, POOL_LABEL, TPU_RESOURCE
from slicefleet.jobs.build.command_line import literal, wrapper_command
from slicefleet.jobs.build.plan import JobPlan
from slicefleet.jobs.request import SecretKey

Object = dict[str, Any]

_METRICS_PORT = 8431
"""GKE collects the chips' duty cycle and memory only from a container that declares it."""


@dataclass(frozen=True)
class Volume:
    """Something mounted in the container, with what the pod needs in order to use it."""

    name: str
    path: str
    source: Object
    read_only: bool = False
    env: list[Object] = field(default_factory=list)
    annotations: dict[str, str] = field(default_factory=dict)


_SHARED_MEMORY = Volume("shared-memory", "/dev/shm", {"emptyDir": {"medium": "Memory"}})


def jobset(plan: JobPlan, submitter: str, volumes: Iterable[Volume] = ()) -> Object:
    job = {
        "parallelism": plan.shape.vms,
        "completions": plan.shape.vms,
        "completionMode": "Indexed",
        # A slice cannot go on without one of its workers, so only the whole JobSet restarts.
        "backoffLimit": 0,
        "podFailurePolicy": {"rules": _pod_failure_rules(plan)},
        "template": _pod(plan, [_SHARED_MEMORY, *volumes]),
    }
    replicated = {"name": job_labels.REPLICATED_JOB, "replicas": plan.request.slices}
    return {
        "apiVersion": job_labels.JOBSET_API,
        "kind": "JobSet",
        "metadata": {
            "name": plan.name,
            "namespace": JOB_NAMESPACE,
            "labels": {job_labels.QUEUE_LABEL: LOCAL_QUEUE, job_labels.XPK_LABEL: plan.name},
            "annotations": {
                job_labels.EXCLUSIVE_ANNOTATION: POOL_LABEL,
                job_labels.SUBMITTER_ANNOTATION: submitter,
            },
        },
        "spec": {
            "ttlSecondsAfterFinished": plan.request.ttl_seconds,
            "failurePolicy": {
                "maxRestarts": plan.max_restarts,
                "rules": [
                    {
                        "name": "failOnExitCode",
                        "action": "FailJobSet",
                        "onJobFailureReasons": ["PodFailurePolicy"],
                    }
                ],
            },
            "replicatedJobs": [replicated | {"template": {"spec": job}}],
        },
    }


def _pod_failure_rules(plan: JobPlan) -> list[Object]:
    """`Count` spends the backoff limit, which restarts the JobSet; `FailJob` ends it."""
    exits = {
        "containerName": job_labels.CONTAINER,
        "operator": "NotIn",
        "values": plan.restart_codes,
    }
    disrupted = {"type": "DisruptionTarget", "status": "True"}
    return [
        # When a VM is taken away, the code with which the trainer dies is not its fault.
        {"action": "Count", "onPodConditions": [disrupted]},
        {"action": "FailJob", "onExitCodes": exits},
    ]


def _pod(plan: JobPlan, volumes: list[Volume]) -> Object:
    env = [_variable(name, value) for name, value in plan.env.items()]
    env += [each for volume in volumes for each in volume.env if each["name"] not in plan.env]
    container = {
        "name": job_labels.CONTAINER,
        "image": plan.image,
        "command": wrapper_command(),
        "args": [literal(plan.line)],
        "env": env,
        "ports": [{"containerPort": _METRICS_PORT}],
        "resources": {"limits": {TPU_RESOURCE: plan.shape.chips_per_vm}},
        "securityContext": {"privileged": True},
        "volumeMounts": [
            _present({"name": each.name, "mountPath": each.path, "readOnly": each.read_only})
            for each in volumes
        ],
    }
    annotations = {key: value for each in volumes for key, value in each.annotations.items()}
    spec = {
        "priorityClassName": plan.request.priority,
        "schedulerName": plan.scheduler,
        "serviceAccountName": plan.fleet.job_service_account,
        "nodeSelector": dict(plan.node_selector),
        "tolerations": [{"key": TPU_RESOURCE, "operator": "Exists"}],
        "hostNetwork": True,
        "dnsPolicy": "ClusterFirstWithHostNet",
        "restartPolicy": "Never",
        "containers": [_present(container)],
        "volumes": [{"name": each.name, **each.source} for each in volumes],
    }
    return {
        "metadata": _present(
            {"labels": {job_labels.XPK_LABEL: plan.name}, "annotations": annotations}
        ),
        "spec": {"terminationGracePeriodSeconds": plan.request.grace_period_seconds}
        | _present(spec),
    }


def _variable(name: str, value: str | SecretKey) -> Object:
    if isinstance(value, SecretKey):
        reference = {"name": value.secret, "key": value.key}
        return {"name": name, "valueFrom": {"secretKeyRef": reference}}
    return {"name": name, "value": literal(value)}


def _present(fields: Object) -> Object:
    return {key: value for key, value in fields.items() if value}
