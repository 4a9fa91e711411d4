"""The program that `pulumi up` runs: config, checks, guards, the fleet, outputs."""

from pulumi_slicefleet.program.run import guarded_fleet, main

__all__ = ["guarded_fleet", "main"]
