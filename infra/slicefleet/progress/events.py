"""What a log can say, in the same terms for every trainer."""

from dataclasses import dataclass
from typing import Literal

Trainer = Literal["maxtext", "composer"]


@dataclass(frozen=True, slots=True)
class TrainingStep:
    """One training step. A field is None where the log does not give it."""

    trainer: Trainer
    number: int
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
        """How many steps are complete. MaxText counts from 0 and Composer from 1."""
        return self.number + (self.trainer == "maxtext")


@dataclass(frozen=True)
class Setting:
    """Something that the trainer says of the whole run."""

    name: Literal["steps", "devices"]
    value: int


@dataclass(frozen=True)
class Start:
    """The trainer starts, or restores a checkpoint."""


Event = TrainingStep | Setting | Start
