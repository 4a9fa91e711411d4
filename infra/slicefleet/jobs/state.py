"""What a JobSet and its Kueue Workload say of a job. Messages are passed on, and never read."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from enum import StrEnum

from pydantic.alias_generators import to_camel

from pulumi_slicefleet.spec import job_labels
from pulumi_slicefleet.spec.base import InvalidValueError
from pulumi_slicefleet.spec.names import ACCELERATOR_LABEL, TOPOLOGY_LABEL, TPU_RESOURCE
from pulumi_slicefleet.spec.shapes import WHOLE_HOST, parse_shape
from pulumi_slicefleet.spec.tpu import GENERATIONS
from slicefleet.jobs.build.manifest import Object


class State(StrEnum):
    QUEUED = "queued"
    PREEMPTED = "preempted"
    SUSPENDED = "suspended"
    STARTING = "starting"
    RESTARTING = "restarting"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def has_ended(self) -> bool:
        return self in (State.SUCCEEDED, State.FAILED, State.CANCELLED)


@dataclass(frozen=True)
class Job:
    name: str
    state: State
    reason: str
    """Why it waits, or how it ended."""
    since: str
    """When it came into this state, as near as the cluster records it. Times are RFC 3339."""
    created: str
    user: str | None
    """None on a job that something else submitted."""
    priority: str | None
    queue: str | None
    type: str | None
    slices: int
    vms: int
    vms_running: int
    """In slices whose workers are all ready."""
    vms_done: int
    restarts: int

    def as_json(self) -> Object:
        return {to_camel(key): value for key, value in asdict(self).items()}


def condition(owner: Object | None, kind: str) -> Object:
    """Empty if there is none."""
    conditions = (owner or {}).get("status", {}).get("conditions") or ()
    return next((each for each in conditions if each["type"] == kind), {})


def if_true(owner: Object | None, kind: str) -> Object:
    found = condition(owner, kind)
    return found if found.get("status") == "True" else {}


def pod_spec(part: Object) -> Object:
    """Of one of a JobSet's replicated jobs."""
    spec: Object = part["template"]["spec"]["template"]["spec"]
    return spec


def main_container(jobset: Object) -> Object:
    """The one that runs the user's command. xpk may put others before it."""
    containers: list[Object] = pod_spec(jobset["spec"]["replicatedJobs"][0])["containers"]
    return next(
        (c for c in containers if c["name"].startswith(job_labels.CONTAINER)), containers[0]
    )


def workers(part: Object) -> int:
    return int(part["template"]["spec"].get("parallelism", 1))


def describe(jobset: Object, workload: Object | None) -> Job:
    metadata, parts = jobset["metadata"], jobset["spec"]["replicatedJobs"]
    on_tpus = [part for part in parts if _chips(part)] or parts
    state, reason, cause = _state(jobset, workload)

    def vms(counter: str) -> int:
        return sum(_count(jobset, part, counter) * workers(part) for part in on_tpus)

    return Job(
        name=metadata["name"],
        state=state,
        reason=reason,
        since=cause.get("lastTransitionTime") or metadata["creationTimestamp"],
        created=metadata["creationTimestamp"],
        user=metadata.get("annotations", {}).get(job_labels.SUBMITTER_ANNOTATION),
        priority=pod_spec(on_tpus[0]).get("priorityClassName"),
        queue=metadata.get("labels", {}).get(job_labels.QUEUE_LABEL),
        type=_type(on_tpus[0]),
        slices=sum(part.get("replicas", 1) for part in on_tpus),
        vms=sum(part.get("replicas", 1) * workers(part) for part in on_tpus),
        vms_running=vms("ready") if state in _PLACED else 0,
        vms_done=vms("succeeded"),
        restarts=jobset.get("status", {}).get("restarts", 0),
    )


_PLACED = (State.STARTING, State.RESTARTING, State.RUNNING)


