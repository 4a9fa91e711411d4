"""Whoever started a command, as the code that carries it out sees them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from slicefleet.events import Event, Note
from slicefleet.stop import Stop

OnEvent = Callable[[Event], None]


def ignore(_: object) -> None:
    """For whatever nobody listens to."""


@dataclass(frozen=True)
class Caller:
    tell: OnEvent = ignore
    stop: Stop = field(default_factory=Stop)
    ask_passphrase: Callable[[], str] | None = None
    """None where there is nobody to ask."""

    def note(self, text: str) -> None:
        self.tell(Note(text))
