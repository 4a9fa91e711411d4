"""What a JobSet and its Kueue Workload say of a job."""

from pulumi_slicefleet.clients.conditions import condition, if_true
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.recovery import causes
from pulumi_slicefleet.recovery.diagnosis import cause_of_eviction
from pulumi_slicefleet.recovery.jobs import (
    FATAL_EXIT,
    OUT_OF_RESTARTS,
    RAN_OUT_OF_TIME,
    is_out_of_time,
)
from pulumi_slicefleet.spec import job_labels
from pulumi_slicefleet.spec.base import InvalidValueError
from pulumi_slicefleet.spec.job_layout import is_up, job_count, pod_spec, replicas, workers
from pulumi_slicefleet.spec.names import (
    ACCELERATOR_LABEL,
    QUEUED_PROVISIONING,
    TOPOLOGY_LABEL,
    TPU_RESOURCE,
)
from pulumi_slicefleet.spec.shapes import WHOLE_HOST, parse_shape
from pulumi_slicefleet.spec.teams import team_of
from pulumi_slicefleet.spec.tpu import GENERATIONS
from slicefleet.jobs.state import Job, State

_PLACED = (State.STARTING, State.RESTARTING, State.RUNNING)
_ON_HOLD = "It is on hold. `slicefleet job release` queues it again."


def describe(jobset: Json, workload: Json | None) -> Job:
    metadata, parts = jobset["metadata"], jobset["spec"]["replicatedJobs"]
    labels = metadata.get("labels", {})
    on_tpus = [part for part in parts if _chips(part)] or parts
    state, reason, cause = _state(jobset, workload)

    def vms(counter: str) -> int:
        return sum(job_count(jobset, part, counter) * workers(part) for part in on_tpus)

    return Job(
        name=metadata["name"],
        state=state,
        reason=reason,
        since=cause.get("lastTransitionTime") or metadata["creationTimestamp"],
        created=metadata["creationTimestamp"],
        user=metadata.get("annotations", {}).get(job_labels.SUBMITTER_ANNOTATION),
        priority=labels.get(job_labels.PRIORITY_LABEL)
        or pod_spec(on_tpus[0]).get("priorityClassName"),
        queue=labels.get(job_labels.QUEUE_LABEL),
        type=_type(on_tpus[0]),
        slices=sum(replicas(part) for part in on_tpus),
        vms=sum(replicas(part) * workers(part) for part in on_tpus),
        vms_running=vms("ready") if state in _PLACED else 0,
        vms_done=vms("succeeded"),
        restarts=jobset.get("status", {}).get("restarts", 0),
        team=team_of(metadata.get("namespace", "")),
    )


def _state(jobset: Json, workload: Json | None) -> tuple[State, str, Json]:
    """The state, its reason in words, and the condition that dates it."""
    if completed := if_true(jobset, "Completed"):
        return State.SUCCEEDED, "", completed
    if failed := if_true(jobset, "Failed"):
        cancelled = failed.get("reason") == job_labels.CANCELLED_REASON
        return State.CANCELLED if cancelled else State.FAILED, _failure(jobset, failed), failed
    if deleted := jobset["metadata"].get("deletionTimestamp"):
        return State.CANCELLED, "It is being deleted.", {"lastTransitionTime": deleted}
    # Kueue evicts first and suspends afterwards.
    is_stopping = if_true(workload, "Evicted") or not is_active(workload or {})
    if jobset["spec"].get("suspend") or is_stopping:
        return _waiting(jobset, workload)

    restart = condition(jobset, "RestartingJobSet")
    if restart.get("status") == "True":
        return State.RESTARTING, "", restart
    moments = (restart, condition(jobset, "Suspended"), if_true(workload, "PodsReady"))
    latest = max(moments, key=lambda each: each.get("lastTransitionTime", ""))
    if is_up(jobset):
        return State.RUNNING, "", latest
    # Before 0.12, JobSet has no condition for a restart.
    restarted = not restart and jobset.get("status", {}).get("restarts")
    return State.RESTARTING if restarted else State.STARTING, "", latest


def _waiting(jobset: Json, workload: Json | None) -> tuple[State, str, Json]:
    if job_labels.QUEUE_LABEL not in jobset["metadata"].get("labels", {}):
        return State.SUSPENDED, "Its JobSet is suspended.", condition(jobset, "Suspended")
    if workload is None:
        return State.QUEUED, "Kueue has not seen it yet.", {}
    evicted, quota = if_true(workload, "Evicted"), condition(workload, "QuotaReserved")
    if not is_active(workload):
        # Kueue names the cause in one condition, and then moves it to the other.
        cause = if_true(workload, "DeactivationTarget") or evicted
        if is_out_of_time(cause):
            return State.FAILED, RAN_OUT_OF_TIME, cause
        is_kueues = cause.get("reason", "").startswith(f"{job_labels.HELD_REASON}DueTo")
        return State.SUSPENDED, cause.get("message", "") if is_kueues else _ON_HOLD, cause
    if evicted.get("reason") == "Preempted":
        return State.PREEMPTED, _why_preempted(jobset, evicted), evicted
    if evicted:
        was_held = evicted.get("reason") == job_labels.HELD_REASON
        return State.QUEUED, "It was released." if was_held else evicted.get("message", ""), evicted
    if admitted := if_true(workload, "Admitted"):
        return State.STARTING, "", admitted
    if quota.get("status") == "True":
        is_queued = jobset["metadata"]["labels"][job_labels.QUEUE_LABEL] == QUEUED_PROVISIONING
        what = "Google to have all its machines" if is_queued else "an admission check"
        return State.QUEUED, f"It has its quota, and waits for {what}.", quota
    return State.QUEUED, "", quota


def is_active(workload: Json) -> bool:
    return workload.get("spec", {}).get("active") is not False


def _why_preempted(jobset: Json, eviction: Json) -> str:
    cause = cause_of_eviction(eviction)
    if cause is causes.PREEMPTED and team_of(jobset["metadata"].get("namespace", "")):
        return "A job of higher priority, or an older one of its team, took its slices."
    return f"{cause.meaning}."


def _failure(jobset: Json, failed: Json) -> str:
    most = jobset["spec"].get("failurePolicy", {}).get("maxRestarts", 0)
    plainly = {
        FATAL_EXIT: "A worker exited with a code that does not restart.",
        OUT_OF_RESTARTS: f"A worker failed, and no restart was left of {most:,}.",
    }
    return plainly.get(failed.get("reason", "")) or str(failed.get("message", ""))


def _chips(part: Json) -> int:
    limits = (each.get("resources", {}).get("limits", {}) for each in pod_spec(part)["containers"])
    return sum(int(each.get(TPU_RESOURCE, 0)) for each in limits)


def _type(part: Json) -> str | None:
    selector = pod_spec(part).get("nodeSelector", {})
    for generation in GENERATIONS.values():
        if generation.accelerator == selector.get(ACCELERATOR_LABEL):
            size = WHOLE_HOST if _chips(part) == 8 else selector.get(TOPOLOGY_LABEL)
            try:
                return parse_shape(f"{generation.type_prefix}-{size}").name
            except InvalidValueError:
                return None
    return None
