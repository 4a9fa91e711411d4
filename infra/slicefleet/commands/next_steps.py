"""What to run once a stack has been written."""

import shlex
from pathlib import Path

from pulumi_slicefleet.stackfile.project import find_project
from slicefleet.commands.terminal import say


def show_next(folder: Path, *commands: str) -> None:
    projects = (find_project(start) for start in (Path.cwd(), folder))
    is_here = len({project and project.folder.resolve() for project in projects}) == 1
    lines = [] if is_here else [f"cd {shlex.quote(str(folder))}"]
    lines += [f"slicefleet {command}" for command in commands]
    say("\n  ".join(["\nNext:", *lines]))