def _state(jobset: Object, workload: Object | None) -> tuple[State, str, Object]:
    """The state, its reason in words, and the condition that dates it."""
    if completed := if_true(jobset, "Completed"):
        return State.SUCCEEDED, "", completed
    if failed := if_true(jobset, "Failed"):
        cancelled = failed.get("reason") == job_labels.CANCELLED_REASON
        return State.CANCELLED if cancelled else State.FAILED, _failure(jobset, failed), failed
    if deleted := jobset["metadata"].get("deletionTimestamp"):
        return State.CANCELLED, "It is being deleted.", {"lastTransitionTime": deleted}
    # Kueue evicts first and suspends afterwards.
    if jobset["spec"].get("suspend") or if_true(workload, "Evicted"):
        return _waiting(jobset, workload)

    restart = condition(jobset, "RestartingJobSet")
    if restart.get("status") == "True":
        return State.RESTARTING, "", restart
    moments = (restart, condition(jobset, "Suspended"), if_true(workload, "PodsReady"))
    latest = max(moments, key=lambda each: each.get("lastTransitionTime", ""))
    if all(_is_up(jobset, part) for part in jobset["spec"]["replicatedJobs"]):
        return State.RUNNING, "", latest
    # Before 0.12, JobSet has no condition for a restart.
    restarted = not restart and jobset.get("status", {}).get("restarts")
    return State.RESTARTING if restarted else State.STARTING, "", latest


def _waiting(jobset: Object, workload: Object | None) -> tuple[State, str, Object]:
    if job_labels.QUEUE_LABEL not in jobset["metadata"].get("labels", {}):
        return State.SUSPENDED, "Its JobSet is suspended.", condition(jobset, "Suspended")
    if workload is None:
        return State.QUEUED, "Kueue has not seen it yet.", {}
    evicted, quota = if_true(workload, "Evicted"), condition(workload, "QuotaReserved")
    if workload.get("spec", {}).get("active") is False:
        return State.SUSPENDED, evicted.get("message", "Its Workload is deactivated."), evicted
    if evicted.get("reason") == "Preempted":
        return State.PREEMPTED, "A job of higher priority took its slices.", evicted
    if evicted:
        return State.QUEUED, evicted.get("message", ""), evicted
    if admitted := if_true(workload, "Admitted"):
        return State.STARTING, "", admitted
    if quota.get("status") == "True":
        return State.QUEUED, "It has its quota, and waits for an admission check.", quota
    return State.QUEUED, quota.get("message") or "It waits for its turn.", quota


def _failure(jobset: Object, failed: Object) -> str:
    most = jobset["spec"].get("failurePolicy", {}).get("maxRestarts", 0)
    plainly = {
        "FailJobSetFailurePolicyAction": "A worker exited with a code that does not restart.",
        "ReachedMaxRestarts": f"A worker failed, and no restart was left of {most:,}.",
    }
    return plainly.get(failed.get("reason", "")) or str(failed.get("message", ""))


def why_pending(pods: Iterable[Object]) -> str:
    """What holds these pods back, other than the time that starting takes."""
    for pod in pods:
        scheduled = condition(pod, "PodScheduled")
        if scheduled.get("status") == "False":
            return _explained(scheduled)
        status = pod.get("status", {})
        for each in (
            *status.get("initContainerStatuses", ()),
            *status.get("containerStatuses", ()),
        ):
            waiting = each.get("state", {}).get("waiting", {})
            if waiting.get("reason") not in (None, "ContainerCreating", "PodInitializing"):
                return _explained(waiting)
    return ""


def _explained(state: Object) -> str:
    return ": ".join(filter(None, [state.get("reason"), state.get("message")]))


def _count(jobset: Object, part: Object, counter: str) -> int:
    statuses = jobset.get("status", {}).get("replicatedJobsStatus") or ()
    return sum(each.get(counter, 0) for each in statuses if each["name"] == part["name"])


def _is_up(jobset: Object, part: Object) -> bool:
    up = _count(jobset, part, "ready") + _count(jobset, part, "succeeded")
    return up >= int(part.get("replicas", 1))


def _chips(part: Object) -> int:
    limits = (each.get("resources", {}).get("limits", {}) for each in pod_spec(part)["containers"])
    return sum(int(each.get(TPU_RESOURCE, 0)) for each in limits)


def _type(part: Object) -> str | None:
    selector = pod_spec(part).get("nodeSelector", {})
    for generation in GENERATIONS.values():
        if generation.accelerator == selector.get(ACCELERATOR_LABEL):
            size = WHOLE_HOST if _chips(part) == 8 else selector.get(TOPOLOGY_LABEL)
            try:
                return parse_shape(f"{generation.type_prefix}-{size}").name
            except InvalidValueError:
                return None
    return None
