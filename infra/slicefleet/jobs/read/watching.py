"""Watching a job for days: trying again after a break, and saying when its state changes."""

import math
import time
from collections.abc import Callable, Iterator

from tenacity import AttemptManager, RetryCallState, Retrying, retry_if_exception, wait_incrementing

from pulumi_slicefleet.clients.credentials import SignInError
from pulumi_slicefleet.clients.kubernetes import KubernetesError
from pulumi_slicefleet.errors import UnreachableError
from slicefleet.jobs.state import Job, State

PAUSE_SECONDS = 1.0
_MOST_PAUSES = 15
_STEADY_SECONDS = 120
"""A connection that lasted this long was sound, even if it carried nothing."""


def attempts(notify: Callable[[str], None], deadline: float = math.inf) -> Iterator[AttemptManager]:
    """One after another until the deadline. `with attempt:` rides out an error that may pass.

    One break is usual and goes unsaid. Each next in a row waits longer.
    """

    def start_clock(state: RetryCallState) -> None:
        state.start_time = time.monotonic()

    def count_failure(state: RetryCallState) -> None:
        if (state.seconds_since_start or 0) > _STEADY_SECONDS:
            forget_failures(state)
        error = state.outcome and state.outcome.exception()
        if state.attempt_number == 2 and isinstance(error, UnreachableError):
            notify(f"{error.message} Trying again until it answers.")

    until_success = Retrying(
        retry=retry_if_exception(_may_pass),
        before=start_clock,
        after=count_failure,
        wait=wait_incrementing(PAUSE_SECONDS, PAUSE_SECONDS, max=_MOST_PAUSES * PAUSE_SECONDS),
        sleep=lambda seconds: _sleep(seconds, deadline),
    )
    while True:
        for attempt in until_success:
            if time.monotonic() >= deadline:
                return
            yield attempt


def forget_failures(state: RetryCallState) -> None:
    """The connection has proved sound, so its next break counts as the first."""
    state.attempt_number = 1


def pause(deadline: float = math.inf) -> None:
    """Between two looks at the cluster."""
    _sleep(PAUSE_SECONDS, deadline)


def _sleep(seconds: float, deadline: float) -> None:
    time.sleep(max(0, min(seconds, deadline - time.monotonic())))


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, KubernetesError):
        return error.code == 429 or error.code >= 500
    return isinstance(error, UnreachableError) and not isinstance(error, SignInError)


class StateNotifier:
    """Says a job's state when it changes."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._last: tuple[State, str] | None = None

    def update(self, job: Job) -> None:
        if self._last != (job.state, job.reason) and not job.state.has_ended:
            self._notify(f"{job.name} is {job.state}. {job.reason}".strip())
        self._last = (job.state, job.reason)
