"""Commands that a person can copy, aimed at one job."""

import shlex
from dataclasses import dataclass

from pulumi_slicefleet.recovery.attempts import Attempt


@dataclass(frozen=True)
class Aim:
    stack: str
    job: str
    team: str | None = None
    is_sandbox: bool = False

    @property
    def stack_words(self) -> str:
        """What follows `slicefleet up`."""
        return shlex.join([self.stack, *["--sandbox"] * self.is_sandbox])

    @property
    def job_words(self) -> str:
        """What follows `slicefleet job logs`."""
        team = ["--team", self.team] if self.team else []
        return shlex.join([self.stack, self.job, *team, *["--sandbox"] * self.is_sandbox])

    def advice_on(self, attempt: Attempt) -> str:
        return attempt.reason.advice.format(
            stack=self.stack_words, job=self.job_words, pool=attempt.pool or "POOL"
        )
