"""What becomes of a job when an attempt ends, by JobSet's and the recovery controller's rules."""

import time
from collections.abc import Sequence
from dataclasses import replace

from pulumi_slicefleet.clients.conditions import with_condition
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.recovery.attempts import as_annotation
from pulumi_slicefleet.recovery.diagnosis import diagnose
from pulumi_slicefleet.recovery.hosts import Fault
from pulumi_slicefleet.recovery.jobs import FATAL_EXIT, GIVEN_UP
from pulumi_slicefleet.recovery.workers import Worker
from pulumi_slicefleet.spec.job_labels import ATTEMPTS_ANNOTATION
from pulumi_slicefleet.spec.job_layout import command_part, replicas
from slicefleet.backends.sandbox.jobs.pods import pool_of
from slicefleet.backends.sandbox.jobs.records import LocalJob


def conclude(job: LocalJob, pods: Sequence[Json]) -> None:
    """Record the attempt whose pods have all ended. The job then ends, or waits for slices."""
    now, workers = time.time(), [_worker(pod) for pod in pods]
    fault = next((each.fault for each in workers if each.fault), None)
    has_succeeded = not (fault or job.training.has_ended or any(e.exit_code for e in workers))
    if has_succeeded:
        conditions = with_condition(job.jobset, "Completed", "AllJobsCompleted", "", now)
        job.patch({"status": {"conditions": conditions, "terminalState": "Completed"}})
    earlier = job.training.attempts
    attempt = diagnose(job.training, workers, earlier[-1].number + 1 if earlier else 1)
    annotations = {ATTEMPTS_ANNOTATION: as_annotation([*earlier, attempt])}
    job.patch({"metadata": {"annotations": annotations}, "spec": {"suspend": True}})
    job.patch(counting(job, "succeeded" if has_succeeded else None))

    if (training := job.training).has_ended:
        return
    is_fatal = any(e.failed_by_itself and not training.restarts_on(e.exit_code) for e in workers)
    if is_fatal and not fault:
        job.patch(training.failing(FATAL_EXIT, "", now))
    elif why := training.why_to_give_up():
        job.patch(training.failing(GIVEN_UP, why, now))
    else:
        job.patch(training.restarting("Restarting", attempt.reason.meaning, now, counts=True))


def counting(job: LocalJob, counter: str | None) -> Json:
    """A patch that has every slice `ready`, `succeeded`, or neither."""
    part = command_part(job.jobset)
    counts = {counter: replicas(part)} if counter else {}
    return {"status": {"replicatedJobsStatus": [{"name": part["name"], **counts}]}}


def _worker(pod: Json) -> Worker:
    fault = Fault(**pod["fault"]) if "fault" in pod else None
    worker = replace(Worker.of(pod), pool=pool_of(pod), fault=fault)
    # A host that has died reports no exit code.
    return replace(worker, exit_code=None) if fault and fault.node == worker.node else worker
