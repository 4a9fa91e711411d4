"""Preview, ask, act: what `up` and `down` share."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from slicefleet.backends.protocol import Backend
from slicefleet.caller import DeclinedError
from slicefleet.deploy.outcome import Outcome
from slicefleet.events import ChecksPassed

Confirm = Callable[[Outcome], bool]


class Work(Protocol):
    """It has passed its guards."""

    def preview(self) -> Outcome: ...

    def apply(self) -> Outcome: ...


def carry_out(work: Work, backend: Backend, *, preview: bool, confirm: Confirm | None) -> Outcome:
    backend.engine.caller.tell(ChecksPassed(backend.stack.name))
    if preview or confirm is not None:
        seen = replace(work.preview(), is_preview=True, is_sandbox=backend.is_sandbox)
        if preview or not seen.ok:
            return seen
        if confirm is not None and not confirm(seen):
            raise DeclinedError
    return replace(work.apply(), is_sandbox=backend.is_sandbox)
