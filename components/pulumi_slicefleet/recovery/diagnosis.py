"""Why an attempt ended, and which of its workers was the culprit and not a victim."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.recovery import causes, signatures
from pulumi_slicefleet.recovery.attempts import Attempt
from pulumi_slicefleet.recovery.causes import CAUSES, Cause
from pulumi_slicefleet.recovery.jobs import TrainingJob, is_out_of_time
from pulumi_slicefleet.recovery.workers import HEAD, Worker
from pulumi_slicefleet.spec.job_labels import HELD_REASON

_DISRUPTIONS = {
    "DeletionByTaintManager": causes.DEAD_HOST,
    "DeletionByPodGC": causes.REPAIR,
    "PreemptionByScheduler": causes.PREEMPTED,
}
"""By the reason of a pod's DisruptionTarget. Any other is a shutdown."""
_ENDINGS = {"alone": causes.MISSING_WORKER, "unfinished": causes.UNFINISHED}
_NOT_FOUND_CODE = 127
"""Both bash and the dynamic loader exit with it."""
_MOST_LINES, _LONGEST_LINE = 8, 300


@dataclass(frozen=True)
class _Finding:
    cause: Cause
    culprit: Worker | None = None
    evidence: Sequence[str] = ()


def diagnose(job: TrainingJob, workers: Sequence[Worker], number: int) -> Attempt:
    """`workers` are one attempt's, and have all stopped."""
    ordered = sorted(workers, key=lambda each: (each.ended or 0, each.slice, each.index))
    failed = [each for each in ordered if each.failed_by_itself]
    found = (
        _finished(job, ordered)
        or _broken_host(ordered)
        or _disrupted(ordered)
        or _own_fault(job, failed)
        or _hardware(failed)
        or _hang(job, failed)
        or _other_failure(job, ordered, failed)
        or _stopped(job, ordered)
    )
    culprit = found.culprit
    shown = (each.report.steps for each in workers if each.report.steps)
    lines = [*found.evidence, *(culprit.report.lines if culprit else ())]
    return Attempt(
        number=number,
        restart=workers[0].restart,
        started=min(each.created for each in workers),
        ended=max(each.ended or each.created for each in workers),
        cause=found.cause.name,
        slice=culprit.slice if culprit and culprit.slice != HEAD else None,
        worker=culprit.index if culprit and culprit.slice != HEAD else None,
        node=culprit.node or None if culprit else None,
        pool=culprit.pool or None if culprit else None,
        pod=culprit.pod if culprit else None,
        exit_code=culprit.exit_code if culprit else None,
        evidence=tuple(line[:_LONGEST_LINE] for line in dict.fromkeys(lines) if line)[:_MOST_LINES],
        steps=max(shown, key=lambda steps: steps.last, default=None),
        newest_pod=max(each.created for each in workers),
    )


def _finished(job: TrainingJob, workers: Sequence[Worker]) -> _Finding | None:
    is_last = job.has_succeeded and workers[0].restart == job.restarts
    is_whole = not any(each.exit_code or each.eviction for each in workers)
    return _Finding(causes.FINISHED) if is_last and is_whole else None


def _broken_host(workers: Sequence[Worker]) -> _Finding | None:
    if (fault := next((each.fault for each in workers if each.fault), None)) is None:
        return None
    culprit = next((each for each in workers if each.node and each.node == fault.node), None)
    return _Finding(CAUSES[fault.cause], culprit, [fault.detail])


def _disrupted(workers: Sequence[Worker]) -> _Finding | None:
    for each in workers:
        # The kubelet marks a pod that has filled its host as disrupted too.
        if each.reason in ("Evicted", "OOMKilled"):
            return _Finding(causes.HOST_MEMORY, each, [each.message or each.reason])
        if each.disruption:
            cause = _DISRUPTIONS.get(each.disruption, causes.SHUTDOWN)
            return _Finding(cause, each, [f"{each.disruption}: {each.message}".rstrip(": ")])
    return None


def _own_fault(job: TrainingJob, failed: Sequence[Worker]) -> _Finding | None:
    for each in failed:
        cause = signatures.own_cause(each.report.lines)
        if cause or not job.restarts_on(each.exit_code):
            return _Finding(cause or causes.ERROR, each)
    return None


def _hardware(failed: Sequence[Worker]) -> _Finding | None:
    telling = (each for each in failed if signatures.tell_of_hardware(each.report.lines))
    return _Finding(causes.HARDWARE, culprit) if (culprit := next(telling, None)) else None


def _hang(job: TrainingJob, failed: Sequence[Worker]) -> _Finding | None:
    """The victims all wait in one place, so a worker that stands elsewhere is the culprit."""
    if not (hung := [each for each in failed if each.report.ending == "hung"]):
        return None
    places = Counter(each.report.lines[-1:] for each in hung)
    odd = [each for each in hung if each.report.lines and places[each.report.lines[-1:]] == 1]
    if len(odd) == 1 and (len(hung) > 2 or job.vms == 1 or odd[0].slice == HEAD):
        return _Finding(causes.HANG, odd[0])
    return _Finding(causes.HANG, None, hung[0].report.lines)


def _other_failure(
    job: TrainingJob, workers: Sequence[Worker], failed: Sequence[Worker]
) -> _Finding | None:
    if first := next((each for each in failed if each.report.ending != "victim"), None):
        if first.exit_code == _NOT_FOUND_CODE and not first.report.ending:
            return _Finding(causes.NOT_FOUND, first)
        return _Finding(_ENDINGS.get(first.report.ending, causes.UNEXPLAINED), first)
    for victim in failed:
        if (task := signatures.task_named(victim.report.lines)) is not None:
            place = divmod(task, job.vms_per_slice)
            named = next((each for each in workers if (each.slice, each.index) == place), None)
            return _Finding(causes.UNEXPLAINED, named, victim.report.lines)
    was_asked_to_stop = job.is_cancelled or any(each.eviction for each in workers)
    if failed and not was_asked_to_stop:
        return _Finding(causes.UNEXPLAINED, None, failed[0].report.lines)
    return None


def _stopped(job: TrainingJob, workers: Sequence[Worker]) -> _Finding:
    if eviction := next((each.eviction for each in workers if each.eviction), None):
        return _Finding(cause_of_eviction(eviction), None, [eviction.get("message", "")])
    is_current = workers[0].restart == job.restarts
    if job.is_cancelled and is_current:
        return _Finding(causes.CANCELLED)
    if is_current and all(each.is_gone for each in workers) and not job.has_ended:
        return _Finding(causes.REQUEUED)
    return _Finding(causes.UNEXPLAINED, next((each for each in workers if each.exit_code), None))


def cause_of_eviction(eviction: Json) -> Cause:
    if eviction.get("reason") == "Preempted":
        # Only the message of this condition tells the two apart.
        is_reclaimed = "due to reclamation within the cohort;" in eviction.get("message", "")
        return causes.RECLAIMED if is_reclaimed else causes.PREEMPTED
    if is_out_of_time(eviction):
        return causes.OUT_OF_TIME
    return causes.HELD if eviction.get("reason") == HELD_REASON else causes.REQUEUED
