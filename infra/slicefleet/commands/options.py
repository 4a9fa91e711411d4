"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from pulumi_slicefleet.errors import SlicefleetError


def _stack_names() -> list[str]:
    from pulumi_slicefleet.stackfile.project import find_project

    try:
        project = find_project(Path.cwd())
    except SlicefleetError:
        return []
    return project.stack_names() if project else []


StackArgument = Annotated[
    str,
    typer.Argument(
        metavar="STACK",
        help="A name under stacks/, or the path of a stack file.",
        autocompletion=_stack_names,
    ),
]
PreviewOption = Annotated[bool, typer.Option("--preview", help="Show what would change, and stop.")]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")
]
SandboxOption = Annotated[
    bool, typer.Option("--sandbox", help="Use the local stand-in for the cloud: a rehearsal.")
]
