"""The figures that are reported of a run."""

import dataclasses
from dataclasses import dataclass
from typing import Literal

from pydantic.alias_generators import to_camel

from slicefleet.progress.events import Trainer

State = Literal["warming-up", "running", "finished", "diverged"]


@dataclass(frozen=True)
class SlowHost:
    host: str
    step_seconds: float
    usual_step_seconds: float
    """The median of all hosts, over the same steps."""


@dataclass(frozen=True, kw_only=True)
class Progress:
    """Where a run stands. None means unknown. docs/progress.md describes each field."""

    state: State
    trainer: Trainer
    step: int | None
    steps_done: int | None
    total_steps: int | None
    step_seconds: float | None
    eta_seconds: float | None
    eta_source: Literal["steps", "trainer"] | None
    eta_with_pauses_seconds: float | None
    tokens_per_second: float | None
    tokens_per_second_per_device: float | None
    tflops_per_device: float | None
    mfu: float | None
    mfu_convention: str | None
    flops_per_token: float | None
    peak_tflops_per_device: float | None
    devices: int | None
    loss: float | None
    diverged_at_step: int | None
    restarts: int
    exit_code: int | None
    usd_per_hour: float | None
    usd_to_finish: float | None
    notes: list[str]
    timed_steps: int = 0
    slow_hosts: list[SlowHost] = dataclasses.field(default_factory=list)

    def to_json(self) -> dict[str, object]:
        return dataclasses.asdict(self, dict_factory=_as_json)


def _as_json(fields: list[tuple[str, object]]) -> dict[str, object]:
    return {to_camel(name): _tidy(value) for name, value in fields}


def _tidy(value: object) -> object:
    """Without the noise that arithmetic leaves in a float's last digits."""
    return float(f"{value:.10g}") if isinstance(value, float) else value
