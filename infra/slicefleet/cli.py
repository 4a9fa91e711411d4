"""The entry point of the `slicefleet` program."""

from slicefleet.commands.app import COMMANDS, build_app, main, run

__all__ = ["COMMANDS", "build_app", "main", "run"]
