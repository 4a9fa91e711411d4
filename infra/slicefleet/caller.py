"""Whoever started a command, as the code that carries it out sees them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pulumi_slicefleet.errors import SlicefleetError
from slicefleet.events import Event, Note
from slicefleet.stop import Stop

OnEvent = Callable[[Event], None]


class DeclinedError(SlicefleetError):
    """The caller was shown a preview, and said no."""

    def __init__(self) -> None:
        super().__init__("Nothing was changed.")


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
