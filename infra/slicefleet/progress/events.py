"""What a log can say, in the same terms for every trainer."""

from dataclasses import dataclass
from typing import Literal

Trainer = Literal["maxtext", "composer"] | str
"""Any name in the table of trainers, or `pattern` for the user's own."""


@dataclass(slots=True)  # frozen, it would take four times as long to make
class TrainingStep:
    """One training step. A field is None where the log does not give it."""

    trainer: Trainer
    number: int
    first_step: int = 1
    """The number that the trainer gives to its first step."""
    numbered: bool = True
    """False for figures that were pasted without their step, whose `number` means nothing."""
    seconds: float | None = None
    averaged: bool = False
    """`seconds` is the trainer's own mean over a full window, so it needs no warm-up."""
    loss: float | None = None
    tflops_per_device: float | None = None
    tokens_per_second_per_device: float | None = None
    tokens_per_second: float | None = None
    samples_per_second: float | None = None
    mfu: float | None = None
    seconds_left: float | None = None
    """The trainer's own estimate."""

    @property
    def done(self) -> int:
        """How many steps are complete."""
        return self.number + 1 - self.first_step


@dataclass(frozen=True)
class Setting:
    """Something that the trainer says of the whole run."""

    name: Literal["steps", "steps_by_end_of_epoch", "devices"]
    value: int


@dataclass(frozen=True)
class Start:
    """The trainer starts, or restores a checkpoint."""


@dataclass(frozen=True)
class End:
    """The trainer says that training is over, whether or not it took every step."""


@dataclass(frozen=True)
class NewCount:
    """The steps so far were those of another progress bar."""


Event = TrainingStep | Setting | Start | End | NewCount
