"""For unit tests: run a program with no engine and no cloud, and see what it declares."""

from pulumi_slicefleet.program.recording import (
    UNKNOWN,
    Recorded,
    Recording,
    record,
    record_config,
    record_stack,
)
from pulumi_slicefleet.stackfile.config import SECRET

__all__ = ["SECRET", "UNKNOWN", "Recorded", "Recording", "record", "record_config", "record_stack"]
