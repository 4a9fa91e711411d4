"""Asking a running `up` or `down` to stop."""

import contextlib
import time

from pulumi_slicefleet.errors import SlicefleetError

_POLL_SECONDS = 0.25


class StoppedError(SlicefleetError):
    """The command was asked to stop, and did so between two runs of the engine."""

    def __init__(self) -> None:
        super().__init__("Interrupted.", "Run the same command again to go on.")


class Stop:
    """Good for one command. It takes no lock, so any thread or signal handler may use it."""

    def __init__(self) -> None:
        self.requests = 0

    def request(self) -> None:
        """The first request lets steps under way finish and be recorded. A second does not."""
        self.requests += 1

    def raise_if_requested(self) -> None:
        if self.requests:
            raise StoppedError

    def sleep(self, seconds: float) -> None:
        while seconds > 0:
            self.raise_if_requested()
            time.sleep(min(seconds, _POLL_SECONDS))
            seconds -= _POLL_SECONDS

    def while_the_engine_runs(self) -> contextlib.AbstractContextManager[None]:
        """Entered around each run, for a subclass that takes requests only then."""
        return contextlib.nullcontext()
