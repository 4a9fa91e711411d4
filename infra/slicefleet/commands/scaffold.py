from pathlib import Path
from typing import Annotated

import typer

from slicefleet.commands.next_steps import show_next
from slicefleet.commands.options import JsonOption
from slicefleet.commands.terminal import print_json, say, warn


def init(
    stack: Annotated[str, typer.Argument(help="The new stack's name.")] = "dev",
    folder: Annotated[
        Path,
        typer.Option("--dir", file_okay=False, help="The project's folder; made if it is missing."),
    ] = Path(),
    project: Annotated[str, typer.Option(help="The Google Cloud project's ID.")] = "my-project",
    zone: Annotated[
        str | None, typer.Option(help="By default, one in which Google lists the type.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The cluster's name; by default the stack's.")
    ] = None,
    tpu_type: Annotated[str, typer.Option("--type", help="The slices' type.")] = "v5litepod-256",
    count: Annotated[int, typer.Option("--count", "--slices", help="How many slices.")] = 4,
    workflows: Annotated[
        bool, typer.Option("--workflows", help="Also write the two GitHub Actions workflows.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Start a project here, or add a stack to the one that is here. Overwrites nothing."""
    from slicefleet.scaffold.files import NewStack, requires_local_path, scaffold

    new = NewStack(stack, project, zone, name or stack, tpu_type, count)
    written = scaffold(folder, new, with_workflows=workflows)
    if requires_local_path(folder):
        warn(
            "note: requirements.txt names a path on this machine. For other people and for CI, "
            "name a git URL or a wheel that they can reach."
        )
    if as_json:
        print_json({"ok": True, "files": [str(path) for path in written]})
        return
    for path in written:
        say(f"wrote {path}")
    show_next(folder, f"check {stack}", f"up {stack} --sandbox")


def schema() -> None:
    """Print the JSON Schema of a stack file, for completion in editors."""
    from slicefleet.scaffold.schema import stack_file_schema

    print_json(stack_file_schema())
