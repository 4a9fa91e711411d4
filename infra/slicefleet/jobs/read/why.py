"""`job why`: each attempt, its cause, and what all of them cost."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from pydantic.alias_generators import to_camel

from pulumi_slicefleet.clients.conditions import timestamp
from pulumi_slicefleet.errors import UnreachableError
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.recovery.attempts import Attempt
from slicefleet.jobs.aim import Aim
from slicefleet.jobs.errors import NoSuchJobError
from slicefleet.jobs.read.cloud_logging import StoredLogs
from slicefleet.jobs.read.cluster import JobCluster
from slicefleet.jobs.read.goodput import TimeSpent, time_spent
from slicefleet.jobs.read.history import attempts_of
from slicefleet.jobs.read.steps import steps_so_far
from slicefleet.jobs.state import Job


@dataclass(frozen=True)
class Explanation:
    job: Job | None
    """None once it is no longer listed."""
    attempts: Sequence[Attempt]
    time: TimeSpent
    aim: Aim
    """Whom the advice is about."""
    usd_per_hour: float | None = None

    @property
    def goodput(self) -> float | None:
        return self.time.goodput

    @property
    def wasted_usd(self) -> float | None:
        rate = self.usd_per_hour
        return None if rate is None else round(rate * self.time.wasted / 3600, 2)

    def goodput_json(self) -> Json:
        seconds = {to_camel(name): round(value, 1) for name, value in asdict(self.time).items()}
        return {"goodput": self.goodput, "timeSpent": seconds, "wastedUsd": self.wasted_usd}

    def as_json(self) -> Json:
        return {
            "job": self.job and self.job.as_json(),
            "attempts": [_attempt_json(each, self.aim) for each in self.attempts],
            **self.goodput_json(),
        }


def explain(cluster: JobCluster, aim: Aim) -> Explanation:
    """It reads at most one pod's log, and asks Cloud Logging at most twice."""
    name = aim.job
    if (jobset := cluster.find(name)) is None:
        if not (attempts := StoredLogs(cluster, name, None).recorded_attempts()):
            raise NoSuchJobError(name)
        return Explanation(None, attempts, time_spent(attempts, None), aim)
    job, attempts = cluster.describe(jobset), attempts_of(cluster, jobset)
    if attempts and attempts[-1].ended is None:
        with contextlib.suppress(UnreachableError):
            attempts[-1] = replace(attempts[-1], steps=steps_so_far(cluster, jobset))
    is_over = job.state.has_ended and all(each.ended for each in attempts)
    return Explanation(job, attempts, time_spent(attempts, None if is_over else time.time()), aim)


def _attempt_json(attempt: Attempt, aim: Aim) -> Json:
    cause, steps = attempt.reason, attempt.steps
    return {
        "number": attempt.number,
        "started": timestamp(attempt.started),
        "ended": timestamp(attempt.ended) if attempt.ended else None,
        "cause": cause.name,
        "blame": cause.blame,
        "slice": attempt.slice,
        "worker": attempt.worker,
        "node": attempt.node,
        "pool": attempt.pool,
        "exitCode": attempt.exit_code,
        "evidence": list(attempt.evidence),
        "firstStep": steps and steps.first,
        "lastStep": steps and steps.last,
        "advice": aim.advice_on(attempt),
    }
