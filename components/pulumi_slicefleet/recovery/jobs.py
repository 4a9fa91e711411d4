"""A job's JobSet: what it says, and the changes of status that restart or end it."""

from dataclasses import dataclass
from functools import cached_property

from pulumi_slicefleet.clients.conditions import epoch, if_true, with_condition
from pulumi_slicefleet.plain_data import Json, value_at
from pulumi_slicefleet.recovery import causes
from pulumi_slicefleet.recovery.attempts import (
    MOST_IN_A_ROW,
    Attempt,
    failures_in_a_row,
    recorded_in,
)
from pulumi_slicefleet.spec import job_labels
from pulumi_slicefleet.spec.job_layout import command_part, replicas, tpu_part, workers

FATAL_EXIT = "FailJobSetFailurePolicyAction"
OUT_OF_RESTARTS = "ReachedMaxRestarts"
"""JobSet's own reason."""
GIVEN_UP = "GivenUp"

RAN_OUT_OF_TIME = "It ran out of time: it had held its slices for its --max-time."

_LONGEST_USER = 200
_COUNTED = "restartsCountTowardsMax"


@dataclass(frozen=True)
class TrainingJob:
    jobset: Json

    @property
    def key(self) -> tuple[str, str]:
        return self.jobset["metadata"]["namespace"], self.jobset["metadata"]["name"]

    @property
    def uid(self) -> str:
        return str(self.jobset["metadata"]["uid"])

    @property
    def created(self) -> float:
        return epoch(self.jobset["metadata"]["creationTimestamp"])

    @property
    def submitter(self) -> str:
        annotations: dict[str, str] = self.jobset["metadata"].get("annotations", {})
        return annotations.get(job_labels.SUBMITTER_ANNOTATION, "")[:_LONGEST_USER]

    @property
    def is_ours(self) -> bool:
        return self._restart_rule is not None and "failurePolicy" in self.jobset["spec"]

    @property
    def is_capped(self) -> bool:
        return self._restart_rule != job_labels.AUTOMATIC

    @property
    def vms_per_slice(self) -> int:
        return workers(tpu_part(self.jobset))

    @property
    def vms(self) -> int:
        return replicas(tpu_part(self.jobset)) * self.vms_per_slice

    @property
    def restarts(self) -> int:
        return int(value_at(self.jobset, "status.restarts") or 0)

    @property
    def counted_restarts(self) -> int:
        return int(value_at(self.jobset, f"status.{_COUNTED}") or 0)

    @property
    def has_succeeded(self) -> bool:
        return bool(if_true(self.jobset, "Completed"))

    @property
    def is_cancelled(self) -> bool:
        reason = if_true(self.jobset, "Failed").get("reason")
        return (
            reason == job_labels.CANCELLED_REASON or "deletionTimestamp" in self.jobset["metadata"]
        )

    @property
    def has_ended(self) -> bool:
        return self.has_succeeded or self.is_cancelled or bool(if_true(self.jobset, "Failed"))

    @property
    def is_suspended(self) -> bool:
        return bool(self.jobset["spec"].get("suspend"))

    @cached_property
    def attempts(self) -> list[Attempt]:
        return recorded_in(self.jobset)

    def restarts_on(self, exit_code: int | None) -> bool:
        rules = value_at(command_part(self.jobset), "template.spec.podFailurePolicy.rules") or ()
        fatal = (rule.get("onExitCodes", {}) for rule in rules if rule["action"] == "FailJob")
        return all(exit_code in each["values"] for each in fatal if each.get("operator") == "NotIn")

    def why_to_give_up(self) -> str:
        """Empty if another attempt is worth its cost."""
        if not self.attempts:
            return ""
        last, in_a_row = self.attempts[-1], failures_in_a_row(self.attempts)
        is_own = last.reason.blame == "job"
        # JobSet goes by the first slice to fail, which may be a victim's.
        is_fatal = last.reason is not causes.HOST_MEMORY and not self.restarts_on(last.exit_code)
        if is_own and (is_fatal or (in_a_row and not self.is_capped)):
            return f"{last.reason.meaning}, which a restart would not cure."
        if in_a_row >= MOST_IN_A_ROW and not self.is_capped:
            return f"{in_a_row} attempts in a row failed and got no further."
        return ""

    def restarting(self, reason: str, message: str, now: float, *, counts: bool) -> Json:
        """A patch of its status, as JobSet's own failure policy would make it."""
        counts = counts and self.is_capped
        if counts and self.counted_restarts >= self.jobset["spec"]["failurePolicy"].get(
            "maxRestarts", 0
        ):
            return self.failing(OUT_OF_RESTARTS, message, now)
        conditions = with_condition(self.jobset, "RestartingJobSet", reason, message, now)
        counted = {_COUNTED: self.counted_restarts + counts}
        return self._patch({"restarts": self.restarts + 1, "conditions": conditions, **counted})

    def failing(self, reason: str, message: str, now: float) -> Json:
        """JobSet then stops its pods, and Kueue frees its quota."""
        conditions = with_condition(self.jobset, "Failed", reason, message, now)
        return self._patch({"conditions": conditions, "terminalState": "Failed"})

    def timing_out(self, now: float) -> Json:
        return self.failing(job_labels.OUT_OF_TIME_REASON, RAN_OUT_OF_TIME, now)

    def forgiven(self) -> Json:
        """With the controller at work, JobSet's own limit must not be what ends the job."""
        return self._patch({_COUNTED: 0})

    def _patch(self, status: Json) -> Json:
        # So that a job that has changed meanwhile, or another of the same name, is left alone.
        version = {"resourceVersion": self.jobset["metadata"]["resourceVersion"]}
        return {"metadata": version, "status": {"restarts": self.restarts} | status}

    @property
    def _restart_rule(self) -> str | None:
        annotations: dict[str, str] = self.jobset["metadata"].get("annotations", {})
        return annotations.get(job_labels.RESTARTS_ANNOTATION)


def is_out_of_time(eviction: Json) -> bool:
    """By a condition of its Workload."""
    return str(eviction.get("reason", "")).endswith(job_labels.OUT_OF_TIME_REASON)
