"""What a user can tell us about a run."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pulumi_slicefleet.spec.fleet import FleetSpec


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each is optional. What is left out is taken from the log, or reported as unknown."""

    steps: int | None = None
    accelerator: str | None = None
    slices: int | None = None
    devices: int | None = None
    peak_tflops: float | None = None
    usd_per_hour: float | None = None
    fleet: "FleetSpec | None" = None
    parameters: float | None = None
    layers: int | None = None
    heads: int | None = None
    head_size: int | None = None
    sequence_length: int | None = None
    batch_size: int | None = None
    cut_short: bool = False
    """The job failed or was cancelled, which its log may not show."""
    pattern: str | None = None
    """A regular expression for the step lines, with the groups that `--pattern` takes."""
